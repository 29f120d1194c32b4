"""`denoise` and `particles`: what they gain, what they do to clean photos, and what they cost."""

import argparse
import io
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from measuring import data_folder, make_clip, photo, report
from PIL import Image

import unmurk
from unmurk.image import from_float
from unmurk.metrics.psnr import psnr
from unmurk.training.specks import with_specks

NOISE = 5


def white(picture, rng):
    return rng.standard_normal(picture.shape)


def sensor(picture, rng):
    """Shot noise after demosaicing: neighbours share it, and the gamma curve leaves more of it in the dark."""
    mosaic = rng.normal(30_000, 1000, picture.shape[:2]).astype(np.uint16)
    return (cv2.cvtColor(mosaic, cv2.COLOR_BayerRG2RGB) - 30_000.0) / np.sqrt(0.25 + picture / 255)


def with_noise(picture, kind, rng, quality=None):
    noise = kind(picture, rng)
    noisy = from_float((picture + noise * NOISE / noise.std()) / 255, np.uint8)
    if quality:
        Image.fromarray(noisy).save(stored := io.BytesIO(), "JPEG", quality=quality)
        return np.array(Image.open(stored))
    return noisy


def spread(values):
    return "median {:.1f} dB; nine in ten over {:.1f}; least {:.1f}".format(*np.quantile(values, [0.5, 0.1, 0]))


def quality(paths):
    rng, found = np.random.default_rng(0), {}
    for path in paths:
        picture = np.array(Image.open(path).convert("RGB"))
        truth = unmurk.enhance(picture, denoise=0)
        for name, spoilt, control in (
            ("denoise, white noise", with_noise(picture, white, rng), {}),
            ("denoise, sensor noise", with_noise(picture, sensor, rng), {}),
            ("denoise, sensor noise in a JPEG", with_noise(picture, sensor, rng, 92), {}),
            (
                "particles=1, specks",
                from_float(with_specks(picture / 255, rng), np.uint8),
                {"particles": 1, "denoise": 0},
            ),
        ):
            gain = psnr(unmurk.enhance(spoilt, **control), truth) - psnr(unmurk.enhance(spoilt, denoise=0), truth)
            found.setdefault((f"{name}: gain", f"at least {5 if control else 3} dB"), []).append(gain)
        for name, control in ("denoise", {}), ("particles=1", {"particles": 1, "denoise": 0}):
            kept = psnr(unmurk.enhance(picture, **control), truth)
            found.setdefault((f"{name}, clean photos: against none", "at least 40 dB"), []).append(kept)
    for (what, target), values in found.items():
        report(what, spread(values), f"  {target}")


def cost(what, source, repeats, controls):
    """In CPU time, in a process that has its libraries loaded."""
    times = np.zeros((repeats + 1, 1 + len(controls)))
    for repeat, row in enumerate(times):
        for index, control in enumerate([{"denoise": 0}, *(control for control, _ in controls)]):
            start = time.process_time()
            unmurk.enhance_file(source, source.with_stem(f"{repeat}-{index}"), threads=1, always=True, **control)
            row[index] = time.process_time() - start
    plain, *others = times[1:].min(axis=0)
    for (control, target), taken in zip(controls, others, strict=True):
        report(f"{what}, {control or 'automatic'}", f"{taken / plain:.2f}x the time ({taken:.2f} s)", target)


def speed(folder, repeats):
    noisy = with_noise(photo(4000, 3000), sensor, np.random.default_rng(0))
    Image.fromarray(noisy).save(folder / "photo.jpg", quality=95)
    cost("noisy 12 MP JPEG", folder / "photo.jpg", repeats, [({}, "at most 1.3x"), ({"particles": 1}, "")])
    make_clip(folder / "clip.mp4", 1920, 1080, 10 * repeats)
    cost("1080p clip", folder / "clip.mp4", 1, [({}, "at most 1.11x"), ({"denoise": 0.5}, ""), ({"particles": 1}, "")])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    quality(sorted((data_folder() / "uieb" / "test" / "raw").iterdir())[:: 30 if quick else 1])
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch), 1 if quick else 3)
