"""A clip's dates, place, timecode and camera details."""

import mmap
import re
import struct
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from unmurk.media.boxes import Box, boxes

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
    with _mapped(source) as old:
        top = list(boxes(old))
        within = (inner for box in top if box.name == b"moov" for inner in boxes(old, box.body, box.end))
        inner = _contents(old, (box for box in within if box.name in (b"udta", b"meta")))
        outer = _contents(old, (box for box in top if box.name == b"uuid" and old[box.body : box.body + 16] == _XMP))
    with _mapped(result) as new:
        *_, last = boxes(new)
        replaced = {content[4:8] for content in inner}
        own = [new[box.start : box.end] for box in boxes(new, last.body, last.end) if box.name not in replaced]
    movie = b"".join(own + inner)
    with result.open("r+b") as file:
        file.seek(last.start)
        file.write(struct.pack(">I4s", len(movie) + 8, b"moov") + movie + b"".join(outer))
        file.truncate()


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _contents(data: mmap.mmap, found: Iterable[Box]) -> list[bytes]:
    return [data[box.start : box.end] for box in found if box.end <= min(len(data), box.start + _MAX_BOX_BYTES)]
