"""What the public functions take: paths, a look's keywords and a progress callback."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from unmurk.addresses import as_file
from unmurk.errors import UsageError

if TYPE_CHECKING:
    from unmurk.correction import Correction
    from unmurk.methods.look import Colour, Look, Method

Progress = Callable[[float, float], None]
"""Is told how much is done, and how much there is in all."""
AnyPath = str | os.PathLike[str]


class LookKeywords(TypedDict, total=False):
    """The fields of `Look`, as the public functions take them."""

    method: "Method"
    strength: float
    warmth: float
    grey: "Colour | None"
    correction: "Correction | AnyPath | None"
    device: str
    threads: int | None
    working_size: int | None


def load_look(**options: Unpack[LookKeywords]) -> "Look":
    """A `Look` from a caller's keywords, with its method loaded, so that a wrong one is refused before any work."""
    from unmurk.methods.look import Look

    look = Look.of(**options)
    if look.correction is None:
        _ = look.enhancer
    return look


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
