"""The boxes in which an MP4 or MOV describes itself: reading the source's, and amending the result's.

FFmpeg drops the boxes that it does not know, and moves GPS to where photo libraries do not look.
A box is handled here as its name and its body.
"""

import mmap
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from unmurk.media.boxes import Box, boxes
from unmurk.media.video.opening import mapped

Child: TypeAlias = tuple[bytes, bytes]
Edit: TypeAlias = Callable[[bytes], bytes]

DESCRIPTIONS = (b"mdia", b"minf", b"stbl", b"stsd")
"""The way from a track to the list that says how its samples are coded."""
_XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_INSTA360 = b"8db42d694ccc418790edff439fe026bf"
_NO_LANGUAGE = 0x55C4
_MAX_BOX_BYTES = 256 * 2**20


def packed(children: Iterable[Child]) -> bytes:
    return b"".join(struct.pack(">I4s", len(body) + 8, name) + body for name, body in children)


def children(body: bytes, skip: int = 0) -> list[Child]:
    """The whole boxes in a body, after `skip` bytes of its own fields."""
    return _loaded(body, boxes(body, skip))


def child(body: bytes, *path: bytes) -> bytes:
    """The body at the end of a path of names; empty if there is none."""
    for name in path:
        body = next((inner for found, inner in children(body) if found == name), b"")
    return body


def changed(body: bytes, path: Sequence[bytes], edit: Edit) -> bytes:
    """`body`, after an edit of the box at the end of a path."""
    if not path:
        return edit(body)
    return packed(
        (name, changed(inner, path[1:], edit) if name == path[0] else inner) for name, inner in children(body)
    )


def with_children(body: bytes, new: Iterable[Child], skip: int = 0) -> bytes:
    """`body`, with boxes that take the place of any of the same name, or else come last."""
    new = list(new)
    replaced = {name for name, _ in new}
    return body[:skip] + packed([*(old for old in children(body, skip) if old[0] not in replaced), *new])


def entry_of(track: bytes) -> Child:
    """A track's first sample description, whose name is its codec's."""
    return next(iter(children(child(track, *DESCRIPTIONS), 8)), (b"", b""))


def with_entry(track: bytes, entry: Child) -> bytes:
    return changed(track, DESCRIPTIONS, lambda _: struct.pack(">4xI", 1) + packed([entry]))


def track_boxes(source: Path) -> dict[int, bytes]:
    """The body of each track's box, by the track's number."""
    with mapped(source) as data:
        return {_number_of(track): track for _, track in _in_movie(data, (b"trak",))}


def amend(result: Path, edits: Mapping[int, Edit], source: Path | None, maker: str = "") -> None:
    """Edit a result's tracks, by number, and give it all that the camera wrote about `source`, byte for byte.

    `maker` becomes its "encoded by". The result's `moov` box must be its last, so that growing it moves no sample.
    """
    inner, outer = _camera_boxes(source) if source else ([], [])
    with mapped(result) as data:
        *_, last = boxes(data)
        own = children(data[last.body : last.end])
    for index, (name, body) in enumerate(own):
        if name == b"trak" and (edit := edits.get(_number_of(body))):
            own[index] = name, edit(body)
    movie = with_children(packed(own), inner)
    if maker:
        movie = with_children(movie, [(b"udta", _with_maker(child(movie, b"udta"), maker))])
    with result.open("r+b") as file:
        file.seek(last.start)
        file.write(packed([(b"moov", movie), *outer]))
        file.truncate()


def _with_maker(user_data: bytes, maker: str) -> bytes:
    text = maker.encode()[-0xFFFF:]
    end = max((box.end for box in boxes(user_data) if box.end <= len(user_data)), default=0)
    entry = b"\xa9enc", struct.pack(">HH", len(text), _NO_LANGUAGE) + text
    return with_children(user_data[:end], [entry]) + user_data[end:]


def _camera_boxes(source: Path) -> tuple[list[Child], list[Child]]:
    """User data and Apple's keys; and, from outside `moov`, XMP, Sony's notes and Insta360's gyro and lens data."""
    with mapped(source) as data:
        found = _loaded(data, (box for box in boxes(data) if box.name in (b"uuid", b"meta")))
        outer = [(name, body) for name, body in found if body.startswith(_XMP) or body[20:24] == b"nrtm"]
        if data[-32:] == _INSTA360:  # It is read backwards from the end of the file, so it must come last.
            size = int.from_bytes(data[-40:-36], "little")
            outer += [(b"inst", data[-size:])] if 0 < size <= min(len(data), _MAX_BOX_BYTES) else []
        return _in_movie(data, (b"udta", b"meta")), outer


def _in_movie(data: mmap.mmap, names: Sequence[bytes]) -> list[Child]:
    within = (inner for box in boxes(data) if box.name == b"moov" for inner in boxes(data, box.body, box.end))
    return _loaded(data, (box for box in within if box.name in names))


def _loaded(data: bytes | mmap.mmap, found: Iterable[Box]) -> list[Child]:
    whole = (box for box in found if box.end <= min(len(data), box.start + _MAX_BOX_BYTES))
    return [(box.name, data[box.body : box.end]) for box in whole]


def _number_of(track: bytes) -> int:
    header = child(track, b"tkhd")
    return int.from_bytes(header[20:24] if header.startswith(b"\1") else header[12:16], "big")
