"""Finding the pictures of a data set, and each one's reference."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from unmurk.errors import UnmurkError, UsageError
from unmurk.media.names import folded, is_hidden
from unmurk.media.photo_formats import READ_SUFFIXES

_SIDES = ("raw", "reference")


@dataclass(frozen=True)
class Pair:
    name: str
    """The raw file's path within its folder, with forward slashes and no suffix."""
    raw: Path
    reference: Path | None


@dataclass(frozen=True)
class Pairs:
    pairs: list[Pair]
    """Sorted by name. Either all have a reference, or none has."""
    unmatched: list[Path]
    """Pictures under raw/ or reference/ that lack a partner."""

    @property
    def paired(self) -> bool:
        return self.pairs[0].reference is not None


def find_pairs(folder: str | os.PathLike[str]) -> Pairs:
    """Pair `folder`'s raw/ and reference/ by name, ignoring suffix and letter case. Any other folder is unpaired."""
    folder = Path(folder)
    raw_folder, reference_folder = (_subfolder(folder, side) for side in _SIDES)
    if reference_folder is None:
        raws = pictures_by_key(folder)
        _refuse_nested_sets(folder, raws)
        return Pairs([Pair(_name(path, folder), path, None) for path in raws.values()], [])
    if raw_folder is None:
        raise UsageError(f"{folder} has a reference folder but no raw folder beside it")
    raws, references = pictures_by_key(raw_folder), pictures_by_key(reference_folder)
    pairs = [Pair(_name(path, raw_folder), path, references[key]) for key, path in raws.items() if key in references]
    if not pairs:
        raise UsageError(f"no picture in {raw_folder} has the name of one in {reference_folder}")
    either = raws | references
    return Pairs(pairs, sorted(either[key] for key in raws.keys() ^ references.keys()))


def pictures_by_key(folder: Path) -> dict[str, Path]:
    """Every picture under `folder` that is not hidden, sorted by its `folded` name."""
    found: dict[str, Path] = {}
    for parent, folders, files in os.walk(folder, onerror=_cannot_list):
        folders[:] = [name for name in folders if not is_hidden(name)]
        for path in (Path(parent, name) for name in sorted(files) if not is_hidden(name)):
            if path.suffix.lower() in READ_SUFFIXES:
                first = found.setdefault(folded(_name(path, folder)), path)
                if first is not path:
                    raise UsageError(f"{first} and {path} differ only in suffix or letter case: keep one of them")
    if not found:
        raise UsageError(f"{folder} holds no pictures")
    return dict(sorted(found.items()))


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()


def _subfolder(folder: Path, name: str) -> Path | None:
    try:
        matches = sorted(path for path in folder.iterdir() if path.name.lower() == name and path.is_dir())
    except OSError as error:
        _cannot_list(error)
    if len(matches) > 1:
        raise UsageError(f"{matches[0]} and {matches[1]} differ only in letter case: keep one of them")
    return matches[0] if matches else None


def _refuse_nested_sets(folder: Path, pictures: dict[str, Path]) -> None:
    """Read as one plain folder, a parent of paired sets would pass references off as raw pictures."""
    for parent in sorted({path.parent for path in pictures.values()}):
        for inner in parent.relative_to(folder).parents:
            if all(_subfolder(folder / inner, side) for side in _SIDES):
                raise UsageError(f"{folder} holds a paired set further down: give {folder / inner} instead")


def _cannot_list(error: OSError) -> NoReturn:
    kind = UsageError if isinstance(error, FileNotFoundError | NotADirectoryError) else UnmurkError
    raise kind(f"cannot read the folder {error.filename}: {error.strerror}") from error
