"""Evening out lamps: a smooth map of gains that lifts the dark parts of a picture, and can clip nothing.

A pixel whose brightest channel is m, under gains g whose luma is k, becomes  x * g / (1 + (k - 1) * m).  So black and
white stay where they are, a bright object in a dark corner keeps its texture, and a laser's dot keeps its hue.
"""

import numpy as np

from unmurk.filters import resample
from unmurk.image import LUMA, Floats, Image, peak
from unmurk.planes import Planes
from unmurk.render.compiled import compiled, inlined
from unmurk.render.tiles import weigh
from unmurk.render.yuv import conversion
from unmurk.threads import over_bands

MAP_SIDE = 32
_DEGREE, _ROUNDS, _OUTLYING = 6, 6, 0.12
_STRONGEST, _WEAKEST, _MOST_TINT = 7, 0.4, 1.35
_LIT_SHARE, _BRIGHTEST_AIM = 0.75, 0.6
_DARK = 0.02
_LAMP_SECONDS, _NEW_LAMPS = 0.5, 0.4
_RED, _GREEN, _BLUE = LUMA


def lamp_gains(pictures: list[Floats]) -> Floats:
    """The map that evens out the light which small RGB pictures share."""
    logs = np.log(np.stack([resample(picture, MAP_SIDE, MAP_SIDE) for picture in pictures]).clip(0, 1) + _DARK)
    levels = np.median(logs, axis=(1, 2), keepdims=True)
    typical = np.median(logs - levels, axis=0) + np.median(levels, axis=0)
    light = (np.exp(_surface(typical.reshape(-1, 3))) - _DARK).clip(0.005, 0.95)
    hue = (light + _DARK) / (light @ LUMA + _DARK)[:, None]
    tint = (np.average(hue, axis=0, weights=light[:, 1] ** 2) / hue).clip(1 / _MOST_TINT, _MOST_TINT)
    tint /= (tint @ LUMA)[:, None]
    brightest, tinted = light.max(axis=1, keepdims=True), (light * tint).max(axis=1, keepdims=True)
    # The well-lit part stays as it is, in brightness and in colour, and the rest is brought to it.
    aim = min(np.quantile(brightest, _LIT_SHARE), max(_BRIGHTEST_AIM, np.quantile(brightest, 0.2)))
    wanted = aim * (1 - brightest) / np.maximum(tinted - aim * brightest, 1e-3)
    gain = np.maximum(wanted / (1 + (wanted / _STRONGEST) ** 4) ** 0.25, _WEAKEST)
    return (gain * tint).reshape(typical.shape).astype(np.float32)


def _surface(logs: Image) -> Image:
    """A smooth surface through the ground, which passes by whatever stands out from it."""
    y, x = np.mgrid[-1 : 1 : MAP_SIDE * 1j, -1 : 1 : MAP_SIDE * 1j].reshape(2, -1)
    degrees = np.add.outer(*[np.arange(_DEGREE + 1)] * 2).ravel()
    terms = np.polynomial.legendre.legvander2d(x, y, [_DEGREE] * 2)[:, degrees <= _DEGREE]
    stiffness, weights = np.diag(0.02 * np.maximum(degrees[degrees <= _DEGREE] - 2, 0) ** 4), np.ones(len(logs))
    for _ in range(_ROUNDS):
        weighted = terms.T * weights / weights.mean()
        surface = terms @ np.linalg.solve(weighted @ terms + stiffness, weighted @ logs)
        weights = 1 / (1 + np.square((logs - surface) / _OUTLYING).mean(axis=1))
    return surface


class SteadyLamps:
    """Follows a clip's gains slowly enough that what swims by does not make them flicker."""

    def __init__(self) -> None:
        self._last: tuple[float, Floats] | None = None

    def see(self, seconds: float, gains: Floats) -> Floats:
        if self._last is not None:
            then, earlier = self._last
            change = np.log(gains / earlier)
            if np.abs(change).mean() < _NEW_LAMPS:
                gains = earlier * np.exp(change * -np.expm1(-abs(seconds - then) / _LAMP_SECONDS), dtype=np.float32)
        self._last = seconds, gains
        return gains


