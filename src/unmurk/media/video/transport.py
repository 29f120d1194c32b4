"""Finding the recordings that were joined into one MPEG transport stream.

FFmpeg learns a file's tracks from its first seconds, and PyAV drops the packets of any that come later.
"""

import mmap
import re
from dataclasses import dataclass, field
from functools import lru_cache

# A packet in which a table of programmes (0) or of a programme's tracks (2) starts, after any stuffing.
_TABLE = re.compile(rb"\x47[\x40-\x5f].(?:[\x10-\x1f]|[\x30-\x3f]..\xff*)\x00(?=[\x00\x02]\xb0[\x0d-\xb4])", re.DOTALL)


@dataclass
class Recording:
    start: int
    """Its first byte."""
    programmes: dict[int, dict[int, int]] = field(default_factory=dict)
    """The kind of each track, by programme and PID."""

    @property
    def pids(self) -> set[int]:
        return {pid for tracks in self.programmes.values() for pid in tracks}


def recordings(data: mmap.mmap) -> list[Recording]:
    """A new one starts wherever a track or every programme gives way to another. Tracks may be added to one."""
    found, opening = [Recording(0)], None
    for match in _TABLE.finditer(data):
        table = data[match.end() : match.end() + 3 + data[match.end() + 2]]
        if not _is_intact(table):
            continue
        known = found[-1].programmes
        if table[0] == 0:
            opening = match.start()
            if known and not known.keys() & {_number(table, at) for at in range(8, len(table) - 4, 4)}:
                found.append(Recording(opening))
            continue
        programme, tracks = _number(table, 3), _tracks(table)
        if not known.get(programme, {}).items() <= tracks.items():
            found.append(Recording(opening or match.start()))
        found[-1].programmes[programme], opening = tracks, None
    return found


def _tracks(table: bytes) -> dict[int, int]:
    tracks, at = {}, 12 + _number(table, 10, bits=12)
    while at + 5 <= len(table) - 4:
        tracks[_number(table, at + 1, bits=13)] = table[at]
        at += 5 + _number(table, at + 3, bits=12)
    return tracks


def _number(table: bytes, at: int, bits: int = 16) -> int:
    return int.from_bytes(table[at : at + 2], "big") % 2**bits


@lru_cache(64)
def _is_intact(table: bytes) -> bool:
    """Whether its CRC holds, which also tells a table from picture data that happens to look like one."""
    remainder = 0xFFFFFFFF
    for byte in table:
        remainder ^= byte << 24
        for _ in range(8):
            remainder = remainder << 1 ^ 0x104C11DB7 * (remainder >> 31)
    return not remainder
