"""What each kind of surround costs, how often scenery is taken for one, and how long looking takes.

python benchmarks/scene.py [PAIRS]
"""

import sys
import time
import timeit

import numpy as np
from measuring import data_folder, photo, report
from PIL import Image
from surrounds import KINDS, as_jpeg

import unmurk
from unmurk.planes import Coding, Planes
from unmurk.scene.steady import SteadyScene
from unmurk.scene.surround import find_scene

THIN = 4
"""Pixels. Many published photos have a real line this thin along a side."""


def read(path):
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB"))


def milliseconds(pixels, repeats=5):
    """The least CPU time that `find_scene` takes."""
    return 1e3 * min(timeit.repeat(lambda: find_scene(pixels), timer=time.process_time, repeat=repeats, number=1))


def pairs(count):
    """Pairs from all through LSUI, on which no threshold was set."""
    raws, references = (sorted((data_folder() / "lsui" / part).iterdir()) for part in ("raw", "reference"))
    return [(read(raws[at]), read(references[at])) for at in np.linspace(0, len(raws) - 1, count).astype(int)]


def psnr(result, reference, scene):
    return 10 * np.log10(255**2 / np.mean(np.square(result[scene] - reference[scene].astype(np.float32))))


def costs(count):
    """The mean loss on the scene's pixels, against the same picture enhanced without a surround.

    A surround that covers part of the picture hides it from the method, however well it is found. That share of the
    loss is what remains when the true mask is given.
    """
    chosen = pairs(count)
    plain = [(unmurk.enhance(raw), unmurk.enhance(as_jpeg(raw))) for raw, _ in chosen]
    for name, make in KINDS.items():
        losses = np.zeros((len(chosen), 3))
        for index, (raw, reference) in enumerate(chosen):
            made, scene, place = make(raw)
            given = made.copy()
            given[place] = raw
            results = (unmurk.enhance(made), unmurk.enhance(as_jpeg(made)), unmurk.enhance(given, mask=scene))
            for way, (before, after) in enumerate(zip((*plain[index], plain[index][0]), results, strict=True)):
                losses[index, way] = psnr(before, reference, scene[place]) - psnr(after[place], reference, scene[place])
        report(name, "{:.2f} dB; JPEG {:.2f}; true mask {:.2f}".format(*losses.mean(0)), "at most 0.3 dB")


def flagged():
    """Names the pictures of `wild` that lose more than a thin line. Some have real borders: look at them."""
    paths = sorted((data_folder() / "wild").glob("*/*"))
    thin, deep, times = 0, [], []
    for path in paths:
        pixels = read(path)
        times.append(milliseconds(pixels, 2))
        if (scene := find_scene(pixels)) is None:
            continue
        if scene[THIN:-THIN, THIN:-THIN].all():
            thin += 1
        else:
            deep.append(path.stem)
    report(f"of {len(paths)} wild pictures, a surround is found in", f"{len(deep)}, and a thin line in {thin}")
    print("  " + " ".join(deep))
    report("looking at one", "median {:.2f} ms, 9 in 10 under {:.2f} ms".format(*np.percentile(times, [50, 90])))


def speeds():
    large = photo(4000, 3000)
    report("12 MP, no surround", f"{milliseconds(large):.2f} ms", "under 0.15 ms")
    for name in ("letterbox", "circular fisheye"):
        made = KINDS[name](large)[0]
        report(f"12 MP, {name}", f"{milliseconds(made):.0f} ms")
    small = photo(1920, 1080)
    for name, made in [
        ("no surround", small),
        *((name, KINDS[name](small)[0]) for name in ("data bar", "circular fisheye")),
    ]:
        luma, cb, cr = np.asarray(Image.fromarray(made).convert("YCbCr")).transpose(2, 0, 1)
        frame = Planes(luma.copy(), cb[::2, ::2].copy(), cr[::2, ::2].copy(), 1920, 960, Coding(full_range=True))
        steady, start = SteadyScene(), time.process_time()
        for index in range(600):
            steady.see(frame, index / 30)
        report(f"a 1080p frame, {name}", f"{(time.process_time() - start) / 0.6:.2f} ms", "under 0.15 ms")


if __name__ == "__main__":
    costs(int(sys.argv[1]) if sys.argv[1:] else 40)
    flagged()
    speeds()
