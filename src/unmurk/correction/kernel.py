"""The fused loop that applies a correction.

Rows are cut into tiles. A tile is one flat buffer of planes, each `TILE` long: the pixels, then each coarse map
stretched to full width for the map rows above and below. Constant offsets let LLVM vectorise the arithmetic.
A loop for another pixel layout fills the `RED`, `GREEN` and `BLUE` planes and calls `seek_row` and `correct_tile`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmurk.correction.compiled import compiled
from unmurk.image import LUMA, Floats, Image

TILE = 256
RED, GREEN, BLUE = 0, TILE, 2 * TILE
# Each map takes two planes: its row above, and the step to its row below.
_GAIN, _OFFSET, _DETAIL, _SURROUND, _PLANES = 3, 9, 15, 17, 19
_ZERO, _ONE = np.float32(0), np.float32(1)
_LUMA_RED, _LUMA_GREEN, _LUMA_BLUE = LUMA

Numbers = tuple[np.float32, ...]


class Program(NamedTuple):
    """A correction in the form that the kernel reads."""

    affine: tuple[Numbers, ...]
    """For each channel: three matrix entries and the bias."""
    polynomial: tuple[Numbers, ...]
    """For each channel: the tone curve's six coefficients, constant first."""
    strength: np.float32
    maps: Floats
    """7 x h x w: three gains, three offsets, detail."""
    surround: Floats
    """1 x h x w."""


@compiled
def new_tiles(width: int) -> tuple[Floats, NDArray[np.int64]]:
    """One thread's buffers, and the note of which map rows they hold."""
    held = np.empty(2, np.int64)
    held[0] = held[1] = -2
    return np.zeros(((width + TILE - 1) // TILE, _PLANES * TILE), np.float32), held


@compiled
def _stretch(tiles: Floats, plane: int, grid: Floats, above: int, width: int) -> None:
    count, rows, columns = grid.shape
    upper, lower = max(above, 0), min(above + 1, rows - 1)
    step = columns / width
    start = 0
    # Between two map columns a map is a straight line, so each span is filled without look-ups.
    while start < width:
        position = (start + 0.5) * step - 0.5
        cell = int(position + 1) - 1
        tile, at = tiles[start // TILE], start % TILE
        length = min(int((cell + 1 - position) / step) + 1, width - start, TILE - at)
        left, right = max(cell, 0), min(cell + 1, columns - 1)
        for index in range(count):
            top, top_slope = grid[index, upper, left], grid[index, upper, right] - grid[index, upper, left]
            drop = grid[index, lower, left] - top
            drop_slope = grid[index, lower, right] - grid[index, lower, left] - top_slope
            first = np.uint64((plane + 2 * index) * TILE + at)
            for x in range(length):
                along = np.float32(position - cell) + np.float32(np.int32(x)) * np.float32(step)
                tile[first + np.uint64(x)] = top + along * top_slope
                tile[first + np.uint64(x + TILE)] = drop + along * drop_slope
        start += length


@compiled
def seek_row(
    tiles: Floats, held: NDArray[np.int64], program: Program, y: int, height: int, width: int
) -> tuple[np.float32, np.float32]:
    """Make `tiles` ready for row `y`. Returns how far that row lies between the rows of the maps and the surround."""
    in_maps = (y + 0.5) * program.maps.shape[1] / height - 0.5
    in_surround = (y + 0.5) * program.surround.shape[1] / height - 0.5
    above = int(in_maps + 1) - 1, int(in_surround + 1) - 1
    for index in range(2):
        if held[index] != above[index]:
            held[index] = above[index]
            grid = program.surround if index else program.maps
            _stretch(tiles, _SURROUND if index else _GAIN, grid, above[index], width)
    return np.float32(in_maps - above[0]), np.float32(in_surround - above[1])


@compiled
def correct_tile(tile: Floats, program: Program, between: tuple[np.float32, np.float32]) -> None:
    """Correct the tile's pixel planes, which are in 0..1, in place."""
    down, strength = between[0], program.strength
    red, green, blue = program.affine
    for x in range(TILE):
        r, g, b = tile[RED + x], tile[GREEN + x], tile[BLUE + x]
        around = tile[_SURROUND * TILE + x] + between[1] * tile[(_SURROUND + 1) * TILE + x]
        detail = _map(tile, _DETAIL, x, down) * (_LUMA_RED * r + _LUMA_GREEN * g + _LUMA_BLUE * b - around)
        new_r = _mix(red, r, g, b) * _map(tile, _GAIN, x, down) + _map(tile, _OFFSET, x, down)
        new_g = _mix(green, r, g, b) * _map(tile, _GAIN + 2, x, down) + _map(tile, _OFFSET + 2, x, down)
        new_b = _mix(blue, r, g, b) * _map(tile, _GAIN + 4, x, down) + _map(tile, _OFFSET + 4, x, down)
        tile[RED + x] = r + strength * (_tone(program.polynomial[0], new_r + detail) - r)
        tile[GREEN + x] = g + strength * (_tone(program.polynomial[1], new_g + detail) - g)
        tile[BLUE + x] = b + strength * (_tone(program.polynomial[2], new_b + detail) - b)


@compiled
def _map(tile: Floats, plane: int, x: int, down: np.float32) -> np.float32:
    return tile[np.uint64(plane * TILE + x)] + down * tile[np.uint64((plane + 1) * TILE + x)]


@compiled
def _mix(row: Numbers, r: np.float32, g: np.float32, b: np.float32) -> np.float32:
    return row[0] * r + row[1] * g + row[2] * b + row[3]


@compiled
def clip(value: np.float32) -> np.float32:
    """Limit to 0..1."""
    value = value if value > _ZERO else _ZERO
    return value if value < _ONE else _ONE


@compiled
def _tone(c: Numbers, value: np.float32) -> np.float32:
    t = clip(value)
    return clip(c[0] + t * (c[1] + t * (c[2] + t * (c[3] + t * (c[4] + t * c[5])))))


@compiled
def correct_rgb(top: int, bottom: int, source: Image, result: Image, program: Program, white: np.float32) -> None:
    """Correct rows of interleaved RGB, given as H x 3W arrays whose white is `white`."""
    height, width = source.shape[0], source.shape[1] // 3
    scale, whole = _ONE / white, source.itemsize < 4
    tiles, held = new_tiles(width)
    for y in range(top, bottom):
        between = seek_row(tiles, held, program, y, height, width)
        for index in range(len(tiles)):
            tile, start = tiles[index], 3 * index * TILE
            count = min(TILE, width - index * TILE)
            pixels = source[y, start:]
            for x in range(count):
                tile[RED + x] = np.float32(pixels[3 * x]) * scale
                tile[GREEN + x] = np.float32(pixels[3 * x + 1]) * scale
                tile[BLUE + x] = np.float32(pixels[3 * x + 2]) * scale
            correct_tile(tile, program, between)
            out = result[y, start:]
            if whole:
                for x in range(count):
                    out[3 * x] = np.int32(tile[RED + x] * white + np.float32(0.5))
                    out[3 * x + 1] = np.int32(tile[GREEN + x] * white + np.float32(0.5))
                    out[3 * x + 2] = np.int32(tile[BLUE + x] * white + np.float32(0.5))
            else:
                for x in range(count):
                    out[3 * x] = clip(tile[RED + x])
                    out[3 * x + 1] = clip(tile[GREEN + x])
                    out[3 * x + 2] = clip(tile[BLUE + x])
