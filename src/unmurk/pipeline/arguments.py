"""What the public functions take: paths and a progress callback."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from unmurk.addresses import as_file
from unmurk.errors import UsageError

Progress = Callable[[float, float], None]
"""Is told how much is done, and how much there is in all."""
AnyPath = str | os.PathLike[str]


def as_paths(inputs: AnyPath | Iterable[AnyPath]) -> list[Path]:
    """One input or several, without those that another is or holds."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    real: dict[Path, Path] = {}
    for path in given:
        real.setdefault(Path(os.path.realpath(path)), as_file(path))
    paths = [path for where, path in real.items() if real.keys().isdisjoint(where.parents)]
    if not paths:
        raise UsageError("give at least one photo, clip or folder")
    return paths
