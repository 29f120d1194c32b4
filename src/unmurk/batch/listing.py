"""Finding the photos and clips among files and folders, and naming their results."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from unmurk.errors import UnmurkError
from unmurk.media.names import folded, is_hidden
from unmurk.media.photo_formats import PHOTO_SUFFIXES
from unmurk.media.video.formats import VIDEO_SUFFIXES
from unmurk.pipeline.output import MARK, Output

RECORD_NAME = "unmurk-record.jsonl"
SUFFIXES = tuple(PHOTO_SUFFIXES | VIDEO_SUFFIXES)
_RESULT = re.compile(rf"(.+){MARK}(-\d+)?\.\w+", re.DOTALL)


class Found(NamedTuple):
    source: Path
    name: str
    """The result's path within the output folder, with forward slashes."""
    problem: str = ""
    """Why this source, a folder, could not be listed."""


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


def without_results(names: Sequence[str]) -> list[str]:
    """Files' names or paths, less those of the results that an earlier run left beside one of the others."""
    marked = {name: found[1] for name in names if (found := _RESULT.fullmatch(name))}
    if not marked:
        return list(names)
    originals = {form for name in names for form in (name, name.removesuffix(Path(name).suffix))}
    return [name for name in names if marked.get(name) not in originals]


class Listing:
    """Everything under `inputs` in a fixed order, read afresh on each pass so that memory stays flat."""

    def __init__(self, inputs: Sequence[Path], output: Output, leave_out: Path | None = None) -> None:
        self._inputs, self._output, self._leave_out = inputs, output, leave_out and leave_out.resolve()
        self.other_files = 0
        """How many files the last pass went by, being neither photo nor clip."""

    def __iter__(self) -> Iterator[Found]:
        self.other_files = 0
        paths = [Path(os.path.abspath(path)) for path in self._inputs]  # noqa: PTH100
        names = [path.name for path in paths]
        if len(set(map(folded, names))) < len(names):  # Such as left/images and right/images.
            common = os.path.commonpath(paths)
            names = [path.relative_to(common).as_posix() for path in paths]
        files = {}
        for path, name in zip(self._inputs, names, strict=True):
            if os.path.isdir(path):  # noqa: PTH112
                yield from self._walk(path, f"{name}/" if len(names) > 1 else "", ())
            else:
                files[name] = path
        yield from map(Found, files.values(), result_names(list(files), self._output))

    def _walk(self, folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[Found]:
        real, files, folders = folder.resolve(), [], []
        # Links may loop, and an earlier batch's results are not originals.
        if above and (real in above or real == self._leave_out or os.path.lexists(folder / RECORD_NAME)):
            return
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if is_hidden(entry.name):
                        continue
                    if entry.is_dir():
                        folders.append(entry.name)
                    elif entry.name.lower().endswith(SUFFIXES):
                        files.append(entry.name)
                    else:
                        self.other_files += 1
        except OSError as error:
            yield Found(folder, prefix, f"cannot read {folder}: {error.strerror}")
            return
        files = without_results(sorted(files))
        for name, result in zip(files, result_names(files, self._output), strict=True):
            yield Found(folder / name, prefix + result)
        for name in sorted(folders):
            yield from self._walk(folder / name, f"{prefix}{name}/", (*above, real))


def nothing_in(inputs: Sequence[Path]) -> UnmurkError:
    return UnmurkError(f"there are no photos or clips in {', '.join(map(str, inputs))}")
