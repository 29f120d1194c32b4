"""Every method through Python, the command and the page, then every other command and the first runs.

Prints Markdown tables. A cell is its time as a multiple of a floor measured in the same run, then the time itself.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pillow_heif
import tifffile
from floors import cores, recode
from measuring import RECODE, UNMURK, data_folder, make_clip, make_folder, make_jpeg, photo, run, serving

import unmurk

MATRIX = np.array([[1.4, -0.1, 0.0], [0.1, 0.9, 0.0], [0.0, 0.1, 0.8]], np.float32)
THUMBNAIL, FULL_HD, UHD, LARGE = (160, 120), (1920, 1080), (3840, 2160), (6000, 4000)
SMALL_SIZES = (720, 480), (320, 180)  # The first is above every method's working size.
SLOW_METHODS, FEW_FILES = ("ccl-net", "ccl-net-fast", "uw-cvgan"), 10
ENOUGH_SECONDS = 0.3
NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def timed(work, least=3):
    """The best time of `work(scratch)`, each time in an empty folder: the first use of fresh memory can be far slower.

    Work that starts a process returns its own seconds, which leave out the process that watches it.
    """
    times = []
    while len(times) < least or (sum(times) < ENOUGH_SECONDS and len(times) < 100):
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            own = work(Path(scratch))
            times.append(own if isinstance(own, float) else time.perf_counter() - start)
    return min(times)


def timed_command(*words, env=None, least=3):
    """`{}` in a word stands for an empty folder."""
    return timed(lambda scratch: run(*(str(word).replace("{}", str(scratch)) for word in words), env=env)[0], least)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def cell(seconds, floor):
    ratio = seconds / floor
    return f"{ratio:,.{2 if ratio < 1 else 1 if ratio < 10 else 0}f}x ({duration(seconds)})"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def table(title, remark, *columns):
    print(f"\n## {title}\n\n{remark}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def colour_matrix(image):
    return np.clip(image.astype(np.float32) @ MATRIX, 0, np.iinfo(image.dtype).max).astype(image.dtype)


def make_inputs(folder, large, wide, frames, files):
    """Paths by column title."""
    folder.mkdir()
    tifffile.imwrite(folder / "deep.tif", photo(*large) * np.uint16(257))
    pillow_heif.from_bytes("RGB", wide, photo(*wide).tobytes()).save(
        folder / "phone.heic", quality=60, enc_params={"preset": "ultrafast"}
    )
    clip = UHD if large == LARGE else wide
    make_clip(folder / "clip.mp4", *clip, frames)
    return {
        f"{name(THUMBNAIL)} JPEG": make_jpeg(folder / "thumbnail.jpg", *THUMBNAIL),
        f"{name(wide)} JPEG": make_jpeg(folder / "wide.jpg", *wide),
        f"{name(large)} JPEG": make_jpeg(folder / "large.jpg", *large),
        f"{name(large)} 16-bit TIFF": folder / "deep.tif",
        f"{name(wide)} HEIC": folder / "phone.heic",
        f"{name(clip)} clip, {frames} frames": folder / "clip.mp4",
        f"{files:,} JPEGs of {name(THUMBNAIL)}": make_folder(folder / "survey", files, *THUMBNAIL),
    }


def name(size):
    return {FULL_HD: "1080p", UHD: "4K", LARGE: "24 MP"}.get(size, "{}x{}".format(*size))


def arrays(methods, large, wide):
    pictures = {name(size): photo(*size) for size in (THUMBNAIL, wide, large)}
    pictures[f"{name(large)}, 16-bit"] = pictures[name(large)] * np.uint16(257)
    remark = "`unmurk.enhance`, analysis included. The baseline is a NumPy float32 colour matrix with clip and cast."
    table("Arrays", f"{remark}\nThe goal for `natural` is at most 0.2x at 1080p.", "Method", *pictures)
    baselines = [timed(lambda _, image=image: colour_matrix(image)) for image in pictures.values()]
    row("Baseline", *map(duration, baselines))
    for method in methods:
        for dtype in (np.uint8, np.uint16):
            unmurk.enhance(np.ones((16, 16, 3), dtype), method)
        cells = [
            cell(timed(lambda _, image=image, method=method: unmurk.enhance(image, method)), baseline)
            if method != "ccl-net" or label in (name(THUMBNAIL), name(wide))
            else "Not timed"
            for (label, image), baseline in zip(pictures.items(), baselines, strict=True)
        ]
        row(f"`{method}`", *cells)


def in_python(method, source, scratch):
    (unmurk.enhance_many if source.is_dir() else unmurk.enhance_file)(source, scratch / source.name, method=method)


def by_command(method, source, scratch):
    return run(*UNMURK, "enhance", source, "-o", scratch / source.name, "--method", method)[0]


def over_http(address, method, source, scratch):
    def post(path):
        url, headers = f"{address}api/enhance?method={method}&name={path.name}", {"Content-Length": path.stat().st_size}
        with path.open("rb") as body, NO_PROXY.open(urllib.request.Request(url, body, headers)) as reply:
            (scratch / path.name).write_bytes(reply.read())

    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(post, source.iterdir() if source.is_dir() else [source]))


def floor_in_python(source, scratch):
    recode(source, scratch / source.name)


def floor_by_command(source, scratch):
    return run(*RECODE, source, scratch / source.name)[0]


def files(title, remark, enhance, floor, methods, inputs, few):
    """One interface's table. Slow methods get the folder `few`, and the exact CCL-Net only the thumbnail."""
    table(title, remark, "Method", *inputs)
    thumbnail = next(iter(inputs.values()))
    floors = {source: timed(partial(floor, source)) for source in (*inputs.values(), few)}
    row("Floor", *(duration(floors[source]) for source in inputs.values()))

    def measure(method, source):
        if method == "ccl-net" and source != thumbnail:
            return "Not timed"
        source = few if source.is_dir() and method in SLOW_METHODS else source
        return cell(timed(partial(enhance, method, source)), floors[source]) + f" for {FEW_FILES}" * (source == few)

    for method in methods:
        row(f"`{method}`", *(measure(method, source) for source in inputs.values()))


