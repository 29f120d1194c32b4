"""BMP, which machine-vision cameras write. It holds no metadata."""

import io

import numpy as np
import PIL.Image
from PIL import BmpImagePlugin

from unmurk.image import upright
from unmurk.media.formats.value import Data, Photo, Pieces, check_bits


def decode(data: Data) -> Photo:
    picture = BmpImagePlugin.BmpImageFile(io.BytesIO(data))
    # Run lengths hold at most 255 pixels in two bytes.
    fewest = 16 / 255 if picture.info["compression"] in (1, 2) else 16 if picture.mode.startswith("RGB") else 1
    check_bits(*picture.size, len(data), fewest)
    return Photo.of(np.asarray(picture if picture.mode in ("L", "RGB", "RGBA") else picture.convert("RGB")))


def encode(photo: Photo, quality: int | None) -> Pieces:
    samples, content = upright(photo.samples(8), photo.orientation), io.BytesIO()
    PIL.Image.fromarray(samples[..., 0] if photo.grey else samples).save(content, "BMP")
    return [content.getbuffer()]
