"""The part of a picture that one training example uses.

A correction acts on each pixel alone, so the loss needs no whole picture: an example is the square copy that the
network reads, and a scatter of small windows. They are enough for SSIM, at a hundredth of the cost.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from typing_extensions import Self

from unmurk.image import Floats, Image, to_float
from unmurk.render.shrink import shrink

WINDOW, WINDOWS = 5, 128
_ON_RED = 8
_DOWN, _ACROSS = np.divmod(np.arange(WINDOW**2), WINDOW)


@dataclass(frozen=True)
class View:
    """A crop, perhaps mirrored, and the windows within it. All are shares of the picture, so it fits any size."""

    start: Image
    extent: Image
    mirrored: bool
    corners: Image

    @classmethod
    def random(cls, rng: np.random.Generator, *, close: float = 0.1) -> Self:
        """Mostly near-whole pictures, whose statistics chose their references; `close` is the share of close crops."""
        extent = rng.uniform(0.3 if rng.random() < close else 0.75, 1, 2)
        return cls(rng.random(2) * (1 - extent), extent, rng.random() < 0.5, rng.random((2, WINDOWS, 1)))

    def seeking_red(self, square: Floats) -> Self:
        """With a few windows moved to the reddest places in its `square`, which chance would often miss."""
        red, green, _ = square[2::4, 2::4].transpose(2, 0, 1)
        reddest = np.argpartition((green + 0.05) / (red + 0.05), 4 * _ON_RED, axis=None)[: 4 * _ON_RED : 4]
        corners = self.corners.copy()
        corners[:, :_ON_RED, 0] = (np.array(np.unravel_index(reddest, red.shape)) + 0.5) / len(red)
        return replace(self, corners=corners)

    def cropped(self, picture: Image) -> Image:
        top, left = (self.start * picture.shape[:2]).astype(int)
        height, width = (self.extent * picture.shape[:2]).astype(int)
        crop = picture[top : top + height, left : left + width]
        return cv2.flip(crop, 1) if self.mirrored else crop

    def square(self, picture: Image, side: int) -> Floats:
        return shrink(self.cropped(picture), side, side, threads=1)

    def windows(self, crop: Image) -> Floats:
        """`WINDOWS` x `WINDOW`**2 x 3 pixels, or without the last axis for a mask."""
        return to_float(crop[self._indices(crop)])

    def positions(self, crop: Image) -> Floats:
        """Of the windows' pixels, as x and y from -1 to 1 across the crop."""
        y, x = ((at + 0.5) * 2 / side - 1 for at, side in zip(self._indices(crop), crop.shape, strict=False))
        return np.stack([x, y], 2, dtype=np.float32)

    def _indices(self, crop: Image) -> tuple[Image, Image]:
        top, left = (self.corners * np.subtract(crop.shape[:2], WINDOW - 1)[:, None, None]).astype(np.intp)
        return top + _DOWN, left + _ACROSS
