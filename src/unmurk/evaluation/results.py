"""What an evaluation found, as a value, as JSON and as a table."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from typing_extensions import Self

from unmurk import __version__
from unmurk.errors import UnmurkError, naming
from unmurk.evaluation.estimates import Estimate
from unmurk.evaluation.protocol import COLUMNS
from unmurk.evaluation.tables import as_markdown, with_margin
from unmurk.pipeline.arguments import AnyPath

FORMAT_VERSION = 2
"""Version 1 has no `suffix`, `harmed`, `harms` or `differences` in its rows."""
_MAX_BYTES = 256 << 20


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
    suffix: str = ""
    """What a folder's outputs have after their pictures' names."""
    harmed: int | None = None
    """How many pictures show any of the faults that `harms` counts."""
    harms: dict[str, int] = field(default_factory=dict)
    differences: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    """For each other method, this one's scores minus its scores, picture by picture."""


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
    unmurk: str = __version__
    """The version that measured it."""

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read a .json file that an evaluation wrote."""
        with naming(path):
            try:
                with Path(path).open("rb") as file:
                    members = json.loads(file.read(_MAX_BYTES))
                if (version := members.pop("version")) > FORMAT_VERSION:
                    raise UnmurkError(f"its format is version {version}, which needs a newer unmurk")
                rows = {label: _row(row) for label, row in members["rows"].items()}
                loaded = cls(**members | {"rows": rows, "skipped": [Skipped(**each) for each in members["skipped"]]})
                str(loaded), loaded.to_json()  # Between them, they use every member.
            except OSError as error:
                raise UnmurkError(error.strerror) from error
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
                raise UnmurkError("it is damaged, or not a file that unmurk evaluate wrote") from error
        return loaded

    def save(self, output: AnyPath | Sequence[AnyPath]) -> None:
        """Write .json, .md or .tex files."""
        from unmurk.evaluation.files import TABLES, destinations, opened, write_tables

        with ExitStack() as stack:
            write_tables(self, opened(stack, destinations(output, list(TABLES))))

    def to_json(self) -> str:
        return json.dumps({"version": FORMAT_VERSION, "unmurk": self.unmurk} | asdict(self), indent=2, allow_nan=False)

    def headline(self) -> str:
        noun = ("pair" if self.paired else "unpaired picture") + ("" if self.count == 1 else "s")
        size = "original size" if self.size == "original" else self.size
        return f"{self.count} {noun} at {size}" + (f", {len(self.skipped)} left out" if self.skipped else "")

    def cells(self) -> list[list[str]]:
        """The table's titles, then its rows."""
        table = [["Method", *(COLUMNS[metric].title for metric in self.variants), "Time", "Params", "Mult-adds"]]
        for label, row in self.rows.items():
            scores = (with_margin(row.scores[metric], metric) for metric in self.variants)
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
            if row.suffix:
                notes.append(f"{label}: its outputs' names end in {row.suffix}.")
        return notes

    def __str__(self) -> str:
        return as_markdown(self)


def _row(members: dict[str, Any]) -> Row:
    def estimates(found: dict[str, Any]) -> dict[str, Estimate]:
        return {metric: Estimate(**each) for metric, each in found.items()}

    differences = {label: estimates(gaps) for label, gaps in members.get("differences", {}).items()}
    return replace(Row(**members), scores=estimates(members["scores"]), differences=differences)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def _amount(count: int | None) -> str:
    if not count:
        return "-"
    scale, unit = next((step for step in [(1e9, " G"), (1e6, " M"), (1e3, " k")] if count >= step[0]), (1, ""))
    return f"{count / scale:.4g}{unit}"
