"""Removing noise, a window at a time. Windows lie on a fixed grid, so a result does not depend on the threads."""

from collections.abc import Iterator

import numpy as np

from unmurk.clean.pyramid import new_pyramids, smooth
from unmurk.clean.windows import Window, as_matrix, each_plane, load, store_corrected, store_plane
from unmurk.image import Floats, Image, peak
from unmurk.planes import Planes
from unmurk.render.shrink import as_rows
from unmurk.render.tiles import TILE, Program, new_tiles
from unmurk.threads import over_bands

_TALL, _WIDE, _MARGIN = 256, 4 * TILE, 32
_SHARE = np.float32(0.95)  # A trace of grain keeps water from looking like plastic.


def correct_denoised(
    image: Image, inside: Image | None, axes: Image, limits: Floats, program: Program, threads: int | None
) -> Image:
    """A denoised and corrected copy of an H x W x 3 picture."""
    source, white = as_rows(image), np.float32(peak(image.dtype))
    result, windows, to_rgb = np.empty(source.shape, image.dtype), _windows(*image.shape[:2]), as_matrix(axes)

    def band(first: int, last: int) -> None:
        buffers, to_axes = new_tiles(image.shape[1]), axes.T / white
        for pyramids, margins, window in _smoothed(source, image.shape, inside, to_axes, limits, windows[first:last]):
            store_corrected(pyramids, margins, window, to_rgb, program, white, result, buffers)

    over_bands(band, len(windows), image.size // 3, threads)
    return result.reshape(image.shape)


def denoise_planes(planes: Planes, inside: Image | None, limits: Floats, threads: int | None) -> None:
    """Denoise a frame in place. Each field of an interlaced one is a picture of its own."""
    top_code, fields = np.float32(2**planes.coding.bits - 1), 1 + planes.interlaced
    for (plane, known), plane_limits in zip(each_plane(planes, inside), limits / np.float32(3), strict=True):
        for field in range(min(fields, len(plane)) if plane_limits.any() else 0):
            rows = np.s_[field::fields]
            plane[rows] = _denoised(
                plane[rows], None if known is None else known[rows], plane_limits, top_code, threads
            )


def _denoised(plane: Image, inside: Image | None, limits: Floats, top_code: np.float32, threads: int | None) -> Image:
    source, result, windows = as_rows(plane), np.empty(plane.shape, plane.dtype), _windows(*plane.shape)

    def band(first: int, last: int) -> None:
        to_axes, chosen = np.eye(3) / top_code, windows[first:last]
        for pyramids, margins, window in _smoothed(source, plane.shape, inside, to_axes, limits[None], chosen):
            store_plane(pyramids[0], margins, window, top_code, result)

    over_bands(band, len(windows), plane.size, threads)
    return result


def _windows(height: int, width: int) -> list[Window]:
    corners = ((top, left) for top in range(0, height, _TALL) for left in range(0, width, _WIDE))
    return [(top, left, min(_TALL, height - top), min(_WIDE, width - left)) for top, left in corners]


def _smoothed(
    rows: Image, shape: tuple[int, ...], inside: Image | None, to_axes: Image, limits: Floats, windows: list[Window]
) -> Iterator[tuple[Floats, tuple[int, int], Window]]:
    """For each window: pyramids whose first level holds it without its noise, and how far down and across it starts."""
    matrix = as_matrix(to_axes)
    pyramids, spare = new_pyramids(len(limits), min(shape[0], _TALL + 2 * _MARGIN), min(shape[1], _WIDE + 2 * _MARGIN))
    for window in windows:
        top, left, height, width = window
        above, before = min(top, _MARGIN), min(left, _MARGIN)
        height, width = above + min(height + _MARGIN, shape[0] - top), before + min(width + _MARGIN, shape[1] - left)
        load(rows, (top - above, left - before, height, width), matrix, inside, pyramids)
        for pyramid, axis_limits in zip(pyramids, limits, strict=True):
            if axis_limits.any():
                smooth(pyramid, height, width, axis_limits, _SHARE, spare)
        yield pyramids, (above, before), window
