"""AVIF."""

import struct
from dataclasses import replace

import imagecodecs
import numpy as np

from unmurk.errors import UnmurkError
from unmurk.media.formats.heif import colour_numbers, open_container, properties, stored_bits
from unmurk.media.formats.value import Data, Photo, Pieces, check_side

QUALITY = 90
# libavif refuses to read more than this.
_LONGEST_SIDE, _MOST_PIXELS = 32768, 16384**2


def decode(data: Data) -> Photo:
    _, fields = open_container(data)
    return Photo.of(imagecodecs.avif_decode(data), **fields)


def encode(photo: Photo, quality: int | None) -> Pieces:
    import cv2  # Pillow writes only 8 bits and rewrites EXIF; imagecodecs writes no metadata.

    check_side(photo, _LONGEST_SIDE, "AVIF")
    pixels = photo.pixels.size // 3
    if pixels > _MOST_PIXELS:
        raise UnmurkError(f"AVIF holds at most {_MOST_PIXELS // 10**6} megapixels; choose PNG or TIFF")
    photo = replace(photo, pixels=photo.pixels[..., ::-1], grey=photo.grey and photo.alpha is None)
    blocks = {cv2.IMAGE_METADATA_EXIF: photo.exif, cv2.IMAGE_METADATA_XMP: photo.xmp}
    blocks = {kind: block for kind, block in (blocks | {cv2.IMAGE_METADATA_ICCP: photo.profile()}).items() if block}
    options = {
        cv2.IMWRITE_AVIF_QUALITY: quality or QUALITY,
        cv2.IMWRITE_AVIF_ALPHA_QUALITY: 100,
        cv2.IMWRITE_AVIF_DEPTH: stored_bits(photo),
        cv2.IMWRITE_AVIF_SPEED: 6 if pixels < 1_000_000 else 8,
    }
    done, encoded = cv2.imencodeWithMetadata(
        ".avif",
        photo.samples(stored_bits(photo)),
        list(blocks),
        [np.frombuffer(block, np.uint8) for block in blocks.values()],
        [number for option in options.items() for number in option],
    )
    if not done:
        raise UnmurkError("the AVIF encoder refused it")
    content = bytearray(encoded)
    for name, at in properties(content):
        if name == b"colr" and content[at : at + 4] == b"nclx":  # OpenCV has no option for these.
            struct.pack_into(">HH", content, at + 4, *colour_numbers(photo))
    return [content]
