"""WebP."""

import io
import struct
from dataclasses import replace

import imagecodecs
import PIL.Image

from unmurk.errors import UnmurkError
from unmurk.media.formats.value import ZEROS_IN_PICTURE, Data, Photo, Pieces, check_side
from unmurk.media.metadata import exif, xmp

QUALITY = 95
_LONGEST_SIDE = 16383


def decode(data: Data) -> Photo:
    if int.from_bytes(data[4:8], "little") + 8 > len(data):
        raise UnmurkError("it is cut short")
    if data[12:16] == b"VP8X" and data[20] & 2:
        raise UnmurkError("it is an animation, not a photo")
    chunks = _chunks(data)
    coding = b"VP8L" if b"VP8L" in chunks else b"VP8 "
    if coding not in chunks or (bytes(32) in chunks[coding] and _has_bytes_to_spare(coding, chunks[coding])):
        raise UnmurkError(ZEROS_IN_PICTURE)
    block = exif.clean(chunks.get(b"EXIF", b""))
    return Photo.of(
        imagecodecs.webp_decode(data),
        orientation=exif.orientation(block),
        exif=block,
        xmp=xmp.clean(chunks.get(b"XMP ", b"")),
        icc=chunks.get(b"ICCP", b""),
        **({"lossless": True} if coding == b"VP8L" else {"chroma": "420"}),
    )


def _chunks(data: Data) -> dict[bytes, bytes]:
    at, found = 12, dict[bytes, bytes]()
    while (name := bytes(data[at : at + 4])).strip(b"\0"):
        end = at + 8 + int.from_bytes(data[at + 4 : at + 8], "little")
        found.setdefault(name, bytes(data[at + 8 : end]))
        at = end + end % 2
    return found


def _has_bytes_to_spare(coding: bytes, stream: bytes) -> bool:
    """A flat picture can be coded as zeros too, but then it needs all of them."""
    shorter = stream[: len(stream) // 2 * 2 - 16]
    header = struct.pack("<4sI4s4sI", b"RIFF", len(shorter) + 12, b"WEBP", coding, len(shorter))
    try:
        imagecodecs.webp_decode(header + shorter)
    except imagecodecs.WebpError:
        return False
    return True


def encode(photo: Photo, quality: int | None) -> Pieces:
    check_side(photo, _LONGEST_SIDE, "WebP")
    photo, content = replace(photo, grey=False), io.BytesIO()
    lossless = quality == 100 or (quality is None and photo.lossless)
    PIL.Image.fromarray(photo.samples(8)).save(
        content,
        "WEBP",
        lossless=lossless,
        quality=25 if lossless else quality or QUALITY,  # Lossless reads it as effort.
        exact=True,
        exif=photo.exif,
        xmp=photo.xmp,
        icc_profile=photo.profile(),
    )
    return [content.getbuffer()]
