"""What every benchmark shares: timing, peak memory, test pictures and one line format."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

UNMURK = [sys.executable, "-m", "unmurk"]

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
    return float(elapsed), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def report(what, measured, target=""):
    print(f"{what:58}{measured:44}{target}", flush=True)
