"""Telling whether a file is the one that the record knows, without reading it all where that can be avoided."""

import hashlib
import os
from pathlib import Path

from unmurk.batch.record import Entry

_BLOCK = 1 << 18
_SAMPLE = 1 << 14
_CARD_TICK_NS = 10_000_000
"""The finest time that FAT and exFAT keep."""


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()


def source_marks(path: Path) -> Entry:
    """A camera with a reset clock repeats names, times and, for uncompressed frames, sizes. The stamp still differs."""
    status = path.stat()
    stamp = f"{status.st_ctime_ns}-{status.st_ino if _keeps_time_of_change(status) else _sample(path, status.st_size)}"
    return {"source": str(path.absolute()), **_marks("source", status), "source_stamp": stamp}


def result_marks(path: Path) -> Entry:
    return _marks("result", path.stat())


def is_recorded(path: Path, marks: Entry, entry: Entry, side: str) -> bool:
    """Whether a file is the entry's "source" or "result". Copying changes its marks, so then content decides."""
    if marks[f"{side}_bytes"] != entry.get(f"{side}_bytes"):
        return False
    return marks.items() <= entry.items() or file_hash(path) == entry.get(f"{side}_sha256")


def _marks(side: str, status: os.stat_result) -> Entry:
    return {f"{side}_bytes": status.st_size, f"{side}_modified_ns": status.st_mtime_ns}


def _keeps_time_of_change(status: os.stat_result) -> bool:
    """Whether the system itself sets `st_ctime` on every write. On a card the camera does, and Windows never."""
    return os.name == "posix" and status.st_ctime_ns % _CARD_TICK_NS != 0


def _sample(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        for start in (0, (size - _SAMPLE) // 2, size - _SAMPLE):
            file.seek(max(start, 0))
            digest.update(file.read(_SAMPLE))
    return digest.hexdigest()[:16]
