"""A clip's dates, place, timecode and camera details."""

import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import BinaryIO

# These describe the old file's encoding, and would be wrong on the new one.
_STALE = re.compile(r"(major_brand|minor_version|compatible_brands|encoder|duration|bps|number_of_|_statistics_)", re.I)
# Free text and makers' own tags can hold a position under any name, so stripping keeps only what is known to be safe.
_PLACELESS = re.compile(
    r"(.*\.)?(creation_time|creationdate|date|timecode|language|handler_name|title|artist|author|copyright"
    r"|make|manufacturer|model|software|firmware|version|capture\.fps)(-\w+)?",
    re.I,
)
_XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_AVCHD = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_MAX_BOX_BYTES = 64 * 2**20


def kept_tags(tags: Mapping[str, str], strip_location: bool) -> dict[str, str]:
    """The tags of a file or a track that belong on the result."""
    return {
        name: value
        for name, value in tags.items()
        if not _STALE.match(name) and (not strip_location or _PLACELESS.fullmatch(name))
    }


def camcorder_date(message: bytes) -> str | None:
    """The recording time that an AVCHD camcorder writes into its pictures, as MTS has no place for one."""
    if not message.startswith(_AVCHD):
        return None
    entries = {message[at]: message[at + 1 : at + 5] for at in range(len(_AVCHD) + 1, len(message) - 4, 5)}
    with suppress(KeyError, ValueError):
        zone = entries[0x18][0]
        offset = timedelta(minutes=30 * (zone & 0x1F) * (-1 if zone & 0x20 else 1))
        local = datetime.strptime((entries[0x18][1:] + entries[0x19]).hex(), "%Y%m%d%H%M%S")
        return local.replace(tzinfo=timezone(offset)).isoformat()
    return None


def copy_camera_boxes(source: Path, result: Path) -> None:
    """Give an MP4 or MOV the source's user data, Apple keys and XMP, byte for byte.

    FFmpeg drops the boxes that it does not know, and moves GPS to where photo libraries do not look.
    The result's `moov` box must be its last, so that growing it moves no sample.
    """
    with source.open("rb") as old:
        inner, outer = [], []
        for kind, start, body, end in _boxes(old, 0, source.stat().st_size):
            if kind == b"moov":
                inner = _read(old, [box for box in _boxes(old, body, end) if box[0] in (b"udta", b"meta")])
            elif kind == b"uuid" and old.read(len(_XMP)) == _XMP:
                outer = _read(old, [(kind, start, body, end)])
    with result.open("r+b") as new:
        *_, (_, start, body, end) = _boxes(new, 0, result.stat().st_size)
        replaced = {box[4:8] for box in inner}
        own = _read(new, [box for box in _boxes(new, body, end) if box[0] not in replaced], end)
        movie = b"".join(own + inner)
        new.seek(start)
        new.write(struct.pack(">I4s", len(movie) + 8, b"moov") + movie + b"".join(outer))
        new.truncate()


_Box = tuple[bytes, int, int, int]


def _boxes(file: BinaryIO, start: int, stop: int) -> Iterator[_Box]:
    """Each whole box's kind, and where it starts, its body starts and it ends. The file is left at the body."""
    while start + 8 <= stop:
        file.seek(start)
        size, kind = struct.unpack(">I4s", file.read(8))
        if size == 1:
            size = int.from_bytes(file.read(8))
        if size < 8 or start + size > stop:
            return
        yield kind, start, file.tell(), start + size
        start += size


def _read(file: BinaryIO, boxes: list[_Box], most: int = _MAX_BOX_BYTES) -> list[bytes]:
    contents = []
    for _, start, _, end in boxes:
        if end - start <= most:
            file.seek(start)
            contents.append(file.read(end - start))
    return contents
