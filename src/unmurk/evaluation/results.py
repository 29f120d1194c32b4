"""What an evaluation found, as a value, as JSON and as a table."""

import json
from dataclasses import asdict, dataclass

from unmurk import __version__
from unmurk.evaluation.estimates import Estimate
from unmurk.evaluation.protocol import COLUMNS
from unmurk.text import printable

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Row:
    """One method's results. What a folder of outputs cannot tell is None."""

    source: str
    scores: dict[str, Estimate]
    seconds: float | None = None
    """The median for one picture, without reading or scoring it."""
    parameters: int | None = None
    multiply_adds: int | None = None
    weights_hash: str | None = None
    summary: str | None = None
    fitted: int = 0
    """How many pictures were above the method's working size, so that a fitted correction carried its result."""
    resized: int = 0
    """How many of a folder's outputs had to be resized for scoring."""


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str


@dataclass(frozen=True)
class Evaluation:
    """Every row is scored on the same pictures. Printing it gives a Markdown table."""

    data: str
    count: int
    paired: bool
    size: str
    """Width x height, as in "620x460", or "original"."""
    variants: dict[str, str]
    rows: dict[str, Row]
    skipped: list[Skipped]
    resized_references: int
    """How many references differed in size from their raw picture."""

    def to_json(self) -> str:
        return json.dumps({"version": FORMAT_VERSION, "unmurk": __version__, **asdict(self)}, indent=2, allow_nan=False)

    def headline(self) -> str:
        noun = ("pair" if self.paired else "unpaired picture") + ("" if self.count == 1 else "s")
        size = "original size" if self.size == "original" else self.size
        return f"{self.count} {noun} at {size}" + (f", {len(self.skipped)} left out" if self.skipped else "")

    def cells(self) -> list[list[str]]:
        """The table's titles, then its rows."""
        table = [["Method", *(COLUMNS[metric].title for metric in self.variants), "Time", "Params", "Mult-adds"]]
        for label, row in self.rows.items():
            scores = (_with_margin(row.scores[metric], COLUMNS[metric].decimals) for metric in self.variants)
            table.append([label, *scores, _duration(row.seconds), _amount(row.parameters), _amount(row.multiply_adds)])
        return table

    def notes(self) -> list[str]:
        """What a reader needs to compare this table with another."""
        exception = " (Inception Score: the standard deviation)" if "inception_score" in self.variants else ""
        notes = [
            "; ".join(f"{COLUMNS[metric].title}: {variant}" for metric, variant in self.variants.items()) + ".",
            f"± gives the 95% confidence interval of the mean{exception}.",
            "Time is the median for one picture. Multiply-adds are the network's, for one 620x460 picture.",
        ]
        if self.resized_references:
            notes.append(f"{self.resized_references} of the references were resized to match their raw picture.")
        for label, row in self.rows.items():
            if row.summary and label != "none":
                notes.append(f"{label}: {row.summary.rstrip('.')}.")
            if row.fitted:
                notes.append(f"{label}: {row.fitted} of its results came from its working size by a fitted correction.")
            if row.resized:
                notes.append(f"{label}: {row.resized} of its outputs were resized for scoring.")
        return notes

    def __str__(self) -> str:
        table = [[printable(cell).replace("|", r"\|") for cell in row] for row in self.cells()]
        first, *others = (max(map(len, column)) for column in zip(*table, strict=True))
        table.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
        lines = [f"| {' | '.join([label.ljust(first), *map(str.rjust, cells, others)])} |" for label, *cells in table]
        return "\n".join([f"{printable(self.data)}: {self.headline()}", "", *lines, "", *map(printable, self.notes())])


def _with_margin(estimate: Estimate, decimals: int) -> str:
    return f"{estimate.mean:.{decimals}f}" + ("" if estimate.margin is None else f" ± {estimate.margin:.{decimals}f}")


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def _amount(count: int | None) -> str:
    if not count:
        return "-"
    scale, unit = next((step for step in [(1e9, " G"), (1e6, " M"), (1e3, " k")] if count >= step[0]), (1, ""))
    return f"{count / scale:.4g}{unit}"
