"""The loops that find bright peaks, describe each by the rings around it, and paint them out.

An ellipse is five numbers: its centre's row and column, then a, b and c of the matrix [[a, b], [b, c]] that makes it
from a unit circle.
"""

from math import sqrt

import numpy as np

from unmurk.image import Floats, Image
from unmurk.render.compiled import compiled, inlined

SPOKES = 16
WAVES = np.array([wave(np.arange(SPOKES) * 2 * np.pi / SPOKES) for wave in (np.sin, np.cos)], np.float32)
"""Each spoke's step down, and across."""
RADIUS, HEIGHT, GROUND, SHAPE, LEVELS, COLUMNS = 5, 6, 7, 8, 12, 25
"""A table of peaks starts with the ellipse of each one's foot. From `SHAPE` come ratios, and from `LEVELS` levels."""

_REACHES = np.array([0.5, 1.0, 1.25, 1.5, 1.8, 2.2, 2.7, 3.3, 4.0, 5.0])
"""The rings, as multiples of the outline at half height."""
_FIRST_FOOT, _LAST_FOOT, _CONTEXT = 2, 5, 4
_MEAN, _ROUGH, _LOW, _TILT = range(4)
_FAINTEST, _PACES = 4, 14
_SEARCH = 12


def new_profile() -> Floats:
    """Room for the samples and the figures of each ring."""
    return np.empty((2, len(_REACHES), SPOKES), np.float32)


@compiled
def brighten(rows: Image, scale: np.float32, brightness: Image) -> None:
    """Fill an 8-bit plane with the sums of the channels of an H x 3W picture."""
    for y in range(len(brightness)):
        pixels, out = rows[y], brightness[y]
        for x in range(len(out)):
            total = np.float32(pixels[3 * x]) + np.float32(pixels[3 * x + 1]) + np.float32(pixels[3 * x + 2])
            out[x] = np.int32(min(max(total * scale + np.float32(0.5), np.float32(0)), np.float32(255)))


@inlined
def _nearest(place: float, count: int) -> np.uint64:
    return np.uint64(min(max(int(place + 0.5), 0), count - 1))


@inlined
def _at(plane: Image, y: float, x: float) -> float:
    return float(plane[_nearest(y, plane.shape[0]), _nearest(x, plane.shape[1])])


@inlined
def _on(ellipse: Floats, reach: float, spoke: int, waves: Floats) -> tuple[float, float]:
    down, across = reach * waves[0, spoke], reach * waves[1, spoke]
    return ellipse[0] + ellipse[2] * down + ellipse[3] * across, ellipse[1] + ellipse[3] * down + ellipse[4] * across


@compiled
def find_peaks(small: Image, top: int, bottom: int, full: Image, waves: Floats, peaks: Floats, profile: Floats) -> int:
    """Describe the peaks in some rows of a reduced copy of `full`, and count them. No two are side by side."""
    count, (height, width) = 0, small.shape
    tall, wide = full.shape[0] / height, full.shape[1] / width
    for y in range(max(top, 1), min(bottom, height - 1)):
        above, row, below = small[y - 1], small[y], small[y + 1]
        for x in range(width - 2):
            own = row[x + 1]
            earlier = max(above[x], above[x + 1], above[x + 2], row[x])
            if (own <= earlier) | (own < max(below[x], below[x + 1], below[x + 2], row[x + 2])):
                continue
            rise, lower = 0.0, 0
            for spoke in range(0, SPOKES, 2):
                step = own - _at(small, y + 3 * waves[0, spoke], x + 1 + 3 * waves[1, spoke])
                rise, lower = rise + step / 8, lower + (step > _FAINTEST / 2)
            peak = peaks[count]
            peak[0], peak[1] = (y + 0.5) * tall - 0.5, (x + 1.5) * wide - 0.5
            if rise >= _FAINTEST and lower >= 6 and _outline(full, own - rise / 2, wide, waves, peak, profile[0]):
                count += _describe(full, float(own), waves, peak, profile[0], profile[1])
    return count


