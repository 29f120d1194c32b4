"""Each picture's scores as CSV, written as they arrive."""

import csv
from typing import TextIO

from unmurk.evaluation.tally import Outcome
from unmurk.text import printable


class Sheet:
    def __init__(self, file: TextIO, variants: dict[str, str]) -> None:
        self._writer = csv.writer(file)
        self._metrics = list(variants)
        titles = (f"{metric} ({variant})" for metric, variant in variants.items())
        self._writer.writerow(["file", "method", "width", "height", *titles, "seconds", "harms"])

    def add(self, name: str, size: tuple[int, int], outcomes: dict[str, Outcome]) -> None:
        for label, outcome in outcomes.items():
            values = [*map(outcome.scores.get, self._metrics), outcome.seconds]
            numbers = ("" if value is None else f"{value:.6f}" for value in values)
            self._writer.writerow([_as_text(name), _as_text(label), *size, *numbers, ", ".join(outcome.harms)])


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and in some languages starts a cell at a semicolon."""
    parts = printable(cell).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(("=", "+", "-", "@")) else part for part in parts)