def warm_up(enhance, methods, small):
    """Compile and load all that the tables need. Between them, these two methods take every path."""
    sources = list(small.values())
    for method in methods:
        for source in sources[:-1] if method in ("natural", "fusion") else sources[:1]:
            with tempfile.TemporaryDirectory() as scratch:
                enhance(method, source, Path(scratch))


def start_serving(_scratch):
    start = time.perf_counter()
    with serving() as (address, _):
        NO_PROXY.open(address).close()
        return time.perf_counter() - start


def other_commands(folder, quick):
    count, pairs, packet = 4 if quick else 48, folder / "pairs", folder / "packet.uwc"
    pairs.mkdir()
    raw = make_folder(pairs / "raw", count, 620, 460)
    shutil.copytree(raw, pairs / "reference")
    still = next(raw.iterdir())
    run(*UNMURK, "encode", still, "-o", packet)
    run(*UNMURK, "fit", raw, "-o", folder / "warm.json")

    python = "Starting Python", timed_command(sys.executable, "-c", "")
    one = "Recoding the picture", timed_command(*RECODE, still, "{}/one.jpg")
    many = "Recoding the raw pictures", timed_command(*RECODE, raw, "{}/many")
    commands = [
        ("`--help`", ["--help"], python),
        ("`methods`", ["methods"], python),
        (f"`fit`, {count} pictures", ["fit", raw, "-o", "{}/look.json"], many),
        ("`encode`", ["encode", still, "-o", "{}/packet.uwc"], one),
        ("`decode`", ["decode", packet, "-o", "{}/seen.jpg"], one),
        (f"`evaluate`, {count} pairs, two methods", ["evaluate", pairs], many),
    ]
    if not quick:
        phone = data_folder() / "formats" / "heif" / "iphone11_p3_gps.heic"
        floor = "Recoding it", timed_command(*RECODE, phone, "{}/phone.heic")
        commands.append(("`enhance`, an iPhone's 12 MP HEIC", ["enhance", phone, "-o", "{}/phone.heic"], floor))
        checkpoints = sorted((data_folder() / "ccl-net-official").rglob("*.pth"))
        floor = "Importing PyTorch", timed_command(sys.executable, "-c", "import torch")
        commands.append(("`import-weights`", ["import-weights", *checkpoints, "-o", "{}/ccl.onnx"], floor))

    table("Other commands", "Pictures are 620x460 JPEGs.", "Command", "Measured", "Floor")
    for label, words, (what, floor) in commands:
        row(label, cell(timed_command(*UNMURK, *words), floor), f"{what}: {duration(floor)}")
    row("`serve`, until the page arrives", cell(timed(start_serving), python[1]), f"{python[0]}: {duration(python[1])}")


def first_runs(folder, small, quick):
    thumbnail, _, _, deep, _, clip, _ = small.values()
    commands = {
        "`enhance`, a photo": ["enhance", thumbnail, "-o", "{}/photo.jpg"],
        "`enhance`, a 16-bit photo": ["enhance", deep, "-o", "{}/deep.tif"],
        "`enhance`, a clip": ["enhance", clip, "-o", "{}/clip.mp4"],
        "`encode`": ["encode", thumbnail, "-o", "{}/packet.uwc"],
    }
    remark = "Small inputs, in this order, from an empty compile cache. The floor is the same command's second run."
    table("First runs", remark, "Command", "First run", "Second run")
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    for label, words in list(commands.items())[: 1 if quick else None]:
        first, second = (timed_command(*UNMURK, *words, env=env, least=1) for _ in range(2))
        row(label, cell(first, second), duration(second))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs, and the faster commands")
    parser.add_argument("methods", nargs="*", default=["natural", "tiny"], help="default: natural and tiny")
    options = parser.parse_args()
    quick, methods = options.quick, options.methods
    large, wide = SMALL_SIZES if quick else (LARGE, FULL_HD)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small = make_inputs(folder / "small", *SMALL_SIZES, 5, 2 * FEW_FILES)
        inputs = small if quick else make_inputs(folder / "full", large, wide, 10, 500)
        few = make_folder(folder / "few", FEW_FILES, *THUMBNAIL)
        warm_up(in_python, methods, small)
        arrays(methods, large, wide)
        each = partial(files, methods=methods, inputs=inputs, few=few)
        remark = "`enhance_file` and `enhance_many`. The floor decodes and encodes the same files, on the same cores."
        each("Files from Python", remark, in_python, floor_in_python)
        remark = "`unmurk enhance`, start-up included. The floor is a Python script that decodes and encodes."
        each("Files by command", remark, by_command, floor_by_command)
        with serving() as (address, _):
            warm_up(partial(over_http, address), methods, small)
            remark = "`POST /api/enhance`, upload and download included. The floor is as for Python."
            each("Files through the page's server", remark, partial(over_http, address), floor_in_python)
        other_commands(folder, quick)
        first_runs(folder, small, quick)


if __name__ == "__main__":
    main()
