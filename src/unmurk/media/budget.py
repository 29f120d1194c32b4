"""The best picture within a number of bytes."""

from collections.abc import Callable
from dataclasses import replace

from unmurk.errors import UnmurkError
from unmurk.filters import resample
from unmurk.image import size_within
from unmurk.media.formats.value import Photo, Pieces
from unmurk.media.metadata import exif, xmp

Encode = Callable[[Photo, int], Pieces]

# Below the first quality a smaller picture looks better than a coarser one; the second is what the smaller one aims at.
_QUALITIES = {"jpeg": (10, 40), "webp": (1, 35), "avif": (5, 35)}
_BEST_QUALITY = 95
_METADATA_SHARE = 4
_SMALLEST_SIDE = 16
_MOST_PIXELS_PER_BYTE = 1000


def encode_within(photo: Photo, encode: Encode, kind: str, max_bytes: int, best: int | None) -> tuple[bytes, list[str]]:
    """A file of at most `max_bytes`, of quality at most `best`, and notes on what had to give."""
    photo, notes = _lightened(replace(photo, chroma="420"), max_bytes // _METADATA_SHARE)
    best = best or _BEST_QUALITY
    lowest, aim = (min(quality, best) for quality in _QUALITIES[kind])
    height, width = photo.pixels.shape[:2]
    side, reduced = max(height, width), photo
    if height * width > _MOST_PIXELS_PER_BYTE * max_bytes:  # Hopeless at full size, and slow to find that out.
        side = max(_SMALLEST_SIDE, int(side * (_MOST_PIXELS_PER_BYTE * max_bytes / (height * width)) ** 0.5))
        reduced, lowest = _reduced(photo, side), aim
    while len(content := b"".join(encode(reduced, lowest))) > max_bytes:
        if side <= _SMALLEST_SIDE and lowest == 1:
            raise UnmurkError(f"its smallest {kind.upper()} takes {len(content)} bytes, more than {max_bytes}")
        lowest = aim if side > _SMALLEST_SIDE else 1
        side = max(_SMALLEST_SIDE, int(side * min(0.9, (max_bytes / len(content)) ** 0.5)))
        reduced = _reduced(photo, side)
    while lowest < best:
        quality = (lowest + best + 1) // 2
        if len(trial := b"".join(encode(reduced, quality))) <= max_bytes:
            lowest, content = quality, trial
        else:
            best = quality - 1
    if reduced.pixels.shape != photo.pixels.shape:
        notes.append(f"reduced to {reduced.pixels.shape[1]} x {reduced.pixels.shape[0]} to fit {max_bytes} bytes")
    return content, notes


def _lightened(photo: Photo, room: int) -> tuple[Photo, list[str]]:
    """With as much metadata as `room` holds: the profile first, then time and place, unmurk's history, and the rest."""
    comments = sum(len(content) for _, content in photo.native)
    if len(photo.icc) + len(photo.exif) + len(photo.xmp) + len(photo.iptc) + comments <= room:
        return photo, []
    icc = photo.icc if len(photo.icc) <= room else b""
    history, room = xmp.own_history(photo.xmp), room - len(icc)
    block = exif.within(photo.exif, room - len(history)) or exif.within(photo.exif, room)
    packet = next((each for each in (photo.xmp, history) if len(block) + len(each) <= room), b"")
    block = exif.with_orientation(block, photo.orientation)
    lighter = replace(photo, icc=icc, exif=block, xmp=packet, iptc=b"", native=())
    return lighter, ["some metadata is left out, to leave the bytes to the picture"]


def _reduced(photo: Photo, side: int) -> Photo:
    size = size_within(photo.pixels.shape[0], photo.pixels.shape[1], side)
    alpha = None if photo.alpha is None else resample(photo.alpha[..., None], *size)[..., 0]
    return replace(photo, pixels=resample(photo.pixels, *size), alpha=alpha, exif=exif.without_size(photo.exif))
