"""The buffers that the fused pass works in, and the numbers that it reads.

Rows are cut into tiles. A tile is one flat buffer of planes, each `TILE` long: the pixels, what the stages hand on,
then each coarse map stretched to full width. Constant offsets let LLVM vectorise the arithmetic.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmurk.image import LUMA, Floats
from unmurk.render.compiled import inlined

TILE = 240  # Not a power of two, or the planes would compete for the same cache sets.
RED, GREEN, BLUE, WATER, TONED, TEXTURE, LEVEL = (plane * TILE for plane in range(7))  # There are three of level.
# Each map takes two planes: its row above, and the step to its row below.
GAIN, OFFSET, DETAIL, TEST, SURROUND, CLARITY, _PLANES = 9, 15, 21, 23, 31, 33, 35
ZERO, ONE = np.float32(0), np.float32(1)
_LUMA_RED, _LUMA_GREEN, _LUMA_BLUE = LUMA
CACHE_LINE = 64

Numbers = tuple[np.float32, ...]


class Grade(NamedTuple):
    """The stage that holds the user's controls."""

    is_needed: bool
    recovery: np.float32
    balance: tuple[Numbers, ...]
    water_balance: tuple[Numbers, ...]
    exposure: Numbers
    """Level v becomes the first times v, plus the second times v limited to the third."""
    tones: Floats


class Program(NamedTuple):
    """A correction in the form that the kernel reads."""

    affine: tuple[Numbers, ...]
    """For each channel: three matrix entries and the bias."""
    water_affine: tuple[Numbers, ...]
    """What open water adds to that."""
    polynomial: tuple[Numbers, ...]
    """For each channel: the tone curve's six coefficients, constant first."""
    strength: np.float32
    roll_off: np.float32
    keep_white: np.float32
    maps: Floats
    """11 x h x w: three gains, three offsets, detail, and the four of the water test."""
    surround: Floats
    """1 x h x w, the blurred luma; or 2 x h x w, with the gain of clarity."""
    grade: Grade


def new_tiles(width: int) -> tuple[Floats, NDArray[np.int64]]:
    """One thread's buffers, and the note of which map rows they hold."""
    size = -(-width // TILE) * _PLANES * TILE
    room = np.zeros(size + CACHE_LINE, np.float32)
    start = -room.ctypes.data % CACHE_LINE // room.itemsize  # A vector that straddles two lines takes two loads.
    return room[start : start + size].reshape(-1, _PLANES * TILE), np.full(2, -2, np.int64)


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
        row = above[1] if index else above[0]
        if held[index] != row:
            held[index] = row
            _stretch(tiles, SURROUND if index else GAIN, program.surround if index else program.maps, row, width)
    return np.float32(in_maps - above[0]), np.float32(in_surround - above[1])


@inlined
def mapped(tile: Floats, plane: int, x: int, down: np.float32) -> np.float32:
    return tile[np.uint64(plane * TILE + x)] + down * tile[np.uint64((plane + 1) * TILE + x)]


@inlined
def mix(row: Numbers, first: np.float32, second: np.float32, third: np.float32) -> np.float32:
    """One row of a 3 x 3 matrix."""
    return row[0] * first + row[1] * second + row[2] * third


@inlined
def weigh(row: Numbers, first: np.float32, second: np.float32, third: np.float32) -> np.float32:
    """One row of an affine map: three weights, then the constant."""
    return row[3] + row[0] * first + row[1] * second + row[2] * third


@inlined
def clip(value: np.float32) -> np.float32:
    """Limit to 0..1."""
    return min(max(value, ZERO), ONE)


@inlined
def luma_of(red: np.float32, green: np.float32, blue: np.float32) -> np.float32:
    return _LUMA_RED * red + _LUMA_GREEN * green + _LUMA_BLUE * blue


@inlined
def rolled(level: np.float32, roll_off: np.float32) -> np.float32:
    """Limit to 0..1, along a parabola from `roll_off` below white to as far above."""
    level = min(max(level, ZERO), ONE + roll_off)
    over = max(level - (ONE - roll_off), ZERO)
    return level - over * over * (np.float32(0.25) / max(roll_off, np.float32(1e-6)))
