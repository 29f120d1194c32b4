"""Moving a part of a picture into pyramids and out again. A picture is given as H x 3W for RGB, or as one plane."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from unmurk.image import Floats, Image
from unmurk.planes import Planes
from unmurk.render.compiled import compiled
from unmurk.render.kernel import correct_tile, store_rgb
from unmurk.render.tiles import BLUE, GREEN, RED, TILE, Program, clip, mix, seek_row

Window = tuple[int, int, int, int]
"""Top, left, height and width."""
Matrix = tuple[tuple[np.float32, ...], ...]

_HALF = np.float32(0.5)


def as_matrix(numbers: Image) -> Matrix:
    return tuple(map(tuple, numbers.astype(np.float32)))


def each_plane(planes: Planes, inside: Image | None) -> Iterator[tuple[Image, Image | None]]:
    """Each plane without its padding, and which of its samples cover nothing but scene."""
    yield planes.luma[:, : planes.width], inside
    if inside is not None:
        for axis, (coarse, fine) in enumerate(zip((len(planes.cb), planes.chroma_width), planes.shape, strict=True)):
            if coarse < fine:
                first = np.arange(0, fine, 2)
                inside = inside.take(first, axis) & inside.take(first + 1, axis, mode="clip")
    yield planes.cb[:, : planes.chroma_width], inside
    yield planes.cr[:, : planes.chroma_width], inside


def load(rows: Image, window: Window, to_axes: Matrix, inside: Image | None, pyramids: Floats) -> None:
    """Fill the first level of one pyramid from a plane, or of three from RGB. Only what is `inside` gets in."""
    if len(pyramids) == 1:
        _load_plane(rows, window, to_axes[0][0], pyramids[0])
    else:
        _load_rgb(rows, window, to_axes, pyramids)
    top, left, height, width = window
    if inside is not None and not (known := inside[top : top + height, left : left + width]).all():
        _paint_over(np.ascontiguousarray(known).view(np.uint8), pyramids)


@compiled
def _load_plane(plane: Image, window: Window, scale: np.float32, level: Floats) -> None:
    top, left, height, width = window
    for y in range(height):
        codes, row = plane[top + y, left:], level[y]
        for x in range(width):
            row[x] = np.float32(codes[x]) * scale


@compiled
def _load_rgb(rows: Image, window: Window, to_axes: Matrix, pyramids: Floats) -> None:
    top, left, height, width = window
    for y in range(height):
        pixels, first, second, third = (
            rows[top + y, 3 * left :],
            pyramids[0, y],
            pyramids[1, y],
            pyramids[2, y],
        )
        for x in range(width):
            r, g, b = np.float32(pixels[3 * x]), np.float32(pixels[3 * x + 1]), np.float32(pixels[3 * x + 2])
            first[x], second[x], third[x] = (
                mix(to_axes[0], r, g, b),
                mix(to_axes[1], r, g, b),
                mix(to_axes[2], r, g, b),
            )


@compiled
def _paint_over(known: NDArray[np.uint8], pyramids: Floats) -> None:
    """Give each unknown sample the value of the last known one in its row, or else that of the row before."""
    height, width = known.shape
    for plane in range(len(pyramids)):
        level, painted = pyramids[plane], 0
        for y in range(height):
            first = 0
            while first < width and not known[y, first]:
                first += 1
            if first < width:
                value = level[y, first]
                for x in range(width):
                    value = level[y, x] = level[y, x] if known[y, x] else value
            elif not painted:
                continue
            source = y if first < width else y - 1
            for row in range(painted, y + 1):
                if row != source:
                    for x in range(width):
                        level[row, x] = level[source, x]
            painted = y + 1
        for y in range(painted, height):
            for x in range(width):
                level[y, x] = 0


@compiled
def store_plane(level: Floats, margins: tuple[int, int], window: Window, top_code: np.float32, plane: Image) -> None:
    top, left, height, width = window
    for y in range(height):
        row, codes = level[margins[0] + y, margins[1] :], plane[top + y, left:]
        for x in range(width):
            codes[x] = np.int32(clip(row[x]) * top_code + _HALF)


@compiled
def store_corrected(
    pyramids: Floats,
    margins: tuple[int, int],
    window: Window,
    to_rgb: Matrix,
    program: Program,
    white: np.float32,
    result: Image,
    buffers: tuple[Floats, NDArray[np.int64]],
) -> None:
    """Correct a window that starts on one of the kernel's tiles. Rounding it first would bring its bands back."""
    (top, left, height, width), (tiles, held) = window, buffers
    for y in range(height):
        between = seek_row(tiles, held, program, top + y, len(result), result.shape[1] // 3)
        for start in range(0, width, TILE):
            tile, count = tiles[(left + start) // TILE], min(TILE, width - start)
            row, column, out = margins[0] + y, margins[1] + start, result[top + y, 3 * (left + start) :]
            first, second, third = (
                pyramids[0, row, column:],
                pyramids[1, row, column:],
                pyramids[2, row, column:],
            )
            for x in range(count):
                tile[RED + x] = clip(mix(to_rgb[0], first[x], second[x], third[x]))
                tile[GREEN + x] = clip(mix(to_rgb[1], first[x], second[x], third[x]))
                tile[BLUE + x] = clip(mix(to_rgb[2], first[x], second[x], third[x]))
            correct_tile(tile, program, between)
            store_rgb(tile, count, out, white)
