"""`unmurk.enhance` on arrays: the default model against a colour matrix, and every method at several sizes."""

import argparse

import numpy as np
from measuring import photo, report, seconds

import unmurk
from unmurk.methods.catalogue import CATALOGUE

MATRIX = np.array([[1.4, -0.1, 0.0], [0.1, 0.9, 0.0], [0.0, 0.1, 0.8]], np.float32)


def colour_matrix(image):
    return np.clip(image.astype(np.float32) @ MATRIX, 0, np.iinfo(image.dtype).max).astype(image.dtype)


def against_a_matrix(image, label, method, repeats, target=""):
    floor = seconds(lambda: colour_matrix(image), repeats)
    ours = seconds(lambda: unmurk.enhance(image, method), repeats, warm_up=repeats > 1)
    report(f"{method}, {label}", f"{floor / ours:.3g}x the speed ({ours * 1e3:.1f} ms)", target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    frame, large = photo(1920, 1080), photo(6000, 4000)
    against_a_matrix(frame, "1080p", "natural", 100, "at least 5x")
    pictures = {"160x120": photo(160, 120), "1080p": frame, "24 MP": large, "24 MP, 16-bit": large * np.uint16(257)}
    for method in [] if quick else [name for name in CATALOGUE if name != "none"]:
        for label, image in pictures.items():
            if method != "ccl-net" or image is not pictures["24 MP, 16-bit"]:
                against_a_matrix(image, label, method, 1 if method == "ccl-net" else 3)
