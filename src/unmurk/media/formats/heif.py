"""The container that HEIC and AVIF share. Its own turns and mirrors say which way is up, whatever EXIF says."""

import struct
from typing import Any

import numpy as np
import pillow_heif

from unmurk.errors import UnmurkError
from unmurk.image import upright
from unmurk.media.boxes import boxes
from unmurk.media.formats.value import Data, Photo, check_size
from unmurk.media.metadata import exif, xmp

_UNSPECIFIED, _SRGB = 2, (1, 13)


def _children(data: Data, start: int, end: int) -> dict[bytes, tuple[int, int]]:
    return {box.name: (box.body, box.end) for box in boxes(data, start, end)}


def properties(data: Data) -> list[tuple[bytes, int]]:
    """The name and offset of each property of the primary picture, in the order in which they apply."""
    start, end = _children(data, 0, len(data))[b"meta"]
    meta = _children(data, start + 4, end)
    primary = int.from_bytes(data[meta[b"pitm"][0] + 4 : meta[b"pitm"][1]])
    within = _children(data, *meta[b"iprp"])
    every = [(box.name, box.body) for box in boxes(data, *within[b"ipco"])]
    at, end = within[b"ipma"]
    item_size, index_size = 4 if data[at] else 2, 2 if data[at + 3] & 1 else 1
    at += 8
    while at < end:
        first = at + item_size + 1
        item, at = int.from_bytes(data[at : first - 1]), first + index_size * data[first - 1]
        if item == primary:
            numbers = (int.from_bytes(data[each : each + index_size]) for each in range(first, at, index_size))
            return [every[index - 1] for number in numbers if (index := number % 2 ** (8 * index_size - 1))]
    return []


def _orientation(data: Data) -> int:
    stored = shown = np.arange(6).reshape(2, 3)
    for name, at in properties(data):
        if name == b"irot":
            shown = np.rot90(shown, data[at] & 3)
        elif name == b"imir":
            shown = np.flip(shown, data[at] & 1)
    return next(turn for turn in range(1, 9) if np.array_equal(upright(stored, turn), shown))


def open_container(data: Data) -> tuple[pillow_heif.HeifFile, dict[str, Any]]:
    """The file, not yet decoded, and the fields of its `Photo`."""
    if any(box.name in (b"meta", b"mdat") and box.end > len(data) for box in boxes(data)):
        raise UnmurkError("it is cut short")
    if data[8:12] in (b"avis", b"hevc", b"msf1"):
        raise UnmurkError("it is an animation, not a photo")
    for name, at in properties(data):
        if name == b"ispe":
            check_size(*struct.unpack_from(">II", data, at + 4))
    file = pillow_heif.open_heif(bytes(data), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    info, orientation = file.info, _orientation(data)
    colours = (at + 4 for name, at in properties(data) if name == b"colr" and data[at : at + 4] == b"nclx")
    cicp = next((struct.unpack_from(">HH", data, at) for at in colours), _SRGB)
    return file, {
        "bits": info["bit_depth"],
        "orientation": orientation,
        "exif": exif.clean(info["exif"] or b""),
        "xmp": xmp.with_orientation(xmp.clean(info.get("xmp", b"")), orientation),
        "icc": info.get("icc_profile", b""),
        "cicp": None if cicp == _SRGB or _UNSPECIFIED in cicp else cicp,
        "chroma": str(info.get("chroma", 444)),
        "notes": (f"only the main one of its {len(file)} pictures is kept",) if len(file) > 1 else (),
    }


def stored_bits(photo: Photo) -> int:
    """Deep photos get 10 bits, which every decoder of deep files reads, unless they came with 12."""
    return photo.bits if photo.bits in (8, 12) else 10


def colour_numbers(photo: Photo) -> tuple[int, int]:
    return photo.cicp or ((_UNSPECIFIED, _UNSPECIFIED) if photo.profile() else _SRGB)
