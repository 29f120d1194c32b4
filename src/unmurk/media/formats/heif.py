"""The container that HEIC and AVIF share. Its own turns and mirrors say which way is up, whatever EXIF says."""

import re
import struct
from typing import Any

import numpy as np
import pillow_heif

from unmurk.errors import UnmurkError
from unmurk.image import upright
from unmurk.media.boxes import boxes
from unmurk.media.formats import motion
from unmurk.media.formats.heif_items import Item, Property, read_items
from unmurk.media.formats.value import GAIN_MAP, GAIN_MAP_NOTE, ZEROS_IN_PICTURE, Data, Photo, check_size
from unmurk.media.metadata import exif, xmp
from unmurk.media.metadata.profiles import SRGB, SRGB_TRANSFER, UNSPECIFIED

_GAP = bytes(64)


def _orientation(properties: list[Property]) -> int:
    stored = shown = np.arange(6).reshape(2, 3)
    for name, content, _ in properties:
        if name == b"irot":
            shown = np.rot90(shown, content[0] & 3)
        elif name == b"imir":
            shown = np.flip(shown, content[0] & 1)
    return next(turn for turn in range(1, 9) if np.array_equal(upright(stored, turn), shown))


def turning(orientation: int) -> list[Property]:
    """The properties that show a picture as this EXIF orientation does."""
    turns = [[], *([Property(b"irot", bytes([quarters]), True)] for quarters in (1, 2, 3))]
    mirrors = [[], *([Property(b"imir", bytes([axis]), True)] for axis in (0, 1))]
    ways = (turn + mirror for turn in turns for mirror in mirrors)
    return next(way for way in ways if _orientation(way) == orientation)


def _check_whole(data: Data, item: Item) -> None:
    """Decoders read zeros as picture. But HEVC never holds three in a row, and AV1 never ends in one."""
    for start, end in item.extents:
        if end > len(data):
            raise UnmurkError("it is cut short")
        if item.kind == b"hvc1" and data.find(_GAP, start, end) >= 0:
            raise UnmurkError(ZEROS_IN_PICTURE)
    if item.kind in (b"hvc1", b"av01") and item.extents:
        start, end = item.extents[-1]
        if end > start and not data[max(start, end - len(_GAP) // 4) : end].strip(b"\0"):
            raise UnmurkError(ZEROS_IN_PICTURE)


def _named_colours(items: list[Item]) -> tuple[int, int] | None:
    """The first of these items' primaries and transfer function, unless they say no more than sRGB."""
    named = (content for item in items for content in item.contents(b"colr") if content[:4] == b"nclx")
    primaries, transfer = next((struct.unpack_from(">HH", content, 4) for content in named), (SRGB, SRGB_TRANSFER))
    usual = primaries in (SRGB, UNSPECIFIED) and transfer in (SRGB_TRANSFER, UNSPECIFIED)
    return None if usual else (primaries, transfer)


def _is_gain_map(item: Item) -> bool:
    return item.kind == b"tmap" or any(re.search(GAIN_MAP, content) for content in item.contents(b"auxC"))


def open_container(data: Data) -> tuple[pillow_heif.HeifFile, dict[str, Any]]:
    """The file, not yet decoded, and the fields of its `Photo`."""
    if any(box.name in (b"meta", b"mdat") and box.end > len(data) for box in boxes(data)):
        raise UnmurkError("it is cut short")
    if data[8:12] in (b"avis", b"hevc", b"msf1"):
        raise UnmurkError("it is an animation, not a photo")
    primary, items = read_items(data)
    picture = items[primary]
    tiles = [items[number] for number in dict.fromkeys(picture.references.get(b"dimg", []))]
    for size in picture.contents(b"ispe"):
        check_size(*struct.unpack_from(">II", size, 4))
    for item in items.values():
        _check_whole(data, item)
    file = pillow_heif.open_heif(bytes(data), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    info, orientation = file.info, _orientation(picture.properties)
    packet = info.get("xmp") or b""
    clip, notes = motion.find(data, 16, packet)
    notes += [f"only the main one of its {len(file)} pictures is kept"] if len(file) > 1 else []
    notes += [GAIN_MAP_NOTE] if any(map(_is_gain_map, items.values())) else []
    return file, {
        "bits": info["bit_depth"],
        "orientation": orientation,
        "exif": exif.clean(info["exif"] or b""),
        "xmp": xmp.with_orientation(xmp.clean(packet), orientation),
        "icc": info.get("icc_profile", b""),
        "cicp": _named_colours([picture, *tiles]),
        "chroma": str(info.get("chroma", 444)),
        "motion": clip,
        "notes": tuple(notes),
    }


def stored_bits(photo: Photo) -> int:
    """Deep photos get 10 bits, which every decoder of deep files reads, unless they came with 12."""
    return photo.bits if photo.bits in (8, 12) else 10


def colour_numbers(photo: Photo) -> tuple[int, int]:
    return photo.cicp or ((UNSPECIFIED, UNSPECIFIED) if photo.profile() else (SRGB, SRGB_TRANSFER))
