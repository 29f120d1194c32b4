"""Each photo's distance: from a map of its own, one map for all, or a table of altitudes."""

import hashlib
import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from unmurk.errors import UnmurkError, UsageError, naming
from unmurk.image import Floats, as_stored
from unmurk.media.distance_maps import FARTHEST, MAP_SUFFIXES, as_metres, read_distance_map
from unmurk.media.photo_formats import PHOTO_SUFFIXES
from unmurk.media.table import read_table
from unmurk.pipeline.arguments import AnyPath
from unmurk.scene.distance import Distance

_SHAPE_TOLERANCE = 0.05
_NAME_COLUMN = re.compile(r"(relative|image|photo)?(file|filename|name|path|label|image|photo)")
_ALTITUDE_COLUMN = re.compile(r"(image)?(altitude|alt|range|distance)(in)?(m|metres|meters)?")
_NO_ALTITUDE = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_MAP_MARK = re.compile(r"^(depth|distance)[-_. ]?|[-_. ](depth|distance)(_?map)?$")

_Entries = dict[str, list[tuple[tuple[str, ...], Path | float]]]
"""For a photo's name without its suffix: each map or altitude of that name, with the folders that lead to it."""


@dataclass(frozen=True, eq=False)
class Distances:
    """It can be pickled."""

    known: Floats | _Entries
    origin: str = ""

    @classmethod
    def of(cls, distance: ArrayLike | AnyPath | None, altitudes: AnyPath | None) -> Self | None:
        if altitudes is not None:
            if distance is not None:
                raise UsageError("give either --distance or --altitudes, not both")
            return cls(_altitudes(Path(altitudes)), f"altitude in {altitudes}")
        if isinstance(distance, str | os.PathLike):
            path = Path(distance)
            return cls(_maps(path), f"distance map in {path}") if path.is_dir() else cls(read_distance_map(path))
        try:
            return None if distance is None else cls(as_metres(np.array(distance, ndmin=2 * np.isscalar(distance))))
        except UnmurkError as error:
            raise UsageError(str(error)) from error

    def digest(self) -> str:
        """Changes when any distance does."""
        if not isinstance(self.known, dict):
            return hashlib.sha256(str(self.known.shape).encode() + self.known.tobytes()).hexdigest()
        marks = [(name, folders, _mark(it)) for name, entries in self.known.items() for folders, it in entries]
        return hashlib.sha256(ascii(sorted(marks)).encode()).hexdigest()

    def metres_for(self, source: Path | None) -> Floats:
        found = self._entry(self.known, source) if isinstance(self.known, dict) else self.known
        return read_distance_map(found) if isinstance(found, Path) else np.atleast_2d(np.asarray(found, np.float32))

    def for_picture(self, source: Path | None, shape: tuple[int, ...], orientation: int = 1) -> Distance:
        """A map lies as the photo is stored, as photogrammetry has it, unless it only fits the photo as shown."""
        metres = self.metres_for(source)
        for laid in (metres, as_stored(metres, orientation)):
            misfit = abs(len(laid) * shape[1] / (laid.shape[1] * shape[0]) - 1)
            if laid.size == 1 or misfit < _SHAPE_TOLERANCE + 1 / min(laid.shape):
                return Distance(laid)
        sizes = (f"{width} x {height}" for height, width in (metres.shape, shape[:2]))
        raise UsageError("the distance map, at {}, does not have the proportions of the picture, at {}".format(*sizes))

    @cached_property
    def _folders(self) -> set[str]:
        lists = self.known.values() if isinstance(self.known, dict) else ()
        return {name for entries in lists for folders, _ in entries for name in folders[-1:]}

    def _entry(self, entries: _Entries, source: Path | None) -> Path | float:
        if source is None:
            raise UsageError("an array has no name to look up: give its own map, or its metres, as distance")
        *folders, name = _parts(str(source.absolute()))
        # Where names repeat, as between a rig's two cameras, the folders decide.
        named = [(own, it) for own, it in entries.get(_stem(name), []) if it != source.absolute()]
        ranks = {
            it: _shared(folders, own) for own, it in named if folders[-1] in own or folders[-1] not in self._folders
        }
        best = [entry for entry, rank in ranks.items() if rank == max(ranks.values())]
        if len(best) != 1:
            raise UnmurkError(f"it has {'more than one' if best else 'no'} {self.origin}")
        if best[0] == 0:
            raise UnmurkError(f"its {self.origin} is blank, or not above 0")
        return best[0]


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]+", unicodedata.normalize("NFC", path).casefold())


def _stem(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in PHOTO_SUFFIXES else name


def _shared(folders: list[str], others: tuple[str, ...]) -> tuple[int, int]:
    """How many folders two paths end with alike, and then how many they share anywhere."""
    alike = [first == second for first, second in zip(folders[::-1], others[::-1], strict=False)]
    return [*alike, False].index(False), len(set(folders) & set(others))


def _mark(entry: Path | float) -> tuple[float, ...]:
    return (entry.stat().st_size, entry.stat().st_mtime_ns) if isinstance(entry, Path) else (entry,)


def _maps(folder: Path) -> _Entries:
    entries: _Entries = defaultdict(list)
    unmarked: _Entries = defaultdict(list)
    for path in sorted(folder.absolute().rglob("*")):
        *folders, name = _parts(str(path.relative_to(folder.absolute()).with_suffix("")))
        if path.suffix.lower() not in MAP_SUFFIXES or {"normal_maps", "consistency_graphs"} & set(folders):
            continue
        # COLMAP writes two maps for a photo, of which the geometric one is filtered.
        if path.is_file() and not (
            name.endswith(".photometric") and path.with_suffix("").with_suffix(".geometric.bin").exists()
        ):
            stem = _stem(name.removesuffix(".geometric").removesuffix(".photometric"))
            entries[stem].append((tuple(folders), path))
            if (bare := _stem(_MAP_MARK.sub("", stem))) != stem:
                unmarked[bare].append((tuple(folders), path))
    if not entries:
        raise UsageError(f"{folder} holds no distance map ({', '.join(MAP_SUFFIXES)})")
    return {**entries, **unmarked}


def _altitudes(path: Path) -> _Entries:
    def columns(names: list[str]) -> list[str]:
        """A column named altitude goes before one named distance, which may be along the track."""
        ordered = sorted(names, key=lambda name: ("alt" not in name, "file" not in name))
        return [next(filter(kind.fullmatch, ordered), "") for kind in (_NAME_COLUMN, _ALTITUDE_COLUMN)]

    entries: _Entries = defaultdict(list)
    with naming(path):
        file = altitude = ""
        for row in read_table(path, lambda names: all(columns(names)), "file, and altitude (in metres)"):
            file, altitude = (file, altitude) if file else columns(list(row.cells))
            blank = row.cells[altitude].lower() in _NO_ALTITUDE
            # Loggers write 0, -1 or -9999 when they have lost the bottom.
            metres = 0 if blank else max(row.number(altitude, -99999, FARTHEST, "m"), 0)
            *folders, name = _parts(row.cells[file])
            entries[_stem(name)].append((tuple(folders), metres))
        if not entries:
            raise UnmurkError("it lists no photo")
    return dict(entries)
