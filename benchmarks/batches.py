"""Batches: a card of 12 MP JPEGs against Pillow, and how time and memory grow with the number of files."""

import argparse
import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measuring import UNMURK, photo, report, run
from photos import recode
from PIL import Image

from unmurk.correction.compiled import thread_count


def fill(folder, count, width, height):
    """One flat folder, the hardest case for memory."""
    folder.mkdir()
    first = folder / "frame_000000.jpg"
    Image.fromarray(photo(width, height)).save(first, quality=95)
    for index in range(1, count):
        shutil.copyfile(first, folder / f"frame_{index:06}.jpg")
    return folder


def card(folder, count):
    sources = sorted(fill(folder / "card", count, 4000, 3000).iterdir())
    (folder / "floor").mkdir()
    run(*UNMURK, "enhance", sources[0], "-o", folder / "warm.jpg")
    os.sync()
    start = time.perf_counter()
    with ProcessPoolExecutor(thread_count(None)) as pool:
        list(pool.map(recode, sources, [folder / "floor" / source.name for source in sources]))
    floor = time.perf_counter() - start
    elapsed, _ = run(*UNMURK, "enhance", folder / "card", "-o", folder / "out")
    measured = f"{elapsed / floor:.2f}x ({elapsed:.1f} s against {floor:.1f} s)"
    report(f"{count} JPEGs of 12 MP, against Pillow on the same cores", measured, "at most 1.4x for 100")


def survey(folder, few, many):
    commands = {
        count: (*UNMURK, "enhance", fill(folder / f"{count}", count, 160, 120), "-o", folder / f"{count}-out")
        for count in (few, many)
    }
    (few_time, few_peak), (many_time, many_peak) = run(*commands[few]), run(*commands[many])
    measured = f"{many_time / many / (few_time / few):.2f}x ({1000 * many_time / many:.1f} ms)"
    report(f"{many:,} small frames against {few:,}, time a file", measured, "within 20%")
    report(
        f"{many:,} small frames against {few:,}, memory",
        f"{many_peak / few_peak:.2f}x ({many_peak:.0f} MB)",
        "within 20%",
    )
    report(f"A rerun over {many:,} finished files", f"{run(*commands[many])[0]:.1f} s", "under 10 s for 50,000")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as scratch:
        card(Path(scratch), 6 if quick else 100)
        survey(Path(scratch), *((100, 1000) if quick else (5000, 50_000)))
