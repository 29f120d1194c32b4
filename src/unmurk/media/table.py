"""Reading a CSV file that a person, a spreadsheet or a vehicle's logger wrote."""

import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from unmurk.errors import UnmurkError

_MAX_BYTES = 256 << 20
_LINES_BEFORE_HEADER = 50
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """By the column's plain name."""

    def number(self, column: str, least: float, most: float, unit: str = "") -> float:
        """No table here holds thousands, so a comma is a decimal point."""
        text = self.cells[column].replace("\N{MINUS SIGN}", "-").removesuffix(unit).strip()
        if not (_NUMBER.fullmatch(text) and least <= (value := float(text.replace(",", "."))) <= most):
            found = self.cells[column][:40]
            raise UnmurkError(f"line {self.line} has {found!r} for {column}: give a number from {least:g} to {most:g}")
        return value


def read_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Iterator[Row]:
    """The rows under the first line that `is_header`. A plain name is in lower case, with only letters and digits."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UnmurkError(f"it is larger than {_MAX_BYTES >> 20} MiB")
        lines = path.read_text("utf-8-sig").split("\n")
        start, delimiter, names = _header(lines, is_header, wanted)
        reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=False)
        for cells in reader:
            line, cells = start + 1 + reader.line_num, [cell.strip() for cell in cells]
            if not any(cells) or cells[0].startswith("#") or list(map(_plain, cells)) == names:
                continue
            if any(cells[len(names) :]):
                raise UnmurkError(f"line {line} has more cells than the header; quote a cell that holds {delimiter!r}")
            yield Row(line, dict(zip(names, cells + [""] * len(names), strict=False)))
    except OSError as error:
        raise UnmurkError(error.strerror) from error
    except (UnicodeError, csv.Error) as error:
        raise UnmurkError("it is not UTF-8 text: save it as CSV UTF-8") from error


def _header(lines: list[str], is_header: Callable[[list[str]], bool], wanted: str) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_LINES_BEFORE_HEADER]):
        for delimiter in ",;\t|":
            names = list(map(_plain, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])))
            if is_header(names):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise UnmurkError(f"it has two columns named {twice[0]}")
                return index, delimiter, names
    raise UnmurkError(f"it needs a header line that names {wanted}")


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
