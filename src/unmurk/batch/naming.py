"""What a batch calls its results and their folders."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from unmurk.batch.record import RECORD_NAME
from unmurk.errors import UsageError
from unmurk.media.names import folded
from unmurk.pipeline.output import MARK, Output


def default_folder(source: Path) -> Path:
    """`NAME-unmurk` beside a folder. For a drive, or a card's `DCIM`, it is in the current folder instead."""
    real = Path(os.path.realpath(source))
    volume, beside = _volume(real), real.parent / f"{real.name}{MARK}"
    within = real.relative_to(volume).parts
    if (within and within[0].upper() != "DCIM") or os.path.lexists(beside / RECORD_NAME):
        return beside
    here = Path(os.path.realpath(os.curdir))
    if _volume(here) == volume:
        raise UsageError(f"the results would be written onto the card or drive {volume}: give -o and then a folder")
    return here / ("-".join([_parts(volume)[-1], *within]) + MARK)


def _volume(real: Path) -> Path:
    return next((path for path in (real, *real.parents) if os.path.ismount(path)), Path(real.anchor))


def _parts(path: PurePath) -> list[str]:
    """The parts of an absolute path, each fit to name a folder: a drive by its letter, and a share by its words."""
    return [re.sub(r"\W+", "-", path.drive).strip("-") or "root", *path.parts[1:]]


def input_names(paths: Sequence[PurePath]) -> list[str]:
    """Each absolute path's own name. If two share one, their paths from the folder that all have in common."""
    parts = list(map(_parts, paths))
    if len({folded(each[-1]) for each in parts}) == len(paths):
        return [each[-1] for each in parts]
    above = zip(*([*reversed(path.parents)] for path in paths), strict=False)
    common = sum(len(set(level)) == 1 for level in above)
    return ["/".join(each[common:]) for each in parts]


def result_names(names: Sequence[str], output: Output) -> Iterator[str]:
    """A name for each file's result, none equal to another. Where two would be, a converted file keeps its suffix."""

    def plain(name: str) -> str:
        path = Path(name)
        return name.removesuffix(path.suffix) + output.suffix_for(path)

    # Hashes keep a folder of 50,000 names small; a clash between two only costs a longer name.
    claims = Counter(hash(folded(plain(name))) for name in names)
    given = set()
    for name in names:
        result = plain(name)
        if claims[hash(folded(result))] > 1:
            suffix, number = Path(result).suffix, 1
            base = name.removesuffix(suffix)
            result = base + suffix
            while folded(result) in given or (result != name and hash(folded(result)) in claims):
                number += 1
                result = f"{base}-{number}{suffix}"
            given.add(folded(result))
        yield result