def evened(image: Image, gains: Floats, strength: float = 1, threads: int | None = None) -> Image:
    """A copy of an RGB picture under the gains."""
    source, result = np.ascontiguousarray(image), np.empty(image.shape, image.dtype)
    rows, white = _rows(gains, image.shape[1], strength), np.float32(peak(image.dtype))
    over_bands(lambda top, end: _even_rows(top, end, source, result, rows, white), len(image), image.size // 3, threads)
    return result


def _rows(gains: Floats, width: int, strength: float) -> Floats:
    """The map at full width."""
    return np.ascontiguousarray(np.exp(strength * resample(np.log(gains), len(gains), width)), np.float32)


@inlined
def _between_rows(rows: Floats, y: int, height: int) -> tuple[Floats, Floats, np.float32]:
    down = min(max((y + 0.5) * len(rows) / height - 0.5, 0.0), len(rows) - 1.0)
    return rows[int(down)], rows[min(int(down) + 1, len(rows) - 1)], np.float32(down - int(down))


@inlined
def _under(
    red: np.float32, green: np.float32, blue: np.float32, between: tuple[Floats, Floats, np.float32], x: int
) -> tuple[np.float32, np.float32, np.float32]:
    upper, lower, down = between
    for_red = upper[x, 0] + down * (lower[x, 0] - upper[x, 0])
    for_green = upper[x, 1] + down * (lower[x, 1] - upper[x, 1])
    for_blue = upper[x, 2] + down * (lower[x, 2] - upper[x, 2])
    one, gain = np.float32(1), _RED * for_red + _GREEN * for_green + _BLUE * for_blue
    most = min(max(red, green, blue, np.float32(0)), one)
    share = one / (one + (gain - one) * most)
    bright = most * most  # The tint fades out towards white, which it would stain.
    return (
        red * share * (for_red + bright * (gain - for_red)),
        green * share * (for_green + bright * (gain - for_green)),
        blue * share * (for_blue + bright * (gain - for_blue)),
    )


@compiled
def _even_rows(top: int, bottom: int, source: Image, result: Image, rows: Floats, white: np.float32) -> None:
    scale, rounding, zero = np.float32(1) / white, np.float32(0 if white == 1 else 0.5), np.float32(0)
    for y in range(top, bottom):
        between, pixels = _between_rows(rows, y, len(source)), source[y]
        for x in range(source.shape[1]):
            red, green = np.float32(pixels[x, 0]) * scale, np.float32(pixels[x, 1]) * scale
            red, green, blue = _under(red, green, np.float32(pixels[x, 2]) * scale, between, x)
            result[y, x, 0] = min(max(red * white, zero), white) + rounding
            result[y, x, 1] = min(max(green * white, zero), white) + rounding
            result[y, x, 2] = min(max(blue * white, zero), white) + rounding


def even_planes(planes: Planes, gains: Floats, strength: float = 1, threads: int | None = None) -> None:
    """The same for a video frame, in place."""
    coding = planes.coding
    # PQ spends its codes far more evenly over the stops, so the same change of light is a smaller gain in them.
    rows = _rows(gains, planes.width, strength * (0.55 if coding.hdr == "pq" else 1))
    how = conversion(coding)
    frame = *planes.arrays, planes.width, planes.chroma_width, rows, how.to_rgb, how.to_codes, how.top_code
    over_bands(lambda top, bottom: _even_planes(top, bottom, *frame), len(planes.cb), planes.luma.size, threads)


@compiled
def _even_planes(
    top: int,
    bottom: int,
    luma: Image,
    cb: Image,
    cr: Image,
    width: int,
    chroma_width: int,
    rows: Floats,
    to_rgb: tuple[tuple[np.float32, ...], ...],
    to_codes: tuple[tuple[np.float32, ...], ...],
    top_code: np.float32,
) -> None:
    tall, wide = 1 + (len(cb) < len(luma)), 1 + (chroma_width < width)
    zero, half = np.float32(0), np.float32(0.5)
    for row in range(top, bottom):
        between = _between_rows(rows, row, len(cb))
        for column in range(chroma_width):
            u, v, new_u, new_v, count = np.float32(cb[row, column]), np.float32(cr[row, column]), zero, zero, zero
            for y in range(row * tall, min((row + 1) * tall, len(luma))):
                for x in range(column * wide, min((column + 1) * wide, width)):
                    level = np.float32(luma[y, x])
                    r, g = weigh(to_rgb[0], level, u, v), weigh(to_rgb[1], level, u, v)
                    r, g, b = _under(r, g, weigh(to_rgb[2], level, u, v), between, x)
                    luma[y, x] = min(max(weigh(to_codes[0], r, g, b), zero), top_code) + half
                    new_u, new_v = new_u + weigh(to_codes[1], r, g, b), new_v + weigh(to_codes[2], r, g, b)
                    count += np.float32(1)
            cb[row, column] = min(max(new_u / count, zero), top_code) + half
            cr[row, column] = min(max(new_v / count, zero), top_code) + half
