"""The fused loop that applies a correction.

Rows are cut into tiles. A tile is one flat buffer of planes, each `TILE` long: the pixels, then each coarse map
stretched to full width for the map rows above and below. Constant offsets let LLVM vectorise the arithmetic.
A loop for another pixel layout fills the `RED`, `GREEN` and `BLUE` planes and calls `seek_row` and `correct_tile`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmurk.image import LUMA, Floats, Image, peak
from unmurk.render.compiled import compiled, inlined
from unmurk.render.shrink import as_rows
from unmurk.threads import over_bands

TILE = 240  # Not a power of two, or the planes would compete for the same cache sets.
RED, GREEN, BLUE = 0, TILE, 2 * TILE
# Three planes hold what the channels share, and three what goes into the tone curves.
_WATER, _KEPT, _LIFT, _LEVEL = 3 * TILE, 4 * TILE, 5 * TILE, 6 * TILE
# Each map takes two planes: its row above, and the step to its row below.
_GAIN, _OFFSET, _DETAIL, _TEST, _SURROUND, _PLANES = 9, 15, 21, 23, 31, 33
_CACHE_LINE = 64
_ZERO, _ONE = np.float32(0), np.float32(1)
_LUMA_RED, _LUMA_GREEN, _LUMA_BLUE = LUMA

Numbers = tuple[np.float32, ...]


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
    balance: tuple[Numbers, ...]
    """In the form of `affine`."""
    is_balanced: bool
    """False where `balance` changes nothing."""
    maps: Floats
    """11 x h x w: three gains, three offsets, detail, and the four of the water test."""
    surround: Floats
    """1 x h x w."""


def new_tiles(width: int) -> tuple[Floats, NDArray[np.int64]]:
    """One thread's buffers, and the note of which map rows they hold."""
    size = -(-width // TILE) * _PLANES * TILE
    room = np.zeros(size + _CACHE_LINE, np.float32)
    start = -room.ctypes.data % _CACHE_LINE // room.itemsize  # A vector that straddles two lines takes two loads.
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
            _stretch(tiles, _SURROUND if index else _GAIN, program.surround if index else program.maps, row, width)
    return np.float32(in_maps - above[0]), np.float32(in_surround - above[1])


@inlined
def correct_tile(tile: Floats, program: Program, between: tuple[np.float32, np.float32]) -> None:
    """Correct the tile's pixel planes, which are in 0..1, in place."""
    # Several short loops, each with its numbers in registers, run faster than one long one.
    _weigh_pixels(tile, program, between)
    down, strength = between[0], program.strength
    top, knee = _ONE + program.roll_off, _ONE - program.roll_off
    bend = np.float32(0.25) / max(program.roll_off, np.float32(1e-6))
    for channel in range(3):
        subject, water = program.affine[channel], program.water_affine[channel]
        for x in range(TILE):
            r, g, b = tile[RED + x], tile[GREEN + x], tile[BLUE + x]
            mixed = weigh(subject, r, g, b) + tile[_WATER + x] * weigh(water, r, g, b)
            level = mixed * _map(tile, _GAIN + 2 * channel, x, down) + _map(tile, _OFFSET + 2 * channel, x, down)
            level = min(max(level * tile[_KEPT + x] + tile[_LIFT + x], _ZERO), top)
            over = max(level - knee, _ZERO)
            tile[np.uint64(_LEVEL + channel * TILE + x)] = level - over * over * bend
    for channel in range(3):
        curve, start = program.polynomial[channel], channel * TILE
        if strength == 1:
            for x in range(start, start + TILE):
                tile[np.uint64(x)] = _tone(curve, tile[np.uint64(_LEVEL + x)])
        else:
            for x in range(start, start + TILE):
                tile[np.uint64(x)] += strength * (_tone(curve, tile[np.uint64(_LEVEL + x)]) - tile[np.uint64(x)])
    if program.is_balanced:
        red, green, blue = program.balance
        for x in range(TILE):
            r, g, b = tile[RED + x], tile[GREEN + x], tile[BLUE + x]
            tile[RED + x] = clip(weigh(red, r, g, b))
            tile[GREEN + x] = clip(weigh(green, r, g, b))
            tile[BLUE + x] = clip(weigh(blue, r, g, b))


@inlined
def _weigh_pixels(tile: Floats, program: Program, between: tuple[np.float32, np.float32]) -> None:
    """Fill the planes that the channels share: each pixel's share of water, and its detail and pull towards white."""
    down, top = between[0], _ONE + program.roll_off
    for x in range(TILE):
        r, g, b = tile[RED + x], tile[GREEN + x], tile[BLUE + x]
        test = _map(tile, _TEST + 6, x, down) + r * _map(tile, _TEST, x, down)
        test = clip(test + g * _map(tile, _TEST + 2, x, down) + b * _map(tile, _TEST + 4, x, down))
        tile[_WATER + x] = test * test * (np.float32(3) - np.float32(2) * test)
        luma = _LUMA_RED * r + _LUMA_GREEN * g + _LUMA_BLUE * b
        detail = _map(tile, _DETAIL, x, down) * (luma - _map(tile, _SURROUND, x, between[1]))
        white = clip(np.float32(10) * min(r, g, b) - np.float32(9))
        white *= white * program.keep_white
        tile[_KEPT + x] = _ONE - white
        tile[_LIFT + x] = detail + white * (top - detail)


@inlined
def _map(tile: Floats, plane: int, x: int, down: np.float32) -> np.float32:
    return tile[np.uint64(plane * TILE + x)] + down * tile[np.uint64((plane + 1) * TILE + x)]


@inlined
def weigh(row: Numbers, first: np.float32, second: np.float32, third: np.float32) -> np.float32:
    """One row of an affine map: three weights, then the constant."""
    return row[3] + row[0] * first + row[1] * second + row[2] * third


@inlined
def _tone(c: Numbers, t: np.float32) -> np.float32:
    return clip(c[0] + t * (c[1] + t * (c[2] + t * (c[3] + t * (c[4] + t * c[5])))))


@inlined
def clip(value: np.float32) -> np.float32:
    """Limit to 0..1."""
    return min(max(value, _ZERO), _ONE)


def correct_rgb(image: Image, program: Program, threads: int | None) -> Image:
    """A corrected copy of an H x W x 3 picture."""
    source, white = as_rows(image), np.float32(peak(image.dtype))
    result = np.empty(source.shape, image.dtype)

    def band(top: int, bottom: int) -> None:
        _correct_rows(top, bottom, source, result, program, white, *new_tiles(image.shape[1]))

    over_bands(band, len(image), image.size // 3, threads)
    return result.reshape(image.shape)


@compiled
def _correct_rows(
    top: int,
    bottom: int,
    source: Image,
    result: Image,
    program: Program,
    white: np.float32,
    tiles: Floats,
    held: NDArray[np.int64],
) -> None:
    """Correct rows of interleaved RGB, given as H x 3W arrays whose white is `white`."""
    height, width = source.shape[0], source.shape[1] // 3
    pace = np.float32(program.maps.shape[1] / height), np.float32(program.surround.shape[1] / height)
    scale = _ONE / white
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
