"""Video files against a plain PyAV transcode."""

import argparse
import tempfile
from pathlib import Path

from measuring import RECODE, UNMURK, make_clip, report, run


def file(folder, name, width, height, frames):
    source, plain, ours = (folder / f"{name}-{role}.mp4" for role in ("source", "plain", "ours"))
    frames = make_clip(source, width, height, frames)
    floor, _ = run(*RECODE, source, plain)
    taken, megabytes = run(*UNMURK, "enhance", source, "-o", ours)
    rates = f"{floor / taken:.2f}x ({frames / taken:.1f} against {frames / floor:.1f} fps)"
    report(f"{name}, {frames} frames, whole command: rate against plain", rates, "at least 0.9x")
    report(f"{name}: file size against plain", f"{ours.stat().st_size / plain.stat().st_size:.2f}x", "at most 2x")
    report(f"{name}: peak memory", f"{megabytes:.0f} MB", "under 1500 MB" if name == "4K" else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few frames: start-up then outweighs the work")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_clip(folder / "warm.mp4", 160, 90, 30)
        run(*UNMURK, "enhance", folder / "warm.mp4", "-o", folder / "warmed.mp4")  # Compiles the loops, once.
        file(folder, "1080p", 1920, 1080, 20 if quick else 273)
        file(folder, "4K", 3840, 2160, 5 if quick else 150)


if __name__ == "__main__":
    main()
