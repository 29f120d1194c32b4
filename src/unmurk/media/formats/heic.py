"""HEIC."""

import io
from dataclasses import replace

import numpy as np
import pillow_heif

from unmurk.image import as_stored
from unmurk.media.formats.heif import colour_numbers, open_container, stored_bits
from unmurk.media.formats.value import Data, Photo, Pieces, bands
from unmurk.media.metadata import exif, xmp

QUALITY = 75
_PRESET = "ultrafast"  # veryfast takes three times as long, for files up to a fifth smaller.
# Past HEVC's highest level a picture must be a grid of tiles.
_MOST_PIXELS, _LONGEST_SIDE, _TILE = 35_000_000, 16384, 1024
_BT601 = 6


def decode(data: Data) -> Photo:
    file, fields = open_container(data)
    samples = np.array(as_stored(np.asarray(file), fields["orientation"]), order="C")  # The decoder turns them.
    if file.premultiplied_alpha:
        white = 2 ** fields["bits"] - 1
        for rows in bands(samples):
            straight = samples[rows, :, :-1] * (white / np.maximum(samples[rows, :, -1:], 1))
            samples[rows, :, :-1] = np.minimum(straight + 0.5, white)
    return Photo.of(samples, **fields)


def encode(photo: Photo, quality: int | None, threads: int | None = None) -> Pieces:
    photo = replace(photo, grey=photo.grey and photo.alpha is None)
    bits, (height, width), content = stored_bits(photo), photo.pixels.shape[:2], io.BytesIO()
    mode = ("L" if bits == 8 else "I") if photo.grey else "RGB" if photo.alpha is None else "RGBA"
    primaries, transfer = colour_numbers(photo)
    pillow_heif.encode(
        mode if bits == 8 else f"{mode};{bits}",
        (width, height),
        photo.samples(bits).tobytes(),
        content,
        quality=quality or QUALITY,
        enc_params={"preset": _PRESET} | ({"x265:pools": str(threads), "x265:frame-threads": "1"} if threads else {}),
        tile_size=_TILE if height * width > _MOST_PIXELS or max(height, width) > _LONGEST_SIDE else 0,
        bit_depth=bits,
        # The encoder takes the container's turn from EXIF, or failing that from XMP.
        exif=exif.PREFIX + photo.exif if photo.exif else None,
        xmp=xmp.with_orientation(photo.xmp, photo.orientation) or None,
        icc_profile=photo.profile() or None,
        color_primaries=primaries,
        transfer_characteristics=transfer,
        matrix_coefficients=_BT601,
        full_range_flag=1,
    )
    return [content.getbuffer()]
