"""Where the scene lies in a picture."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from unmurk.image import Floats, Image, Mask, stretched
from unmurk.render.shrink import shrink_plane


@dataclass(frozen=True, eq=False)
class Scene:
    """The pixels that are analysed and changed. A correction's maps stretch over `box`."""

    shape: tuple[int, int]
    """Of the whole picture, as stored."""
    box: tuple[slice, slice]
    inside: Mask | None = None
    """Which of the box's pixels are scene. None: all of them."""
    _known: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, shape: tuple[int, ...], *masks: Mask | None, step: int = 1) -> Self:
        """What is true in every mask, in the least box whose edges lie on multiples of `step` or on the picture's."""
        height, width = shape[:2]
        given = [mask for mask in masks if mask is not None]
        box = np.s_[0:height, 0:width]
        if not given:
            return cls((height, width), box)
        mask = given[0] if len(given) == 1 else np.logical_and.reduce(given)
        if mask.any():
            box = _span(mask, 1, step), _span(mask, 0, step)
        return cls((height, width), box, None if mask[box].all() else np.ascontiguousarray(mask[box]))

    @property
    def size(self) -> tuple[int, int]:
        """The box's height and width."""
        rows, columns = self.box
        return rows.stop - rows.start, columns.stop - columns.start

    @property
    def is_whole(self) -> bool:
        return self.inside is None and self.size == self.shape

    @cached_property
    def is_empty(self) -> bool:
        return self.inside is not None and not self.inside.any()

    def mask(self) -> Mask:
        mask = np.zeros(self.shape, np.bool_)
        mask[self.box] = True if self.inside is None else self.inside
        return mask

    def unboxed(self) -> "Scene":
        """The same pixels, with the whole picture for a box."""
        if self.size == self.shape:
            return self
        if "unboxed" not in self._known:
            self._known["unboxed"] = Scene(self.shape, Scene.of(self.shape).box, self.mask())
        return self._known["unboxed"]

    def resized(self, height: int, width: int) -> "Scene":
        """The scene of a copy of another size."""
        if (height, width) == self.shape:
            return self
        if self.is_whole:
            return Scene.of((height, width))
        smaller = Scene.of((height, width), stretched(self.mask(), height, width))
        return smaller.unboxed() if self.size == self.shape else smaller

    def put(self, changed: Image, picture: Image) -> Image:
        """A picture whose scene comes from `changed`, which fills the box, and whose other pixels are `picture`'s."""
        if self.is_whole:
            return changed
        result = picture.copy()
        if self.inside is None:
            result[self.box] = changed
        else:  # As one item for each pixel, which NumPy copies several times as fast.
            pixel = np.dtype((np.void, result.strides[1]))
            source = np.ascontiguousarray(changed).view(pixel)[..., 0]
            np.copyto(result.view(pixel)[..., 0][self.box], source, where=self.inside)
        return result

    def alone(self, picture: Image) -> Image:
        """The picture's box, black wherever it is not scene."""
        return picture[self.box] if self.inside is None else picture[self.box] * self.inside[..., None]

    def coverage(self, height: int, width: int) -> Floats:
        """The share of each cell that is scene, when the box is cut into `height` x `width` cells."""
        if self.inside is None:
            return np.ones((height, width), np.float32)
        if (height, width) not in self._known:
            self._known[height, width] = shrink_plane(self.inside.view(np.uint8), self.size[1], height, width)
        return self._known[height, width]

    def filled(self, small: Floats, least: float) -> Floats:
        """A copy of the box in which each cell that is less than `least` scene mirrors one that is more."""
        height, width = small.shape[:2]
        if (height, width, least) not in self._known:
            coverage = self.coverage(height, width)
            self._known[height, width, least] = _mirrored(coverage >= min(least, coverage.max()))
        return small.reshape(-1, 3).take(self._known[height, width, least], axis=0)


def _span(mask: Mask, across: int, step: int) -> slice:
    used = np.any(mask, axis=(across,))
    first, last = np.flatnonzero(used)[[0, -1]].tolist()
    return slice(first - first % step, min(last - last % step + step, used.size))


def _mirrored(good: Mask) -> NDArray[np.intp]:
    """For each cell, the flat index of a good one. Mirroring keeps the scene's texture and its spread of colours."""
    indices = np.arange(good.size).reshape(good.shape)
    while not good.all():  # A cell with no good one in its row or column takes a second round.
        across, to_side = _mirrored_in_rows(good)
        down, to_end = (part.T for part in _mirrored_in_rows(good.T))
        by_row, by_column = np.take_along_axis(indices, across, 1), np.take_along_axis(indices, down, 0)
        indices, good = np.where(to_side < to_end, by_row, by_column), np.minimum(to_side, to_end) < good.size
    return indices


def _mirrored_in_rows(good: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each cell's image in the nearest good cell of its row, and its distance: over the size, if there is none."""
    columns, far = np.arange(good.shape[1]), 2 * good.size
    before = np.maximum.accumulate(np.where(good, columns, -far), axis=1)
    after = np.minimum.accumulate(np.where(good, columns, far)[:, ::-1], axis=1)[:, ::-1]
    nearest = np.where(columns - before <= after - columns, before, after)
    image = (2 * nearest - columns).clip(0, columns[-1])
    source = np.where(np.take_along_axis(good, image, 1), image, nearest.clip(0, columns[-1]))
    return source, np.abs(nearest - columns)
