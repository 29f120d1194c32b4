"""A chart's patches and their true colours."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unmurk.errors import UnmurkError, naming
from unmurk.image import Image
from unmurk.lab import from_lab
from unmurk.media.table import Row, read_table
from unmurk.metrics import chart

_MOST_ALONG = 40
_COLUMNS = "row, column, and R, G, B (sRGB, 0 to 255) or L, a, b (CIELAB under D50)"
_RGB, _SPELT, _LAB = ("r", "g", "b"), ("red", "green", "blue"), ("l", "a", "b")
# Bradford's adaptation from D50 to D65, between XYZ values that are relative to each white.
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_D50, _D65 = np.array([0.96422, 1, 0.82521]), np.array([0.95047, 1, 1.08883])
_TO_D65 = np.linalg.solve(_BRADFORD, np.diag(_BRADFORD @ _D65 / (_BRADFORD @ _D50)) @ _BRADFORD) * _D50 / _D65[:, None]


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    places: Image
    """N x 2: each patch's column and row, from 0."""
    colours: Image
    """N x 3 sRGB, in 0..1."""

    @property
    def last(self) -> Image:
        """The last column and row."""
        return self.places.max(axis=0)

    def label(self, patch: int) -> str:
        return "row {1} column {0}".format(*self.places[patch] + 1)


COLORCHECKER = Chart("24-patch ColorChecker", np.indices((4, 6))[::-1].reshape(2, -1).T, chart.COLORCHECKER)


def read_chart(path: Path) -> Chart:
    """From a CSV file with a line for each patch. A card of one colour needs no row or column."""
    with naming(path):
        patches: dict[tuple[int, int], Image] = {}
        for row in read_table(path, lambda names: bool(_colour_columns(names)), _COLUMNS):
            place = _index(row, "col" if "col" in row.cells else "column"), _index(row, "row")
            if place in patches:
                raise UnmurkError(f"line {row.line} needs a row and a column that no other patch has")
            patches[place] = _colour(row)
        if not patches:
            raise UnmurkError("it lists no patch")
        places, colours = np.array(list(patches)), np.array(list(patches.values()))
        if colours.max() <= 1 / 255:
            raise UnmurkError("all its patches are black: R, G and B run from 0 to 255")
    return Chart(f"chart like {path.name}", places - places.min(axis=0), colours)


def _colour_columns(names: list[str]) -> tuple[str, ...]:
    return next((columns for columns in (_RGB, _SPELT, _LAB) if set(columns) <= set(names)), ())


def _index(row: Row, column: str) -> int:
    index = row.number(column, 0, _MOST_ALONG) if column in row.cells else 0
    if index % 1:
        raise UnmurkError(f"line {row.line} has {index} for {column}: give a whole number")
    return int(index)


def _colour(row: Row) -> Image:
    columns = _colour_columns(list(row.cells))
    if columns != _LAB:
        return np.array([row.number(column, 0, 255) for column in columns]) / 255
    light, a, b = row.number("l", 0, 100), row.number("a", -150, 150), row.number("b", -150, 150)
    roots = (light + 16) / 116 + np.array([a / 500, 0, -b / 200])
    relative = _TO_D65 @ np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * 108 / 841)
    x, y, z = np.where(relative > 216 / 24389, np.cbrt(relative), relative * 841 / 108 + 4 / 29)
    return from_lab(np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)], np.float32)).astype(float)
