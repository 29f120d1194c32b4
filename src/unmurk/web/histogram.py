"""How a preview's levels are spread, and where it has lost detail to white or to black."""

from dataclasses import replace
from typing import Any

import numpy as np

from unmurk.image import Image, Mask, from_float, to_float
from unmurk.media.photo import Photo
from unmurk.pipeline.light import as_ordinary, storable
from unmurk.scene.value import Scene

_BINS, _SAMPLED_SIDE = 64, 200
_WHITE, _BLACK = 254, 1
_BLOWN_MARK, _CRUSHED_MARK = (255, 40, 40), (40, 110, 255)


def histogram(photo: Photo, scene: Scene) -> dict[str, Any]:
    """Counts for red, green and blue, and the shares that are blown and crushed. Borders are left out."""
    stride = -(-max(photo.pixels.shape[:2]) // _SAMPLED_SIDE)
    sample = _levels(replace(photo, pixels=np.ascontiguousarray(photo.pixels[::stride, ::stride])))
    sample = sample[scene.resized(*sample.shape[:2]).mask()]
    counts = [np.bincount(channel // (256 // _BINS), minlength=_BINS).tolist() for channel in sample.T]
    blown, crushed = (float(lost.sum() / max(1, lost.size)) for lost in _clipped(sample))
    return {"counts": counts, "blown": blown, "crushed": crushed}


def with_clipping_marked(photo: Photo, scene: Scene) -> Photo:
    """As SDR, red where it is blown and blue where it is crushed."""
    levels = _levels(photo).copy()
    inside = scene.resized(*levels.shape[:2]).mask()
    for lost, mark in zip(_clipped(levels), (_BLOWN_MARK, _CRUSHED_MARK), strict=True):
        levels[lost & inside] = mark
    return replace(storable(photo, "jpeg"), pixels=levels, gamma=None, grey=False, icc=b"" if photo.grey else photo.icc)


def _levels(photo: Photo) -> Image:
    pixels = as_ordinary(photo)
    return pixels if pixels.dtype == np.uint8 else from_float(to_float(pixels), np.uint8)


def _clipped(levels: Image) -> tuple[Mask, Mask]:
    """By the brightest channel, since water often leaves no red in a picture that has all its detail."""
    brightest = np.maximum(np.maximum(levels[..., 0], levels[..., 1]), levels[..., 2])
    return brightest >= _WHITE, brightest <= _BLACK
