"""The fused pass that applies a correction.

A loop for another pixel layout fills a tile's `RED`, `GREEN` and `BLUE` planes and calls `seek_row` and `correct_tile`.
"""

import numpy as np
from numpy.typing import NDArray

from unmurk.image import Floats, Image, peak
from unmurk.render.compiled import compiled, inlined, prefetch
from unmurk.render.grade import grade_tile
from unmurk.render.shrink import as_rows
from unmurk.render.tiles import (
    BLUE,
    CACHE_LINE,
    DETAIL,
    GAIN,
    GREEN,
    LEVEL,
    OFFSET,
    ONE,
    RED,
    SURROUND,
    TEST,
    TEXTURE,
    TILE,
    WATER,
    Numbers,
    Program,
    clip,
    luma_of,
    mapped,
    new_tiles,
    rolled,
    seek_row,
    weigh,
)
from unmurk.threads import over_bands


@inlined
def correct_tile(tile: Floats, program: Program, between: tuple[np.float32, np.float32]) -> None:
    """Correct the tile's pixel planes, which are in 0..1, in place."""
    # Several short loops, each with its numbers in registers, run faster than one long one.
    _find_levels(tile, program, between)
    strength, roll_off = program.strength, program.roll_off
    if program.grade.is_needed:
        for x in range(TILE):
            luma = luma_of(tile[RED + x], tile[GREEN + x], tile[BLUE + x])
            tile[TEXTURE + x] = luma - mapped(tile, SURROUND, x, between[1])
    for channel in range(3):
        curve, start = program.polynomial[channel], channel * TILE
        if strength == 1:
            for x in range(start, start + TILE):
                tile[np.uint64(x)] = _tone(curve, rolled(tile[np.uint64(LEVEL + x)], roll_off))
        else:
            for x in range(start, start + TILE):
                toned, original = _tone(curve, rolled(tile[np.uint64(LEVEL + x)], roll_off)), tile[np.uint64(x)]
                tile[np.uint64(x)] = original + strength * (toned - original)
    if program.grade.is_needed:
        grade_tile(tile, program, between[1])


@inlined
def _find_levels(tile: Floats, program: Program, between: tuple[np.float32, np.float32]) -> None:
    """Fill the planes of each pixel's share of water, and of what goes into the tone curves."""
    down, top = between[0], ONE + program.roll_off
    (red, green, blue), (water_red, water_green, water_blue) = program.affine, program.water_affine
    for x in range(TILE):
        r, g, b = tile[RED + x], tile[GREEN + x], tile[BLUE + x]
        test = mapped(tile, TEST + 6, x, down) + r * mapped(tile, TEST, x, down)
        test = clip(test + g * mapped(tile, TEST + 2, x, down) + b * mapped(tile, TEST + 4, x, down))
        tile[WATER + x] = water = test * test * (np.float32(3) - np.float32(2) * test)
        detail = mapped(tile, DETAIL, x, down) * (luma_of(r, g, b) - mapped(tile, SURROUND, x, between[1]))
        white = clip(np.float32(10) * min(r, g, b) - np.float32(9))
        white *= white * program.keep_white
        kept, lift = ONE - white, detail + white * (top - detail)
        mixed = weigh(red, r, g, b) + water * weigh(water_red, r, g, b)
        tile[LEVEL + RED + x] = _level(tile, 0, x, down, mixed) * kept + lift
        mixed = weigh(green, r, g, b) + water * weigh(water_green, r, g, b)
        tile[LEVEL + GREEN + x] = _level(tile, 1, x, down, mixed) * kept + lift
        mixed = weigh(blue, r, g, b) + water * weigh(water_blue, r, g, b)
        tile[LEVEL + BLUE + x] = _level(tile, 2, x, down, mixed) * kept + lift


@inlined
def _level(tile: Floats, channel: int, x: int, down: np.float32, mixed: np.float32) -> np.float32:
    return mixed * mapped(tile, GAIN + 2 * channel, x, down) + mapped(tile, OFFSET + 2 * channel, x, down)


@inlined
def _tone(c: Numbers, t: np.float32) -> np.float32:
    return clip(c[0] + t * (c[1] + t * (c[2] + t * (c[3] + t * (c[4] + t * c[5])))))


@inlined
def store_rgb(tile: Floats, count: int, out: Image, white: np.float32) -> None:
    """Write a tile's first `count` pixels as interleaved RGB whose white is `white`."""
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
    scale = ONE / white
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
                # Rows are taken in turns, which the processor cannot foresee, so each asks for its next tile.
                ahead = 3 * TILE * source.itemsize
                for line in range(ahead, 2 * ahead, CACHE_LINE):
                    prefetch(np.int64(pixels.ctypes.data) + line)
                    prefetch(np.int64(out.ctypes.data) + line)
                down = np.float32(row)
                correct_tile(tile, program, (first[0] + down * pace[0], first[1] + down * pace[1]))
                store_rgb(tile, count, out, white)
        top += rows