@inlined
def _outline(full: Image, level: float, scale: float, waves: Floats, peak: Floats, places: Floats) -> bool:
    """Fit the peak's ellipse to where its spokes fall to `level`. False if it has none of about this scale."""
    y, x, pace = float(peak[0]), float(peak[1]), max(scale / 3, 0.5)
    lengths, total, endless = places[0], 0.0, 0
    for spoke in range(SPOKES):
        paces = 1
        while (
            paces < _PACES and _at(full, y + paces * pace * waves[0, spoke], x + paces * pace * waves[1, spoke]) > level
        ):
            paces += 1
        lengths[spoke] = (paces - 0.5) * pace + 0.3
        total, endless = total + lengths[spoke], endless + (paces == _PACES)
    if endless > 3 or total > 3 * SPOKES * scale or (scale > 1 and total < 0.8 * SPOKES * scale):
        return False
    down = across = tall = skew = wide = 0.0
    for spoke in range(SPOKES):
        length = min(lengths[spoke], 2 * total / SPOKES)  # A spoke may run on into a neighbour.
        places[1, spoke], places[2, spoke] = length * waves[0, spoke], length * waves[1, spoke]
        down, across = down + places[1, spoke] / SPOKES, across + places[2, spoke] / SPOKES
    for spoke in range(SPOKES):
        i, j = places[1, spoke] - down, places[2, spoke] - across
        tall, skew, wide = tall + 2 * i * i / SPOKES, skew + 2 * i * j / SPOKES, wide + 2 * j * j / SPOKES
    # Even spokes meet an ellipse mostly on its flat sides, which these sums of squares make up for.
    area, size = sqrt(tall * wide - skew * skew), sqrt((tall + wide) / 2)
    peak[0], peak[1] = y + 1.6 * down, x + 1.6 * across
    peak[2], peak[3], peak[4] = tall / size, skew / size, wide / size
    peak[RADIUS], peak[SHAPE], peak[SHAPE + 1] = size, 1 - area / (size * size), endless / SPOKES
    jagged = 0.0
    for spoke in range(SPOKES):
        jagged += abs(2 * lengths[spoke] - lengths[spoke - 1] - lengths[(spoke + 1) % SPOKES])
    peak[SHAPE + 2] = jagged / total
    return True


@inlined
def _ring(full: Image, ellipse: Floats, reach: float, waves: Floats, samples: Floats, figures: Floats) -> None:
    mean = down = across = 0.0
    for spoke in range(SPOKES):
        y, x = _on(ellipse, reach, spoke, waves)
        samples[spoke] = value = _at(full, y, x)
        mean, down, across = mean + value, down + value * waves[0, spoke], across + value * waves[1, spoke]
    mean, down, across = mean / SPOKES, 2 * down / SPOKES, 2 * across / SPOKES
    rough = low = 0.0
    for spoke in range(SPOKES):
        rest = samples[spoke] - mean - down * waves[0, spoke] - across * waves[1, spoke]
        rough, low = rough + abs(rest), max(low, -rest)
    figures[_MEAN], figures[_ROUGH], figures[_LOW] = mean, rough / SPOKES, low
    figures[_TILT] = sqrt(down * down + across * across)


@inlined
def _describe(full: Image, top: float, waves: Floats, peak: Floats, samples: Floats, rings: Floats) -> bool:
    """Widen the peak's ellipse to its foot, and fill in the rest of its row. False if it hardly stands out."""
    slack, foot = 0.4 / peak[RADIUS], _FIRST_FOOT  # For the blur of a lens, and of whole pixels.
    for ring in range(len(_REACHES)):
        _ring(full, peak, _REACHES[ring] + slack * (ring > 1), waves, samples[ring], rings[ring])
        if ring == foot + 1 and foot < _LAST_FOOT:
            foot += rings[foot, _MEAN] - rings[ring, _MEAN] > 0.07 * (top - rings[ring, _MEAN])
        if ring == foot + _CONTEXT:
            break
    ground = rings[foot, _MEAN]
    dark = around = crowd = 0.0
    calmest, half = 255.0, (top + ground) / 2
    for ring in range(foot + 1):
        dark = max(dark, ground - rings[ring, _MEAN] + rings[ring, _LOW])
    for ring in range(foot + 1, foot + _CONTEXT + 1):
        around, calmest = around + rings[ring, _ROUGH] / _CONTEXT, min(calmest, rings[ring, _LOW])
        for spoke in range(SPOKES):
            crowd += (samples[ring, spoke] > half) * (top - ground) / (SPOKES * _CONTEXT)
    core, rim, outer = rings[0], rings[foot], rings[foot + _CONTEXT]
    levels = peak[LEVELS:]
    levels[0], levels[1], levels[2] = core[_ROUGH], core[_TILT], rings[1, _ROUGH]
    levels[3], levels[4], levels[5] = rim[_ROUGH], rim[_TILT], outer[_LOW]
    levels[6], levels[7], levels[8], levels[9] = dark, around, calmest, crowd
    peak[-3], peak[-2], peak[-1] = top - core[_MEAN], rings[foot + 1, _MEAN] - ground, outer[_MEAN] - ground
    peak[HEIGHT], peak[GROUND], peak[SHAPE + 3] = top - ground, ground, _REACHES[foot] - 1.5
    for index in range(2, RADIUS + 1):
        peak[index] *= _REACHES[foot] + slack
    return top - ground >= _FAINTEST


