"""The whole command on one photo: time and memory for a 12 MP JPEG, and memory for a 100 MP 16-bit TIFF."""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from floors import recode
from measuring import UNMURK, make_jpeg, photo, report, run, seconds


def one_jpeg(folder, repeats):
    source = make_jpeg(folder / "photo.jpg", 4000, 3000)
    floor = seconds(lambda: recode(source, folder / "floor.jpg"), repeats)
    runs = [run(*UNMURK, "enhance", source, "-o", folder / f"{index}.jpg") for index in range(repeats + 1)][1:]
    elapsed, peak = (statistics.median(column) for column in zip(*runs, strict=True))
    report("12 MP JPEG, against Pillow's decode and encode", f"{elapsed / floor:.1f}x ({elapsed:.2f} s)", "at most 6x")
    report("12 MP JPEG, peak memory", f"{peak:.0f} MB", "under 400 MB")


def deep_tiff(folder, side):
    source = folder / "mosaic.tif"
    pixels = photo(side, side).astype(np.uint16) * 257
    tifffile.imwrite(source, pixels)
    elapsed, peak = run(*UNMURK, "enhance", source)
    measured = f"{peak * 1e6 / pixels.nbytes:.2f}x ({peak:.0f} MB, {elapsed:.1f} s)"
    report(f"{side**2 / 1e6:.0f} MP 16-bit TIFF, memory against pixel bytes", measured, "under 4x at 100 MP")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as scratch:
        one_jpeg(Path(scratch), 1 if quick else 5)
        deep_tiff(Path(scratch), 3000 if quick else 10_000)
