"""How often a method harms or holds back pictures that it has not seen, its colour error, and its scores on T90.

python benchmarks/quality.py natural tiny runs/mine
python benchmarks/quality.py --training-folders FOLDER    # the other sources, laid out for `unmurk train`
"""

import argparse
import json
import shutil
import time
import timeit
from collections import Counter
from pathlib import Path

import av
import numpy as np
from measuring import data_folder, report

import unmurk
from unmurk import metrics
from unmurk.evaluation.protocol import resized
from unmurk.media.pairs import find_pairs
from unmurk.metrics.chart import COLORCHECKER, patch_colours
from unmurk.metrics.ciede2000 import ciede2000, to_lab
from unmurk.metrics.harm import harms
from unmurk.pipeline.light import read_rgb8

HELD_OUT = {
    "wild": (
        "android",
        "deepfish",
        "eilat",
        "f4k",
        "marsen",
        "scop",
        "siam",
        "subbots",
        "sungsan",
        "svam",
        "udepth",
        "usr",
    ),
    "land": ("coco", "cocotiny", "sunhays", "urban"),
}
UNDER_FINGERS = [18, 23]  # The white and black patches of Color-Check7.
UNUSED = ("lsui",)  # Kept for measuring fine-tuning.


def held_out(kind):
    folders = (data_folder() / kind / source for source in HELD_OUT[kind])
    return [read_rgb8(pair.raw) for folder in folders for pair in find_pairs(folder).pairs]


def write_training_folders(out):
    data = data_folder()
    well_lit = (data / "wild" / "well-lit.txt").read_text().split()
    for kind, sources in HELD_OUT.items():
        for pair in find_pairs(data / kind).pairs:
            name = pair.raw.relative_to(data / kind)
            if name.parts[0] not in (*sources, *UNUSED):
                for folder in (kind, "well-lit") if name.as_posix() in well_lit else (kind,):
                    (out / folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(pair.raw, out / folder / name)


def has_cast(picture):
    red, green, blue = picture.mean((0, 1))
    return red < 0.75 * green or blue < 0.6 * green


def share(flags):
    return f"{sum(flags)} of {len(flags)}, {np.mean(flags):.1%}"


def flicker(enhancer, clip):
    """The median change, in levels, that the next frame's correction makes to a frame, with no steadying."""
    with av.open(clip) as source:
        frames = [frame.to_ndarray(width=320, height=180, format="rgb24") for frame in source.decode(video=0)][:90]
    corrections = [enhancer.analyse(frame) for frame in frames]
    steps = zip(frames, corrections, corrections[1:], strict=False)
    return np.median([np.abs(own.apply(each).astype(int) - later.apply(each)).mean() for each, own, later in steps])


def measure(method, wild, land, test):
    enhancer, data = unmurk.load(method, threads=1), data_folder()
    found = [harms(enhancer(picture), picture) for picture in wild]
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(kind for each in found for kind in each).items())
    report(f"{method}: harmed", share([bool(each) for each in found]), f"at most 1% ({kinds})")
    changed = [metrics.psnr(enhancer(photo), photo) < 35 for photo in land]
    report(f"{method}: land photos changed", share(changed), "at most 3%")
    c60 = [read_rgb8(pair.raw) for pair in find_pairs(data / "unpaired" / "c60").pairs]
    held = [enhancer.analyse(picture).strength < 0.5 for picture in wild + c60 if has_cast(picture)]
    report(f"{method}: pictures with a cast held back", share(held), "at most 0.5%")
    charts = json.loads((data / "unpaired" / "colorcheck7-patches.json").read_text())
    patches = [
        patch_colours(enhancer(read_rgb8(data / "unpaired" / "colorcheck7" / n)), at) for n, at in charts.items()
    ]
    errors = np.delete(ciede2000(to_lab(patches), to_lab(COLORCHECKER)), UNDER_FINGERS, 1)
    report(f"{method}: chart error", f"{errors.mean():.1f}", "at most 9.5")
    steps = ", ".join(f"{flicker(enhancer, clip):.2f}" for clip in sorted((data / "video").iterdir()))
    report(f"{method}: each clip's change between frames", steps)
    side = enhancer.card.input_size or 128
    copy = np.float32(resized(wild[0], side, side) / 255)
    best = min(timeit.repeat(lambda: enhancer.analyse(copy), timer=time.process_time, number=10, repeat=20)) / 10
    report(f"{method}: analysis, in CPU time", f"{1000 * best:.1f} ms")
    if test:
        scores = []
        for pair in find_pairs(data / "uieb" / "test").pairs:
            raw, reference = (resized(read_rgb8(path), 620, 460) for path in (pair.raw, pair.reference))
            result = enhancer(raw)
            scores.append((metrics.psnr(result, reference), metrics.ssim(result, reference)))
        report(f"{method}: T90", "{:.2f} dB, SSIM {:.3f}".format(*np.mean(scores, 0)), "at least 23.5, 0.910")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("methods", nargs="*", default=["natural", "tiny"])
    parser.add_argument("--test", action="store_true", help="also score T90: only for weights that are final")
    parser.add_argument("--training-folders", type=Path)
    options = parser.parse_args()
    if options.training_folders:
        write_training_folders(options.training_folders)
    else:
        pictures = held_out("wild"), held_out("land")
        for name in options.methods:
            measure(name, *pictures, options.test)
