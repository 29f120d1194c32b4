"""UIQM against a plain loop over blocks; fusion, MLLE and the fit against decoding and encoding a JPEG."""

import argparse
import math

import cv2
import numpy as np
from measuring import photo, report, seconds
from scipy import ndimage
from skimage.metrics import structural_similarity

import unmurk
from unmurk import metrics
from unmurk.correction.fitting import fit_correction
from unmurk.image import to_float


def plain_uiqm(image):
    """The same score, a block at a time."""
    image = image.astype(np.float32)
    corners = [(y, x) for y in range(0, len(image) - 9, 10) for x in range(0, image.shape[1] - 9, 10)]

    def extremes(values):
        for y, x in corners:
            block = values[y : y + 10, x : x + 10]
            yield float(block.min()), float(block.max())

    red, green, blue = planes = image.transpose(2, 0, 1)
    means, variances = [], []
    for opponent in (red - green, (red + green) / 2 - blue):
        start, stop = math.ceil(opponent.size / 10), opponent.size - opponent.size // 10
        means.append(np.sort(opponent, axis=None)[start + 1 : stop].sum() / (stop - start))
        variances.append(np.square(opponent - means[-1]).mean())
    colour = -0.0268 * math.hypot(*means) + 0.1586 * math.sqrt(sum(variances))
    sharpness = 0
    for weight, plane in zip((0.299, 0.587, 0.144), planes, strict=True):
        edges = np.hypot(ndimage.sobel(plane, 0), ndimage.sobel(plane, 1)) * plane
        sharpness += 2 * weight * sum(math.log(high / low) for low, high in extremes(edges) if low)
    ratios = [(high - low) / (high + low) for low, high in extremes(image) if high > low]
    contrast = -sum(ratio * math.log(ratio) for ratio in ratios)
    return 0.0282 * colour + (0.2953 * sharpness + 3.5753 * contrast) / len(corners)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    repeats = 2 if parser.parse_args().quick else 15
    image = photo(620, 460)
    result = unmurk.enhance(image, "mlle")
    assert math.isclose(plain_uiqm(image), metrics.uiqm(image), abs_tol=1e-4)

    def compare(what, work, baseline, against, target=""):
        ours, theirs = seconds(work, repeats), seconds(baseline, repeats)
        report(f"{what}, 620x460", f"{ours * 1000:.1f} ms, {ours / theirs:.2f}x {against}", target)

    def jpeg():
        cv2.imdecode(cv2.imencode(".jpg", image)[1], cv2.IMREAD_COLOR)

    compare("UIQM", lambda: metrics.uiqm(image), lambda: plain_uiqm(image), "a plain loop", "25 ms, or 0.10x")
    compare(
        "SSIM",
        lambda: metrics.ssim(image, result),
        lambda: structural_similarity(image, result, channel_axis=2),
        "scikit-image",
    )
    for name in ("fusion", "mlle"):
        compare(name, lambda name=name: unmurk.enhance(image, name), jpeg, "a JPEG round trip", "150 ms")
    source, target = to_float(image), to_float(result)
    compare("fitting a correction", lambda: fit_correction(source, target), jpeg, "a JPEG round trip")


if __name__ == "__main__":
    main()
