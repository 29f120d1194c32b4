"""What every benchmark shares: timing, peak memory, test inputs, a server and one line format."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

UNMURK = [sys.executable, "-m", "unmurk"]
RECODE = [sys.executable, Path(__file__).with_name("floors.py")]

# An installed program has its bytecode on disk, even where the shell forbids writing any.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A child's peak memory starts at its parent's, so a small process stands between the benchmark and the command.
_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def data_folder():
    if not os.environ.get("UNMURK_DATA"):
        sys.exit("set UNMURK_DATA to the folder of real pictures and clips")
    return Path(os.environ["UNMURK_DATA"])


def photo(width, height):
    """A real underwater photo at this size, as uint8 RGB."""
    with Image.open(data_folder() / "camera" / "dnnet4k_Original1.jpg") as source:
        return np.array(source.convert("RGB").resize((width, height), Image.Resampling.BICUBIC))


def make_jpeg(path, width, height):
    Image.fromarray(photo(width, height)).save(path, quality=95)
    return path


def make_folder(folder, count, width, height):
    """One flat folder of JPEGs, the hardest case for memory."""
    folder.mkdir()
    first = make_jpeg(folder / "frame_000000.jpg", width, height)
    for index in range(1, count):
        shutil.copyfile(first, folder / f"frame_{index:06}.jpg")
    return folder


def make_clip(path, width, height, frames, **options):
    """The reef clip at another size and 30 frames a second. Returns how many frames it has."""
    with av.open(data_folder() / "video" / "reef_720p.mp4") as source, av.open(path, "w") as result:
        video = result.add_stream(
            "libx264", 30, {"preset": "veryfast", "crf": "18", **options}, width=width, height=height
        )
        video.thread_type = "AUTO"
        for index, frame in zip(range(frames), source.decode(video=0), strict=False):
            frame.pts, frame.time_base, frame.pict_type = index, Fraction(1, 30), 0
            result.mux(video.encode(frame))
        result.mux(video.encode())
    return index + 1


def seconds(work, repeats=5, warm_up=True):
    """The median time of `work()`."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run(*command, env=None):
    """Run a command; return its seconds, and the peak megabytes of its largest process."""
    watch = [sys.executable, "-c", _WATCH, *map(str, command)]
    elapsed, peak = subprocess.run(watch, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout.split()
    return float(elapsed), _megabytes(int(peak))


@contextmanager
def serving():
    """Run `unmurk serve`. Yields its address, and a list that gains its peak megabytes when it has stopped."""
    peak = []
    with subprocess.Popen([*UNMURK, "serve", "--port", "0", "--no-browser"], stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().split()[-1].decode(), peak
        finally:
            server.terminate()
            peak.append(_megabytes(os.wait4(server.pid, 0)[2].ru_maxrss))


def _megabytes(maxrss):
    return maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def report(what, measured, target=""):
    print(f"{what:58}{measured:44}{target}", flush=True)
