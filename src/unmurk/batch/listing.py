"""Finding the photos and clips among files and folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from unmurk.batch.identity import is_recorded, result_marks
from unmurk.batch.naming import input_names, result_names
from unmurk.batch.record import RECORD_NAME, Entry, written_results
from unmurk.errors import UnmurkError
from unmurk.media.names import folded, is_hidden
from unmurk.media.photo_formats import PHOTO_SUFFIXES
from unmurk.media.video.formats import VIDEO_SUFFIXES
from unmurk.pipeline.output import Output
from unmurk.pipeline.placing import RESULT_NAME

SUFFIXES = tuple(PHOTO_SUFFIXES | VIDEO_SUFFIXES)


class Found(NamedTuple):
    source: Path
    name: str
    """The result's path within the output folder, with forward slashes."""
    problem: str = ""
    """Why this source cannot be read: it is a folder that could not be listed, or a pipe."""


def found_file(source: Path, name: str) -> Found:
    """Opening a named pipe would wait for ever."""
    special = not os.path.isfile(source) and os.path.exists(source)  # noqa: PTH110, PTH113
    return Found(source, name, f"cannot read {source}: it is a pipe or a device, not a file" if special else "")


def without_results(names: Sequence[str]) -> list[str]:
    """Files' names or paths, less those of the results that an earlier run left beside one of the others."""
    marked = {name: found[1] for name in names if (found := RESULT_NAME.fullmatch(name))}
    if not marked:
        return list(names)
    originals = {form for name in names for form in (name, name.removesuffix(Path(name).suffix))}
    return [name for name in names if marked.get(name) not in originals]


class _Place(NamedTuple):
    """Where a walk has got to."""

    folder: Path
    prefix: str
    above: tuple[Path, ...] = ()
    """The real paths of the folders that led here."""
    recorded: tuple[tuple[str, dict[str, Entry]], ...] = ()
    """The prefix of each of those that holds a record, and the results in that record."""


class Listing:
    """Everything under `inputs` in a fixed order, read afresh on each pass so that memory stays flat."""

    def __init__(self, inputs: Sequence[Path], output: Output, leave_out: Path | None = None) -> None:
        self._inputs, self._output = inputs, output
        self._leave_out = leave_out and Path(os.path.realpath(leave_out))
        self.other_files = 0
        """How many files the last pass went by, being neither photo nor clip."""
        self.earlier_results = 0
        """How many it went by as the results of other runs."""
        self.met_output = False
        """Whether it went by the folder `leave_out`."""

    def __iter__(self) -> Iterator[Found]:
        self.other_files = self.earlier_results = 0
        names = input_names([Path(os.path.abspath(path)) for path in self._inputs])  # noqa: PTH100
        files = {}
        for path, name in zip(self._inputs, names, strict=True):
            if os.path.isdir(path):  # noqa: PTH112
                yield from self._walk(_Place(path, f"{name}/" if len(names) > 1 else ""))
            else:
                files[name] = path
        yield from map(found_file, files.values(), result_names(list(files), self._output))

    def _walk(self, place: _Place) -> Iterator[Found]:
        folder, prefix, above, recorded = place
        real = Path(os.path.realpath(folder))
        if any(path.is_relative_to(real) for path in above):  # A link leads back up.
            return
        if above and real == self._leave_out:
            self.met_output = True
            return
        try:
            files, irregular, folders = self._scan(folder)
            if results := written_results(folder, only_with_original=not above):
                recorded += ((prefix, results),)
        except OSError as error:
            yield Found(folder, prefix, f"cannot read {error.filename or folder}: {error.strerror}")
            return
        originals = without_results(files)
        for start, results in recorded:
            within = prefix.removeprefix(start)
            originals = [
                name for name in originals if not _is_result(folder / name, results.get(folded(within + name)))
            ]
        self.earlier_results += len(files) - len(originals)
        for name, result in zip(originals, result_names(originals, self._output), strict=True):
            yield (found_file if name in irregular else Found)(folder / name, prefix + result)
        for name in folders:
            yield from self._walk(_Place(folder / name, f"{prefix}{name}/", (*above, real), recorded))

    def _scan(self, folder: Path) -> tuple[list[str], set[str], list[str]]:
        """The names of a folder's photos and clips, of those among them that are no plain file, and of its folders."""
        files, irregular, folders = [], set(), []
        with os.scandir(folder) as entries:
            for entry in entries:
                if is_hidden(entry.name) or entry.name == RECORD_NAME:
                    continue
                plain = entry.is_file(follow_symlinks=False)
                if not plain and os.path.isdir(entry):  # noqa: PTH112  The entry's own test raises on a looping link.
                    folders.append(entry.name)
                elif entry.name.lower().endswith(SUFFIXES):
                    files.append(entry.name)
                    if not plain:
                        irregular.add(entry.name)
                else:
                    self.other_files += 1
        return sorted(files), irregular, sorted(folders)


def _is_result(path: Path, entry: Entry | None) -> bool:
    try:
        return entry is not None and path.is_file() and is_recorded(path, result_marks(path), entry, "result")
    except OSError:  # It is then named, as any file that cannot be read.
        return False


def nothing_in(inputs: Sequence[Path]) -> UnmurkError:
    return UnmurkError(f"there are no photos or clips in {', '.join(map(str, inputs))}")
