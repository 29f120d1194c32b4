"""Where a single result goes, so that no other file is lost."""

import filecmp
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from typing_extensions import Self

from unmurk.addresses import as_file
from unmurk.atomic import long_staging, staging, writing
from unmurk.errors import UnmurkError, UsageError
from unmurk.media.photo_formats import WRITTEN_FORMATS, format_for
from unmurk.media.video.formats import muxer_for
from unmurk.pipeline.output import MARK, Output, is_clip

RESULT_NAME = re.compile(rf"(.+){MARK}(-\d+)?\.\w+", re.DOTALL)
"""Of a result that lies beside its original. The first group is the original's stem or name."""
UNSTRIPPED = "is from an earlier run, and may hold a position"


def is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return False


def protect_original(source: Path, destination: Path) -> None:
    if is_same_file(source, destination):
        raise UsageError(f"the result would overwrite the original, {source}")


def check_free(source: Path, destination: Path, overwrite: bool) -> None:
    """Refuse a destination that is the original, or that exists and may not be replaced."""
    protect_original(source, destination)
    if os.path.lexists(destination) and not overwrite:
        raise _taken(destination)


def earlier_beside(sources: Sequence[Path], results: Sequence[Path]) -> list[Path]:
    """What other runs left beside these originals, given this run's `results`."""
    originals = {source.parent / name for source in sources for name in (source.stem, source.name)}
    earlier: set[Path] = set()
    for folder in {source.parent for source in sources}:
        with suppress(OSError):
            marked = filter(None, map(RESULT_NAME.fullmatch, os.listdir(folder)))  # noqa: PTH208
            earlier.update(folder / found[0] for found in marked if folder / found[1] in originals)
    return sorted(earlier - set(results))


def _taken(path: Path) -> UnmurkError:
    return UnmurkError(f"{path} already exists; choose another name, or pass --overwrite")


@dataclass(frozen=True)
class Place:
    wanted: Path
    overwrite: bool = False
    numbered: bool = False
    """Whether the name is our own choice, so that a number may be added when it is taken."""

    @classmethod
    def choose(cls, source: Path, destination: str | os.PathLike[str] | None, output: Output, overwrite: bool) -> Self:
        """Check a call for one file, before any work is done."""
        if os.path.isdir(as_file(source)):  # noqa: PTH112
            raise UsageError(f"{source} is a folder: use enhance_many")
        if is_clip(source) and (output.format or output.max_bytes):
            raise UsageError("a format and a byte budget are for photos; a clip's result takes its format from -o")
        wanted = source.parent if destination is None else as_file(destination)
        if destination is None or os.fspath(destination).endswith(("/", os.sep)) or _is_folder(wanted):
            if is_same_file(wanted, source.parent) or destination is None:
                return cls(wanted / output.default_name(source), overwrite, numbered=True)
            wanted /= source.stem + output.suffix_for(source)
        # A photo in the way may prove to be the result; a clip takes too long to make only to compare it.
        check_free(source, wanted, overwrite or not is_clip(source))
        if is_clip(source):
            muxer_for(wanted)
        elif format_for(wanted, output.max_bytes) != WRITTEN_FORMATS[f".{output.format or wanted.suffix[1:].lower()}"]:
            raise UsageError(f"the format is {output.format}, but {wanted.name} names another")
        return cls(wanted, overwrite)

    def staging(self) -> AbstractContextManager[Path]:
        """A hidden path to write the result to, which is gone afterwards."""
        return (long_staging if is_clip(self.wanted) else staging)(self.wanted)

    def settle(self, staged: Path) -> Path:
        """Give a finished result its name. A file with the same content already is that result."""
        path, number = self.wanted, 1
        with writing(path):
            while os.path.lexists(path) and not self.overwrite:
                if path.is_file() and filecmp.cmp(staged, path, shallow=False):
                    staged.unlink()
                    return path
                if not self.numbered:
                    raise _taken(path)
                number += 1
                path = self.wanted.with_stem(f"{self.wanted.stem}-{number}")
            return staged.replace(path)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) or not (path.suffix or os.path.lexists(path))  # noqa: PTH112
