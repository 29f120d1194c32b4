"""WebP."""

import io
from dataclasses import replace

import numpy as np
import PIL.Image
from PIL import WebPImagePlugin

from unmurk.errors import UnmurkError
from unmurk.media.formats.value import Data, Photo, Pieces, check_side
from unmurk.media.metadata import exif, xmp

QUALITY = 95
_LONGEST_SIDE = 16383


def decode(data: Data) -> Photo:
    if int.from_bytes(data[4:8], "little") + 8 > len(data):
        raise UnmurkError("it is cut short")
    if data[12:16] == b"VP8X" and data[20] & 2:
        raise UnmurkError("it is an animation, not a photo")
    # The plugin's own class skips Pillow's pixel limit, which is lower than a WebP's own.
    picture = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    block = exif.clean(picture.info.get("exif", b""))
    return Photo.of(
        np.asarray(picture),
        orientation=exif.orientation(block),
        exif=block,
        xmp=xmp.clean(picture.info.get("xmp", b"")),
        icc=picture.info.get("icc_profile", b""),
        **({"lossless": True} if _is_lossless(data) else {"chroma": "420"}),
    )


def _is_lossless(data: Data) -> bool:
    at = 12
    while at < len(data) and data[at : at + 4] not in (b"VP8 ", b"VP8L"):
        at += 8 + (int.from_bytes(data[at + 4 : at + 8], "little") + 1) // 2 * 2
    return data[at : at + 4] == b"VP8L"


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
