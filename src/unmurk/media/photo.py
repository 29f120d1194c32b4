"""Reading and writing photos, with their metadata."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

from unmurk.atomic import atomic_path
from unmurk.errors import UnmurkError
from unmurk.image import Image, from_float, to_float, upright

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".mpo", ".png", ".tif", ".tiff", ".webp", ".avif"})


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: Image
    """H x W x 3 as stored: uint8, uint16 or float32."""
    orientation: int = 1
    """The EXIF orientation, 1 to 8."""
    alpha: Image | None = None
    """H x W, of the pixels' dtype."""


def read_photo(path: Path) -> Photo:
    try:
        with PIL.Image.open(path) as image:
            return Photo(np.asarray(image.convert("RGB")), image.getexif().get(274, 1))
    except OSError as error:
        raise UnmurkError(f"cannot read {path}: {error.strerror or error}") from error


def read_rgb8(path: Path) -> Image:
    """The picture as shown: upright uint8 RGB."""
    photo = read_photo(path)
    return np.array(upright(photo.pixels, photo.orientation), order="C")


def write_photo(photo: Photo, destination: Path, *, quality: int | None = None, max_bytes: int | None = None) -> None:
    """Write atomically, in the format that the suffix of `destination` names."""
    pixels = photo.pixels if photo.pixels.dtype == np.uint8 else from_float(to_float(photo.pixels), np.uint8)
    exif = PIL.Image.Exif()
    exif[274] = photo.orientation
    with atomic_path(destination) as partial:
        PIL.Image.fromarray(pixels).save(partial, quality=quality or 95, exif=exif)