@inlined
def _mismatch(now: Floats, before: Image, down: int, across: int, limit: float) -> float:
    """`now` holds three rings' samples, then their rows, then their columns."""
    total = 0.0
    for ring in range(3):
        for spoke in range(SPOKES):
            total += abs(now[ring, spoke] - _at(before, now[3 + ring, spoke] + down, now[6 + ring, spoke] + across))
        if total >= limit:
            break
    return total


@compiled
def compare(now: Image, before: Image, peaks: Floats, waves: Floats, found: Floats, profile: Floats) -> None:
    """Look for each peak's surroundings in the frame before.

    `found` gets how rough they are, how much they differ from their best match, and the rise since then at the peak.
    """
    samples, rings = profile[0], profile[1]
    for index in range(len(peaks)):
        peak = peaks[index]
        for ring in range(3):
            reach = 1 + (ring + 1) * (0.3 + 1 / peak[RADIUS])
            _ring(now, peak, reach, waves, samples[ring], rings[ring])
            for spoke in range(SPOKES):
                samples[3 + ring, spoke], samples[6 + ring, spoke] = _on(peak, reach, spoke, waves)
        best, down, across = _mismatch(samples, before, 0, 0, 1e9), 0, 0
        for i in range(-_SEARCH, _SEARCH + 1):
            for j in range(-_SEARCH, _SEARCH + 1):
                mismatch = _mismatch(samples, before, i, j, best)
                if mismatch < best:
                    best, down, across = mismatch, i, j
        found[index, 0] = (rings[0, _ROUGH] + rings[1, _ROUGH] + rings[2, _ROUGH]) / 3
        found[index, 1] = best / (3 * SPOKES)
        found[index, 2] = _at(now, peak[0], peak[1]) - _at(before, peak[0] + down, peak[1] + across)


@inlined
def _read_rim(picture: Image, ellipse: Floats, waves: Floats, rim: Floats) -> None:
    """Three rows for the channels, and one of weights, by which another speck on the rim does not spread inwards."""
    mean = spread = 0.0
    for spoke in range(SPOKES):
        y, x = _on(ellipse, 1.0, spoke, waves)
        pixel = picture[_nearest(y, picture.shape[0]), _nearest(x, picture.shape[1])]
        for channel in range(3):
            rim[channel, spoke] = pixel[min(channel, len(pixel) - 1)]
        rim[3, spoke] = rim[0, spoke] + rim[1, spoke] + rim[2, spoke]
        mean += rim[3, spoke] / SPOKES
    for spoke in range(SPOKES):
        spread += abs(rim[3, spoke] - mean) / SPOKES
    for spoke in range(SPOKES):
        odd = max(rim[3, spoke] - mean, 0.0) / (1.5 * spread + 1e-9)
        rim[3, spoke] = 1 / (1 + odd * odd * odd * odd)


@compiled
def paint_out(
    picture: Image, specks: Floats, steps: tuple[int, int], rounding: np.float32, waves: Floats, rim: Floats
) -> None:
    """Fill ellipses from their rims, each by the share that follows it in `specks`.

    The picture is H x W x 1 or 3, with a sample for each `steps` rows and columns. `rim` is 5 x `SPOKES`.
    """
    height, width, channels = picture.shape
    for index in range(len(specks)):
        speck, ellipse = specks[index], rim[4]
        for axis in range(2):
            ellipse[axis] = (speck[axis] + 0.5) / (steps[1] if axis else steps[0]) - 0.5
        y, x = ellipse[0], ellipse[1]
        a, b, c = speck[2] / steps[0], speck[3] * 2 / (steps[0] + steps[1]), speck[4] / steps[1]
        ellipse[2], ellipse[3], ellipse[4], area = a, b, c, a * c - b * b
        _read_rim(picture, ellipse, waves, rim)
        tall, wide = sqrt(a * a + b * b), sqrt(b * b + c * c)
        for row in range(max(int(y - tall), 0), min(int(y + tall) + 1, height)):
            for column in range(max(int(x - wide), 0), min(int(x + wide) + 1, width)):
                down, across = (c * (row - y) - b * (column - x)) / area, (a * (column - x) - b * (row - y)) / area
                reach, pixel = down * down + across * across, picture[row, column]
                if reach >= 1:
                    continue
                total = first = second = third = 0.0
                for spoke in range(SPOKES):
                    weight = rim[3, spoke] / (1.05 + reach - 2 * (down * waves[0, spoke] + across * waves[1, spoke]))
                    total, first = total + weight, first + weight * rim[0, spoke]
                    second, third = second + weight * rim[1, spoke], third + weight * rim[2, spoke]
                share = speck[5] * min(5 - 5 * reach, 1.0)
                for channel in range(channels):
                    fill = (first if channel == 0 else second if channel == 1 else third) / total
                    pixel[channel] = pixel[channel] + share * (fill - pixel[channel]) + rounding
