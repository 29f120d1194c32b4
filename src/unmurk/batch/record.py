"""A batch's record: one JSON object a line, appended to while it runs, and put in order at the end."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unmurk.atomic import atomic_path, write_atomically
from unmurk.errors import UnmurkError
from unmurk.media.names import folded

RECORD_NAME = "unmurk-record.jsonl"
FORMAT_VERSION = 2
"""Version 1 has no `source_stamp`, so each of its sources is read once more."""
_KIND = "unmurk record"

Entry = dict[str, Any]


def _line(entry: Entry) -> bytes:
    # A name that is not valid Unicode comes out as JSON's own escapes.
    return json.dumps(entry, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def _parse(line: bytes) -> Entry:
    try:
        entry = json.loads(line)
    except ValueError:  # A line that a crash cut short.
        return {}
    return entry if isinstance(entry, dict) else {}


_HEADER = _line({"kind": _KIND, "version": FORMAT_VERSION})


def _written(entry: Entry) -> Entry:
    """The entry that a result was written with, or an empty one. It outlives later failures."""
    return entry if entry.get("outcome") == "done" else entry.get("earlier", {})


def written_results(folder: Path, only_with_original: bool = False) -> dict[str, Entry]:
    """What tells each result in a folder's record from other files, by its `folded` name. The record is only read.

    `only_with_original` leaves out those whose source lies outside the folder.
    """
    if not os.path.isfile(folder / RECORD_NAME):  # noqa: PTH113
        return {}
    results, real = {}, os.path.realpath(folder)
    with (folder / RECORD_NAME).open("rb") as file:
        for entry in map(_written, map(_parse, file)):
            if entry and (not only_with_original or Path(os.path.realpath(entry["source"])).is_relative_to(real)):
                results[folded(entry["result"])] = {key: entry[key] for key in entry if key.startswith("result_")}
    return results


def written_entries(folder: Path) -> Iterator[tuple[Entry, Entry]]:
    """The entry that each result was written with, and its settings, from a record that has been closed."""
    settings, entries = {}, {}
    with (folder / RECORD_NAME).open("rb") as file:
        for entry in map(_parse, file):
            if "result" in entry:
                entries[entry["result"]] = _written(entry)
            elif "settings" in entry:
                settings[entry["settings"]] = {name: value for name, value in entry.items() if name != "settings"}
    return ((entry, settings[entry["settings"]]) for entry in entries.values() if entry)


class Record:
    """Each result's latest entry. Only their offsets are held, so memory stays small."""

    def __init__(self, path: Path, settings: dict[str, Any], scratch: Path) -> None:
        self.settings_id = hashlib.sha256(_line(settings)).hexdigest()[:12]
        self._path, self._scratch = path, scratch
        self._settings: dict[str, Entry] = {}
        self._offsets: dict[str, int] = {}
        self._changed = False
        if not path.exists():
            write_atomically(scratch, _HEADER)
            scratch.replace(path)
        self._load()
        self._file = path.open("a+b")
        self._file.seek(-1, 2)
        if self._file.read(1) != b"\n":
            self._append(b"\n")
        if self.settings_id not in self._settings:
            self._settings[self.settings_id] = {"settings": self.settings_id, **settings}
            self._append(_line(self._settings[self.settings_id]))

    def _load(self) -> None:
        with self._path.open("rb") as file:
            header = _parse(file.readline(1000))
            if header.get("kind") != _KIND:
                raise UnmurkError(f"{self._path} is not a record of unmurk's; move it away")
            if header.get("version") not in (1, FORMAT_VERSION):
                raise UnmurkError(f"{self._path} is of version {header.get('version')}, which needs a newer unmurk")
            offset = file.tell()
            for line in file:
                entry = _parse(line)
                if "result" in entry:
                    self._offsets[entry["result"]] = offset
                elif "settings" in entry:
                    self._settings[entry["settings"]] = entry
                offset += len(line)

    def _append(self, line: bytes) -> int:
        offset = self._file.seek(0, 2)
        self._file.write(line)
        self._file.flush()
        self._changed = True
        return offset

    def _read(self, name: str) -> bytes:
        self._file.seek(self._offsets[name])
        return self._file.readline()

    def get(self, name: str) -> Entry:
        """The entry of the result with this name, or an empty one."""
        return _parse(self._read(name)) if name in self._offsets else {}

    def written(self, name: str) -> Entry:
        """The entry that the result of this name was written with, or an empty one."""
        return _written(self.get(name))

    def written_without(self, setting: str) -> Iterator[str]:
        """The names of the results that were written with this setting off."""
        for name in sorted(self._offsets):
            if (entry := self.written(name)) and not self._settings.get(entry["settings"], {}).get(setting):
                yield name

    def add(self, entry: Entry) -> None:
        self._offsets[entry["result"]] = self._append(_line(entry))

    def close(self) -> None:
        """Leave one entry for each result, in the order of their names, after the settings that those refer to."""
        with self._file:
            if not self._changed:
                return
            entries = map(self.get, self._offsets)
            used = {part.get("settings") for entry in entries for part in (entry, entry.get("earlier", entry))}
            with atomic_path(self._scratch) as partial, partial.open("wb") as tidy:
                tidy.write(_HEADER)
                tidy.writelines(_line(settings) for name, settings in self._settings.items() if name in used)
                tidy.writelines(map(self._read, sorted(self._offsets)))
        self._scratch.replace(self._path)
