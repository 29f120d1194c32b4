"""The fused loop that applies a correction.

Rows are cut into tiles. A tile is one flat buffer of planes, each `TILE` long: the pixels, then each coarse map
stretched to full width for the map rows above and below. Constant offsets let LLVM vectorise the arithmetic.
A loop for another pixel layout fills the `RED`, `GREEN` and `BLUE` planes and calls `seek_row` and `correct_tile`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmurk.image import LUMA, Floats, Image
from unmurk.render.compiled import compiled, inlined

TILE = 240  # Not a power of two, or the planes would compete for the same cache sets.
RED, GREEN, BLUE = 0, TILE, 2 * TILE
_LEVEL = 3 * TILE  # The three planes that go into the tone curves.
# Each map takes two planes: its row above, and the step to its row below.
_GAIN, _OFFSET, _DETAIL, _TEST, _SURROUND, _PLANES = 6, 12, 18, 20, 28, 30
_ZERO, _ONE = np.float32(0), np.float32(1)
_LUMA_RED, _LUMA_GREEN, _LUMA_BLUE = LUMA

Numbers = tuple[np.float32, ...]


class Program(NamedTuple):
    """A correction in the form that the kernel reads."""

    affine: tuple[Numbers, ...]
    """For each channel: three matrix entries and the bias."""
    water_affine: tuple[Numbers, ...]
    polynomial: tuple[Numbers, ...]
    """For each channel: the tone curve's six coefficients, constant first."""
    strength: np.float32
    roll_off: np.float32
    keep_white: np.float32
    maps: Floats
    """7 x h x w: three gains, three offsets, detail."""
    surround: Floats
    """1 x h x w."""


@inlined
def new_tiles(width: int) -> tuple[Floats, NDArray[np.int64]]:
    """One thread's buffers, and the note of which map rows they hold."""
    held = np.empty(2, np.int64)
    held[0] = held[1] = -2
    return np.zeros(((width + TILE - 1) // TILE, _PLANES * TILE), np.float32), held


@inlined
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


@inlined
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


@inlined
def correct_tile(tile: Floats, program: Program, between: tuple[np.float32, np.float32]) -> None:
    """Correct the tile's pixel planes, which are in 0..1, in place."""
    # Several short loops, each with its numbers in registers, run faster than one long one.
    down, strength = between[0], program.strength
    top, bend = _ONE + program.roll_off, np.float32(0.25) / max(program.roll_off, np.float32(1e-6))
    for x in range(TILE):
        r, g, b = tile[RED + x], tile[GREEN + x], tile[BLUE + x]
        luma = _LUMA_RED * r + _LUMA_GREEN * g + _LUMA_BLUE * b
        detail = _map(tile, _DETAIL, x, down) * (luma - _map(tile, _SURROUND, x, between[1]))
        test = _map(tile, _TEST, x, down) * r + _map(tile, _TEST + 2, x, down) * g + _map(tile, _TEST + 4, x, down) * b
        test = clip(test + _map(tile, _TEST + 6, x, down))
        water = test * test * (np.float32(3) - np.float32(2) * test)
        white = clip(np.float32(10) * min(r, g, b) - np.float32(9))
        white *= white * program.keep_white
        for channel in range(3):
            mixed = weigh(program.affine[channel], r, g, b) + water * weigh(program.water_affine[channel], r, g, b)
            level = _level(tile, channel, x, down, mixed, detail)
            level = min(max(level + white * (top - level), _ZERO), top)
            over = max(level - _ONE + program.roll_off, _ZERO)
            tile[_LEVEL + channel * TILE + x] = level - over * over * bend
    for channel in range(3):
        curve, start = program.polynomial[channel], channel * TILE
        if strength == 1:
            for x in range(start, start + TILE):
                tile[np.uint64(x)] = _tone(curve, tile[np.uint64(_LEVEL + x)])
        else:
            for x in range(start, start + TILE):
                tile[np.uint64(x)] += strength * (_tone(curve, tile[np.uint64(_LEVEL + x)]) - tile[np.uint64(x)])


@inlined
def _map(tile: Floats, plane: int, x: int, down: np.float32) -> np.float32:
    return tile[np.uint64(plane * TILE + x)] + down * tile[np.uint64((plane + 1) * TILE + x)]


@inlined
def weigh(row: Numbers, first: np.float32, second: np.float32, third: np.float32) -> np.float32:
    """One row of an affine map: three weights, then the constant."""
    return row[3] + row[0] * first + row[1] * second + row[2] * third


@inlined
def _level(tile: Floats, channel: int, x: int, down: np.float32, mixed: np.float32, detail: np.float32) -> np.float32:
    return mixed * _map(tile, _GAIN + 2 * channel, x, down) + _map(tile, _OFFSET + 2 * channel, x, down) + detail


@inlined
def _tone(c: Numbers, t: np.float32) -> np.float32:
    return clip(c[0] + t * (c[1] + t * (c[2] + t * (c[3] + t * (c[4] + t * c[5])))))


@inlined
def clip(value: np.float32) -> np.float32:
    """Limit to 0..1."""
    return min(max(value, _ZERO), _ONE)


@compiled
def correct_rgb(top: int, bottom: int, source: Image, result: Image, program: Program, white: np.float32) -> None:
    """Correct rows of interleaved RGB, given as H x 3W arrays whose white is `white`."""
    height, width = source.shape[0], source.shape[1] // 3
    pace = np.float32(program.maps.shape[1] / height), np.float32(program.surround.shape[1] / height)
    scale = _ONE / white
    tiles, held = new_tiles(width)
    while top < bottom:
        # Rows between the same map rows go through one tile together, while it is in the nearest cache.
        first = seek_row(tiles, held, program, top, height, width)
        rows = min(int((1 - first[0]) / pace[0]), int((1 - first[1]) / pace[1]), bottom - top - 1, 8) + 1
        for index in range(len(tiles)):
            tile, start, count = tiles[index], 3 * index * TILE, min(TILE, width - index * TILE)
            for row in range(rows):
                pixels, out = source[top + row, start:], result[top + row, start:]
                for x in range(count):
                    tile[RED + x] = np.float32(pixels[3 * x]) * scale
                    tile[GREEN + x] = np.float32(pixels[3 * x + 1]) * scale
                    tile[BLUE + x] = np.float32(pixels[3 * x + 2]) * scale
                down = np.float32(row)
                correct_tile(tile, program, (first[0] + down * pace[0], first[1] + down * pace[1]))
                if white == 1:
                    for x in range(count):
                        out[3 * x] = clip(tile[RED + x])
                        out[3 * x + 1] = clip(tile[GREEN + x])
                        out[3 * x + 2] = clip(tile[BLUE + x])
                else:
                    for x in range(count):
                        out[3 * x] = np.int32(tile[RED + x] * white + np.float32(0.5))
                        out[3 * x + 1] = np.int32(tile[GREEN + x] * white + np.float32(0.5))
                        out[3 * x + 2] = np.int32(tile[BLUE + x] * white + np.float32(0.5))
        top += rows
