"""What a method is shown: the scene alone, at any size."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from typing_extensions import Self

from unmurk.image import Floats, Image, size_within, upright
from unmurk.planes import Planes
from unmurk.render import yuv
from unmurk.render.shrink import THUMBNAIL_SIDE, shrink
from unmurk.scene.distance import Distance
from unmurk.scene.value import Scene


@dataclass(frozen=True, eq=False)
class View:
    """Copies of a picture's scene. Whatever else lies in its box is painted over with the scene's mirror image."""

    scene: Scene
    orientation: int
    pixels: Image | Planes
    """The whole picture, as stored."""
    _reduce: Callable[[Scene, int, int], Floats]
    still: Image | None = None
    """The stored pixels of a picture that stands alone, which a method may therefore redraw."""
    distance: Distance | None = None
    _copies: dict[tuple[int, int], Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of_image(cls, image: Image, scene: Scene, orientation: int = 1, threads: int | None = None) -> Self:
        return cls(scene, orientation, image, partial(_reduced_image, image, threads), image)

    @classmethod
    def of_planes(cls, planes: Planes, scene: Scene, orientation: int = 1) -> Self:
        return cls(scene, orientation, planes, partial(_reduced_planes, planes))

    def reduced(self, height: int, width: int) -> Floats:
        """The box as it is stored, as SDR RGB in 0..1."""
        if (height, width) not in self._copies:
            self._copies[height, width] = self._reduce(self.scene, height, width)
        return self._copies[height, width]

    @property
    def thumbnail(self) -> Floats:
        return self.reduced(THUMBNAIL_SIDE, THUMBNAIL_SIDE)

    def square(self, side: int) -> Floats:
        """Upright, and squeezed into a square."""
        return upright(self.reduced(side, side), self.orientation)

    def picture(self, long_side: int) -> Image:
        """Upright and in proportion: a still's own pixels if they will do, or else a copy within `long_side`."""
        if self.still is not None and self.scene.inside is None:
            return upright(self.still[self.scene.box], self.orientation)
        return upright(self.reduced(*size_within(*self.scene.size, long_side)), self.orientation)


def _reduced_image(image: Image, threads: int | None, scene: Scene, height: int, width: int) -> Floats:
    if scene.inside is None:
        return shrink(image[scene.box], height, width, threads)
    # No-data can be scattered through every cell, so each is averaged over its scene pixels alone.
    sums = shrink(scene.alone(image), height, width, threads)
    return scene.filled(np.divide(sums, scene.coverage(height, width).clip(1e-3)[..., None]), 0.5)


def _reduced_planes(planes: Planes, scene: Scene, height: int, width: int) -> Floats:
    small = yuv.shown(planes.cropped(*scene.box), height, width)
    return small if scene.inside is None else scene.filled(small, 0.999)
