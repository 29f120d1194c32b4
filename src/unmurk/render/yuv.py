"""Applying a correction straight to a video frame's Y, Cb and Cr planes, with no RGB frame in between."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmurk.image import Floats, Image
from unmurk.planes import Coding, Planes
from unmurk.render import hdr
from unmurk.render.compiled import compiled, inlined
from unmurk.render.kernel import correct_tile
from unmurk.render.shrink import shrink_plane
from unmurk.render.tiles import BLUE, GREEN, RED, TILE, Program, clip, new_tiles, seek_row, weigh
from unmurk.threads import over_bands

# A tile's chroma, at luma resolution: as read, then summed over the corrected rows that share it.
_CB, _CR, _NEW_CB, _NEW_CR = 0, TILE, 2 * TILE, 3 * TILE
_HALF = np.float32(0.5)


class _Conversion(NamedTuple):
    to_rgb: tuple[tuple[np.float32, ...], ...]
    to_codes: tuple[tuple[np.float32, ...], ...]
    top_code: np.float32
    transfer: Floats
    """Empty for SDR."""
    primaries: Floats


@cache
def conversion(coding: Coding) -> _Conversion:
    luma = np.array([coding.red_weight, 1 - coding.red_weight - coding.blue_weight, coding.blue_weight])
    rows = [luma, (np.eye(3)[2] - luma) / (2 - 2 * luma[2]), (np.eye(3)[0] - luma) / (2 - 2 * luma[0])]
    step, top = 2 ** (coding.bits - 8), 2**coding.bits - 1
    spans = [top] * 3 if coding.full_range else [219 * step, 224 * step, 224 * step]
    to_codes = np.eye(4)
    to_codes[:3, :3] = np.array(spans)[:, None] * rows
    to_codes[:3, 3] = 0 if coding.full_range else 16 * step, 128 * step, 128 * step
    forward, back = (tuple(map(tuple, m[:3].astype(np.float32))) for m in (np.linalg.inv(to_codes), to_codes))
    transfer = hdr.tables(coding.hdr) if coding.hdr else np.zeros((0, 0), np.float32)
    return _Conversion(forward, back, np.float32(top), transfer, hdr.gamut(coding.wide_gamut))


def shown(planes: Planes, height: int, width: int) -> Floats:
    """An area-averaged SDR RGB copy in 0..1: the picture as a method sees it."""
    sources = (planes.luma, planes.width), (planes.cb, planes.chroma_width), (planes.cr, planes.chroma_width)
    codes = np.stack([shrink_plane(plane, used, height, width).ravel() for plane, used in sources])
    picture = np.empty((height, width, 3), np.float32)
    _show(codes, picture.reshape(-1), conversion(planes.coding), new_tiles(1)[0][0], np.empty(hdr.SPARE, np.float32))
    return picture


def correct(planes: Planes, program: Program, threads: int | None = None, into: Coding | None = None) -> None:
    """Run `program` in place. `into` is another coding to leave it in."""
    if program.strength == 0 and not program.grade.is_needed and into is None:
        return
    height, rows = len(planes.luma), len(planes.cb)
    # Each field of an interlaced frame has chroma rows of its own.
    fields = 2 if planes.interlaced and height == 2 * rows and rows % 2 == 0 else 1
    frame = planes.luma, planes.cb, planes.cr, planes.width, planes.chroma_width < planes.width, fields
    conversions = conversion(planes.coding), conversion(into or planes.coding)

    def band(top: int, bottom: int) -> None:
        tiles, held = new_tiles(planes.width)
        chromas, spare = np.zeros((len(tiles), 4 * TILE), np.float32), np.empty(hdr.SPARE, np.float32)
        _correct(top, bottom, *frame, program, *conversions, (tiles, held, chromas, spare))

    over_bands(band, rows, height * planes.width, threads)


@inlined
def _load(tile: Floats, spare: Floats, count: int, luma: Image, cb: Floats, cr: Floats, how: _Conversion) -> None:
    red, green, blue = how.to_rgb
    for x in range(count):
        y, u, v = np.float32(luma[x]), cb[x], cr[x]
        tile[RED + x] = clip(weigh(red, y, u, v))
        tile[GREEN + x] = clip(weigh(green, y, u, v))
        tile[BLUE + x] = clip(weigh(blue, y, u, v))
    if len(how.transfer):
        hdr.to_sdr(tile, spare, how.transfer, how.primaries)


@inlined
def _store(tile: Floats, spare: Floats, count: int, luma: Image, chroma: Floats, how: _Conversion) -> None:
    if len(how.transfer):
        hdr.from_sdr(tile, spare, how.transfer, how.primaries)
    to_luma, to_cb, to_cr = how.to_codes
    for x in range(count):
        r, g, b = tile[RED + x], tile[GREEN + x], tile[BLUE + x]
        luma[x] = np.int32(weigh(to_luma, r, g, b) + _HALF)
        chroma[_NEW_CB + x] += weigh(to_cb, r, g, b)
        chroma[_NEW_CR + x] += weigh(to_cr, r, g, b)


@compiled
def _show(codes: Floats, picture: Floats, how: _Conversion, tile: Floats, spare: Floats) -> None:
    for start in range(0, codes.shape[1], TILE):
        count, pixels = min(TILE, codes.shape[1] - start), picture[3 * start :]
        _load(tile, spare, count, codes[0, start:], codes[1, start:], codes[2, start:], how)
        for x in range(count):
            pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2] = tile[RED + x], tile[GREEN + x], tile[BLUE + x]


@inlined
def _spread(codes: Image, count: int, halved: bool, spread: Floats, sums: Floats) -> None:
    if halved:
        for x in range((count + 1) // 2):
            spread[2 * x] = spread[2 * x + 1] = codes[x]
    else:
        for x in range(count):
            spread[x] = codes[x]
    for x in range(TILE):
        sums[x] = 0


@inlined
def _gather(codes: Image, count: int, halved: bool, sums: Floats, rows: int, top_code: np.float32) -> None:
    share = np.float32(1 / rows)
    if halved:
        if count % 2:
            sums[count] = sums[count - 1]
        for x in range((count + 1) // 2):
            codes[x] = np.int32(min((sums[2 * x] + sums[2 * x + 1]) * share * _HALF + _HALF, top_code))
    else:
        for x in range(count):
            codes[x] = np.int32(min(sums[x] * share + _HALF, top_code))


@compiled
def _correct(
    top: int,
    bottom: int,
    luma: Image,
    cb: Image,
    cr: Image,
    width: int,
    halved: bool,
    fields: int,
    program: Program,
    reading: _Conversion,
    writing: _Conversion,
    buffers: tuple[Floats, NDArray[np.int64], Floats, Floats],
) -> None:
    """Correct chroma rows `top` to `bottom`, and the luma rows that share them."""
    height, stride = len(luma), TILE // 2 if halved else TILE
    tall = 2 if len(cb) < height else 1
    tiles, held, chromas, spare = buffers
    for row in range(top, bottom):
        first = (row - row % fields) * tall + row % fields
        rows = min(tall, height - first)
        for member in range(rows):
            y = first + member * fields
            between = seek_row(tiles, held, program, y, height, width)
            for index in range(len(tiles)):
                tile, chroma, count = tiles[index], chromas[index], min(TILE, width - index * TILE)
                pixels, blue, red = luma[y, index * TILE :], cb[row, index * stride :], cr[row, index * stride :]
                if member == 0:
                    _spread(blue, count, halved, chroma[_CB:], chroma[_NEW_CB:])
                    _spread(red, count, halved, chroma[_CR:], chroma[_NEW_CR:])
                _load(tile, spare, count, pixels, chroma[_CB:], chroma[_CR:], reading)
                correct_tile(tile, program, between)
                _store(tile, spare, count, pixels, chroma, writing)
                if member == rows - 1:
                    _gather(blue, count, halved, chroma[_NEW_CB:], rows, writing.top_code)
                    _gather(red, count, halved, chroma[_NEW_CR:], rows, writing.top_code)
