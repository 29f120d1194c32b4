"""The files that an evaluation is written to."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from unmurk.atomic import atomic_path
from unmurk.errors import UsageError
from unmurk.evaluation.results import Evaluation
from unmurk.evaluation.tables import as_latex, as_markdown
from unmurk.pipeline.arguments import AnyPath

TABLES: dict[str, Callable[[Evaluation], str]] = {
    ".json": Evaluation.to_json,
    ".md": lambda evaluation: as_markdown(evaluation, in_file=True),
    ".tex": as_latex,
}
"""Those that need nothing but the result."""
SUFFIXES = (".csv", *TABLES, ".html")


def destinations(locations: AnyPath | Sequence[AnyPath], suffixes: Sequence[str] = SUFFIXES) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for path in map(Path, [locations] if isinstance(locations, str | os.PathLike) else locations):
        if path.suffix.lower() not in suffixes or os.path.isdir(path):  # noqa: PTH112
            known = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
            raise UsageError(f"cannot write results to {path}: give a file that ends in {known}")
        if paths.setdefault(path.suffix.lower(), path) is not path:
            raise UsageError(f"give at most one {path.suffix.lower()} file for the results")
    return paths


def opened(stack: ExitStack, paths: Mapping[str, Path]) -> dict[str, TextIO]:
    """By suffix. Each takes its name when the stack closes without an error."""
    files: dict[str, TextIO] = {}
    for suffix, path in paths.items():
        # Excel reads a CSV file as UTF-8 only if it starts with the byte order mark.
        encoding = "utf-8-sig" if suffix == ".csv" else "utf-8"
        partial = stack.enter_context(atomic_path(path))
        files[suffix] = stack.enter_context(partial.open("w", encoding=encoding, newline=""))
    return files


def write_tables(evaluation: Evaluation, files: Mapping[str, TextIO]) -> None:
    for suffix in files.keys() & TABLES.keys():
        files[suffix].write(TABLES[suffix](evaluation) + "\n")
