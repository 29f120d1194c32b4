"""Clearing an MP4 file in place. No sample moves, so it plays as before, whatever its codec and timing."""

import struct
from collections.abc import Iterator

from unmurk.media.boxes import Box, boxes

# The boxes that playing needs, by the box that holds them. Those that are no key here are kept whole.
_NEEDED = {
    b"": (b"ftyp", b"moov", b"mdat"),
    b"moov": (b"mvhd", b"trak"),
    b"trak": (b"tkhd", b"edts", b"mdia"),
    b"mdia": (b"mdhd", b"hdlr", b"minf"),
}


def without_location(content: bytes) -> bytes | None:
    """Only its pictures and sound: tags and other tracks become free space. None if it cannot be taken apart."""
    cleared = bytearray(len(content))
    try:
        _copy_needed(content, cleared, Box(b"", 0, 0, len(content)))
    except (ValueError, struct.error):
        return None
    return bytes(cleared)


def _copy_needed(content: bytes, cleared: bytearray, parent: Box) -> None:
    for box in boxes(content, parent.body, parent.end):
        if box.end > parent.end or box.name == b"moof":
            raise ValueError("cut short, or in fragments")
        cleared[box.start : box.body] = content[box.start : box.body]
        if box.name not in _NEEDED[parent.name] or (box.name == b"trak" and not _plays(content, box)):
            cleared[box.start + 4 : box.start + 8] = b"free"
        elif box.name in _NEEDED:
            _copy_needed(content, cleared, box)
        elif box.name != b"mdat":
            for start, end in [(box.body, box.end), *(_chunks(content, box) if box.name == b"minf" else ())]:
                cleared[start:end] = content[start:end]


def _within(content: bytes, parent: Box, *names: bytes) -> Box:
    (found,) = (box for box in boxes(content, parent.body, parent.end) if box.name in names)
    return found


def _plays(content: bytes, track: Box) -> bool:
    handler = _within(content, _within(content, track, b"mdia"), b"hdlr")
    return content[handler.body + 8 : handler.body + 12] in (b"vide", b"soun")


def _chunks(content: bytes, media: Box) -> Iterator[tuple[int, int]]:
    """Where each run of a track's samples starts and ends."""
    tables = _within(content, media, b"stbl")

    def numbers(box: Box, code: str, skipped: int) -> list[int]:
        return [number for (number,) in struct.iter_unpack(code, content[box.body + skipped : box.end])]

    offsets = _within(content, tables, b"stco", b"co64")
    every_size, _, *sizes = numbers(_within(content, tables, b"stsz"), ">I", 4)
    if every_size == 1:
        raise ValueError("QuickTime's old way of counting sound")
    runs = numbers(_within(content, tables, b"stsc"), ">I", 8)
    counts, count, first, total = dict(zip(runs[::3], runs[1::3], strict=True)), 0, 0, 0
    for number, start in enumerate(numbers(offsets, ">Q" if offsets.name == b"co64" else ">I", 8), 1):
        count = counts.get(number, count)
        size = count * every_size or sum(sizes[first : first + count])
        first, total = first + count, total + size
        if total > len(content):
            raise ValueError("more samples than the file holds")
        yield start, start + size
