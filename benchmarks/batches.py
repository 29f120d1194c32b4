"""Batches: a card of 12 MP JPEGs against Pillow, and how time and memory grow with the number of files."""

import argparse
import os
import tempfile
from pathlib import Path

from floors import recode
from measuring import UNMURK, make_folder, report, run, seconds


def card(folder, count):
    sources = sorted(make_folder(folder / "card", count, 4000, 3000).iterdir())
    run(*UNMURK, "enhance", sources[0], "-o", folder / "warm.jpg")
    os.sync()
    floor = seconds(lambda: recode(folder / "card", folder / "floor"), 1, warm_up=False)
    elapsed, _ = run(*UNMURK, "enhance", folder / "card", "-o", folder / "out")
    measured = f"{elapsed / floor:.2f}x ({elapsed:.1f} s against {floor:.1f} s)"
    report(f"{count} JPEGs of 12 MP, against Pillow on the same cores", measured, "at most 1.4x for 100")


def survey(folder, few, many):
    commands = {
        count: (*UNMURK, "enhance", make_folder(folder / f"{count}", count, 160, 120), "-o", folder / f"{count}-out")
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
