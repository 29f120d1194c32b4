"""The loops that split a plane into bands of detail, measure the bands, and put them together with less noise.

A pyramid is one array with `BANDS` + 1 levels, one below the other, each half as tall and as wide as the one before.
"""

import numpy as np

from unmurk.image import Floats
from unmurk.render.compiled import compiled, inlined
from unmurk.render.tiles import CACHE_LINE

BANDS, MEASURED_BANDS = 5, 3
CELL = 32
"""The side of the squares in which bands are measured."""
_ONE, _THREE = np.float32(1), np.float32(3)


def new_pyramids(count: int, height: int, width: int) -> tuple[Floats, Floats]:
    """Room for `count` planes of at most this size, and the spare rows that the loops need."""
    length = (width // 32 + 1) * 32 + 16  # Whole cache lines, and never a power of two.
    rows = 2 * height + BANDS
    room = np.empty((count * rows + 4) * length, np.float32)
    lines = room[-room.ctypes.data % CACHE_LINE // room.itemsize :][: (count * rows + 3) * length].reshape(-1, length)
    return lines[3:].reshape(count, rows, length), lines[:3]


@inlined
def _side(full: int, level: int) -> int:
    return ((full - 1) >> level) + 1


@inlined
def _level(pyramid: Floats, height: int, level: int) -> Floats:
    top = 0
    for finer in range(level):
        top += _side(height, finer)
    return pyramid[top:]


@inlined
def _halve(fine: Floats, coarse: Floats, height: int, width: int, spare: Floats) -> None:
    """Filter by 1 3 3 1 both ways."""
    sums, left, right, half = spare[0], spare[1], spare[2], _side(width, 1)
    for y in range(_side(height, 1)):
        first, second = fine[max(2 * y - 1, 0)], fine[2 * y]
        third, fourth, out = fine[min(2 * y + 1, height - 1)], fine[min(2 * y + 2, height - 1)], coarse[y]
        for x in range(width):
            sums[x + 1] = first[x] + fourth[x] + _THREE * (second[x] + third[x])
        sums[0], sums[width + 1], sums[width + 2] = sums[1], sums[width], sums[width]
        for x in range(half + 1):  # In pairs, which a processor loads far faster than every second sample.
            left[x], right[x] = sums[2 * x] + _THREE * sums[2 * x + 1], _THREE * sums[2 * x] + sums[2 * x + 1]
        for x in range(half):
            out[x] = (left[x] + right[x + 1]) * np.float32(1 / 64)


@inlined
def _add_doubled(row: Floats, coarse: Floats, y: int, height: int, width: int, sign: np.float32, line: Floats) -> None:
    """Add row `y` of `coarse`, stretched bilinearly to `height` x `width`."""
    near, far = coarse[y // 2], coarse[min(max(y // 2 + 2 * (y % 2) - 1, 0), _side(height, 1) - 1)]
    half, weight = _side(width, 1), sign * np.float32(1 / 16)
    for x in range(half):
        line[x + 1] = weight * (_THREE * near[x] + far[x])
    line[0], line[half + 1] = line[1], line[half]
    for x in range(half):
        middle = _THREE * line[x + 1]
        row[2 * x] += middle + line[x]
        row[2 * x + 1] += middle + line[x + 2]


@inlined
def _split(pyramid: Floats, height: int, width: int, bands: int, spare: Floats) -> None:
    for level in range(bands):
        fine, rows, columns = _level(pyramid, height, level), _side(height, level), _side(width, level)
        coarse = fine[rows:]
        _halve(fine, coarse, rows, columns, spare)
        for y in range(rows):
            _add_doubled(fine[y], coarse, y, rows, columns, -_ONE, spare[0])


@compiled
def smooth(pyramid: Floats, height: int, width: int, limits: Floats, share: np.float32, spare: Floats) -> None:
    """Take `share` of each band out of the first level, wherever the band's mean square lies below its limit."""
    _split(pyramid, height, width, BANDS, spare)
    squares, above = spare[1], spare[2]
    for level in range(BANDS - 1, -1, -1):
        band, rows, columns = _level(pyramid, height, level), _side(height, level), _side(width, level)
        scale = _ONE / (np.float32(9) * limits[level] + np.float32(1e-14))
        for x in range(columns):
            above[x] = band[0, x] * band[0, x]
        for y in range(rows):
            row, below = band[y], band[min(y + 1, rows - 1)]
            for x in range(columns):
                own = row[x] * row[x]
                squares[x + 1] = above[x] + own + below[x] * below[x]
                above[x] = own
            squares[0], squares[columns + 1] = squares[1], squares[columns]
            for x in range(columns):
                ratio = (squares[x] + squares[x + 1] + squares[x + 2]) * scale
                row[x] *= _ONE - share / (_ONE + ratio * ratio)
            _add_doubled(row, band[rows:], y, rows, columns, _ONE, spare[0])


@compiled
def measure(pyramids: Floats, height: int, width: int, moments: Floats, spare: Floats) -> None:
    """Fill `moments`, cells x bands x planes x planes, with the bands' mean products along a strip of cells."""
    for plane in range(len(pyramids)):
        _split(pyramids[plane], height, width, MEASURED_BANDS, spare)
    sums = spare[0]
    for level in range(MEASURED_BANDS):
        rows, columns = _side(height, level), _side(width, level)
        rim = 1 if rows > 2 else 0  # In the outer rows a slope would pass for detail.
        for first in range(len(pyramids)):
            for second in range(first + 1):
                for x in range(columns):
                    sums[x] = 0
                for y in range(rim, rows - rim):
                    one, other = _level(pyramids[first], height, level)[y], _level(pyramids[second], height, level)[y]
                    for x in range(columns):
                        sums[x] += one[x] * other[x]
                for cell in range(len(moments)):
                    start = cell * (CELL >> level)
                    covered, total = sums[start : min(start + (CELL >> level), columns)], np.float32(0)
                    for x in range(len(covered)):
                        total += covered[x]
                    mean = total / np.float32(len(covered) * (rows - 2 * rim))
                    moments[cell, level, first, second] = moments[cell, level, second, first] = mean
