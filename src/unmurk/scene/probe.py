"""Reading a few pixels of a picture or a frame, along rays that run in from one of its sides."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmurk.image import LUMA, Floats, Image, Mask, peak
from unmurk.planes import Planes

Indices: TypeAlias = NDArray[np.intp]

TOP, BOTTOM, LEFT, RIGHT = EDGES = range(4)

# Codecs keep colour at half size and smear it across a border's edge, so it counts for less than brightness.
_CHROMA_WEIGHT = 0.4
_FROM_RGB = np.stack([LUMA, (np.eye(3)[2] - LUMA) / 1.772, (np.eye(3)[0] - LUMA) / 1.402], axis=1)
_WEIGHTS = np.array([1, _CHROMA_WEIGHT, _CHROMA_WEIGHT], np.float32)
_ONES = np.ones(3, np.float32)


class Window(NamedTuple):
    """A rectangle of the picture; `bottom` and `right` lie just past it."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def width(self) -> int:
        return self.right - self.left


class Side(NamedTuple):
    """One side of a window. A pixel is named by its ray, counted along the side, and its depth in from the side."""

    window: Window
    edge: int

    @property
    def length(self) -> int:
        return self.window.width if self.edge < LEFT else self.window.height

    @property
    def reach(self) -> int:
        return self.window.height if self.edge < LEFT else self.window.width

    def locate(self, rays: Any, depths: Any) -> tuple[Any, Any]:
        """The rows and columns of these pixels."""
        start = self.window[self.edge]
        inward = start + depths if self.edge in (TOP, LEFT) else start - 1 - depths
        return (inward, self.window.left + rays) if self.edge < LEFT else (self.window.top + rays, inward)

    def beyond(self, depth: int) -> Window:
        """What is left of the window past this depth."""
        bounds = list(self.window)
        bounds[self.edge] += depth if self.edge in (TOP, LEFT) else -depth
        return Window(*bounds)

    def view(self, mask: Mask) -> Mask:
        """The window's part of a mask, indexed by depth and then by ray."""
        top, bottom, left, right = self.window
        part = mask[top:bottom, left:right] if self.edge < LEFT else mask[top:bottom, left:right].T
        return part if self.edge in (TOP, LEFT) else part[::-1]


class Probe(NamedTuple):
    """A picture whose pixels are read only on demand, as luma and two weighted chromas in levels of 255."""

    window: Window
    at: Callable[[Indices, Indices], Floats]
    """The colours at rows and columns, which broadcast together."""
    lumas: Callable[[Indices, Indices], Floats]
    """Their lumas alone, which is quicker."""

    def along(self, side: Side, rays: Any, depths: Any) -> Floats:
        return self.at(*side.locate(rays, depths))


def probe_of(picture: Image | Planes) -> Probe:
    if isinstance(picture, Planes):
        return _probe_of_planes(picture)
    matrix = _matrix(picture.dtype)

    def at(rows: Indices, columns: Indices) -> Floats:
        found = picture[rows, columns]
        return (found.reshape(-1, 3).astype(np.float32) @ matrix).reshape(found.shape)

    return Probe(Window(0, picture.shape[0], 0, picture.shape[1]), at, lambda rows, columns: at(rows, columns)[..., 0])


@lru_cache
def _matrix(dtype: np.dtype[Any]) -> Floats:
    return (_FROM_RGB * _WEIGHTS * (255 / peak(dtype))).astype(np.float32)


def _probe_of_planes(frame: Planes) -> Probe:
    height = len(frame.luma)
    down, across = int(len(frame.cb) < height), int(frame.chroma_width < frame.width)
    zero, scale = _levels(frame.coding.bits, frame.coding.full_range)

    def at(rows: Indices, columns: Indices) -> Floats:
        luma = frame.luma[rows, columns]
        colours = np.empty((*luma.shape, 3), np.float32)
        chroma = rows >> down, columns >> across
        colours[..., 0], colours[..., 1], colours[..., 2] = luma, frame.cb[chroma], frame.cr[chroma]
        return (colours - zero) * scale

    def lumas(rows: Indices, columns: Indices) -> Floats:
        found: Floats = (frame.luma[rows, columns] - zero[0]) * scale[0]
        return found

    return Probe(Window(0, height, 0, frame.width), at, lumas)


@lru_cache
def _levels(bits: int, full_range: bool) -> tuple[Floats, Floats]:
    unit = 2 ** (bits - 8)
    zero, span = ([0, 128, 128], [255, 255, 255]) if full_range else ([16, 128, 128], [219, 224, 224])
    return np.array(zero, np.float32) * unit, _WEIGHTS * 255 / (np.array(span, np.float32) * unit)


def distance(colours: Floats, others: Floats) -> Floats:
    """How far apart colours are, in levels."""
    apart: Floats = np.sqrt(np.square(colours - others) @ _ONES)
    return apart


def middle(values: NDArray[Any], axis: int = 0) -> NDArray[Any]:
    """The upper median. On a few values, sorting takes a tenth of the time of `np.median`."""
    return np.sort(values, axis).take(values.shape[axis] // 2, axis)


@lru_cache(32)
def grid(window: Window, count: int) -> tuple[Indices, Indices]:
    """The rows and columns of up to `count` x `count` places, spread over a window."""
    return window.top + spread(window.height, count)[:, None], window.left + spread(window.width, count)


@lru_cache(256)
def spread(length: int, count: int) -> Indices:
    """At most `count` places, evenly spread from 0 to `length - 1`."""
    return np.linspace(0, length - 1, min(count, length)).round().astype(np.intp)
