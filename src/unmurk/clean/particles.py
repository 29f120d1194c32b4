"""Removing backscatter and marine snow.

Every bright peak is described by the rings around it, and a very small network tells specks from what belongs to the
scene. `training/particles.py` fits it.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np

from unmurk.clean import rings
from unmurk.clean.rings import GROUND, HEIGHT, LEVELS, RADIUS, SHAPE, WAVES
from unmurk.clean.windows import each_plane
from unmurk.image import Floats, Image, peak
from unmurk.planes import Planes
from unmurk.render.shrink import as_rows, shrink_plane
from unmurk.threads import over_bands

WEIGHTS = Path(__file__).with_name("particles.npz")

Colours = Callable[[Image, Image], Image]
"""R, G and B in 8-bit levels, at some rows and columns."""

_COARSEST, _FEWEST_SCALES = 110, 4
"""Peaks are sought in ever smaller copies, down to about this long side."""
_PIXELS_AT_ONCE = 1 << 20
_USUAL_CERTAINTY = 0.13
_LARGE = 12
"""Beyond this radius a mistake shows more, so it takes more evidence."""
_HOPELESS, _SWAYS = -3.0, (-10, 0, 4)
"""In log odds: what the frame before cannot redeem, and how it sways the verdict on an old and a new peak."""


class Particles:
    """Removes the specks from one picture, or from each frame of a clip in turn."""

    def __init__(self) -> None:
        self._before: Image | None = None

    def from_image(self, image: Image, inside: Image | None, amount: float, threads: int | None) -> Image:
        """An H x W x 3 picture without them."""
        specks = self._specks(brightness_of(image), partial(colours_of, image), inside, amount, threads)
        if len(specks):
            image = image.copy()
            paint_out(image, specks)
        return image

    def from_planes(self, planes: Planes, inside: Image | None, amount: float, threads: int | None) -> None:
        """In place."""
        luma = planes.luma[:, : planes.width]
        brightness = (luma >> (planes.coding.bits - 8)).astype(np.uint8)
        specks = self._specks(brightness, partial(_colours_of_planes, planes), inside, amount, threads)
        for plane, _ in each_plane(planes, None) if len(specks) else ():
            steps = 1 + (len(plane) < len(luma)), 1 + (plane.shape[1] < planes.width)
            paint_out(painted := np.ascontiguousarray(plane[..., None]), specks, steps)
            plane[:] = painted[..., 0]

    def _specks(
        self, brightness: Image, colours: Colours, inside: Image | None, amount: float, threads: int | None
    ) -> Floats:
        if inside is not None:
            brightness *= inside
        before, self._before = self._before, brightness

        def judged(peaks: Floats) -> Floats:
            if inside is not None:
                peaks = peaks[_is_inside(peaks, inside)]
            odds = log_odds(features(peaks, colours))
            return np.column_stack([peaks, odds])[odds > _HOPELESS]

        table = find_peaks(brightness, judged, threads)
        peaks, odds = table[:, :-1].copy(), table[:, -1] + _snowiness(table[:, -1])
        odds -= (peaks[:, RADIUS] / _LARGE - 1).clip(0, 3) / 2
        if before is not None and before.shape == brightness.shape:
            doubtful = odds > _HOPELESS
            odds[doubtful] += np.interp(_novelty(peaks[doubtful], brightness, before), (-1, 0, 1), _SWAYS)
        # The first half of the control fades the surest specks; all of it brings in those that are less sure.
        shares = min(2 * amount, 1) ** 1.5 * (0.5 + (odds - 1.5 * (1 - amount)) / 2).clip(0, 1)
        return as_specks(peaks, shares)[shares > 0]


def _snowiness(odds: Floats) -> float:
    """In log odds. Specks come in crowds: where few of the likely peaks are certain, the rest are the scene's own."""
    certain, likely = ((odds - least + 0.5).clip(0, 1).sum() for least in (2, -2))
    return 1.5 * float(np.log((certain + 0.5) / (likely + 2) / _USUAL_CERTAINTY).clip(-2, 0.5))


def brightness_of(image: Image) -> Image:
    brightness = np.empty(image.shape[:2], np.uint8)
    rings.brighten(as_rows(image), np.float32(85 / peak(image.dtype)), brightness)
    return brightness


def colours_of(image: Image, rows: Image, columns: Image) -> Image:
    return image[rows.clip(0, len(image) - 1), columns.clip(0, image.shape[1] - 1)] * np.float32(
        255 / peak(image.dtype)
    )


def _colours_of_planes(planes: Planes, rows: Image, columns: Image) -> Image:
    """Near enough for any coding."""
    height, width = planes.shape
    rows, columns = rows.clip(0, height - 1), columns.clip(0, width - 1)
    luma, cb, cr = (
        plane[rows * len(plane) // height, columns * plane.shape[1] // width] / 2 ** (planes.coding.bits - 8) - 128
        for plane, _ in each_plane(planes, None)
    )
    return np.stack([luma + 1.57 * cr, luma - 0.19 * cb - 0.47 * cr, luma + 1.86 * cb], axis=-1) + 128


def find_peaks(brightness: Image, then: Callable[[Floats], Floats], threads: int | None) -> Floats:
    """What `then` makes of the tables of peaks, which it is given in parts, from the smallest peaks to the largest."""
    copies = [brightness]
    while len(copies) < _FEWEST_SCALES or max(copies[-1].shape) > 2 * _COARSEST:
        height, width = copies[-1].shape
        copies.append((shrink_plane(copies[-1], width, -(-height // 2), -(-width // 2)) + 0.5).astype(np.uint8))
    step = 2 * max(_PIXELS_AT_ONCE // (2 * brightness.shape[1]), 1)
    parts = [(small, top) for small in copies for top in range(0, len(small), step)]
    results: list[Floats] = [np.empty(0, np.float32)] * len(parts)

    def band(first: int, last: int) -> None:
        peaks = np.empty((min(step, len(brightness)) * brightness.shape[1] // 3 + 1, rings.COLUMNS), np.float32)
        for index, (small, top) in enumerate(parts[first:last], first):
            count = rings.find_peaks(small, top, top + step, brightness, WAVES, peaks, rings.new_profile())
            results[index] = then(peaks[:count].copy())

    over_bands(band, len(parts), brightness.size, threads)
    return np.concatenate(results)


def _rim(peaks: Floats, reach: float, every: int) -> tuple[Image, Image]:
    """Whole rows and columns around each peak, at `reach` times its radius."""
    (y, x, a, b, c), (down, across) = peaks[:, :RADIUS].T[..., None], reach * WAVES[:, ::every]
    return (y + a * down + b * across + 0.5).astype(np.intp), (x + b * down + c * across + 0.5).astype(np.intp)


def _is_inside(peaks: Floats, inside: Image) -> Image:
    """Whether all that is read to judge and to fill a peak is scene."""
    rows, columns = np.concatenate([_rim(peaks, reach, 1) for reach in (0, 0.3, 1)], axis=2)
    return inside[rows.clip(0, len(inside) - 1), columns.clip(0, inside.shape[1] - 1)].all(axis=1)


def features(peaks: Floats, colours: Colours) -> Floats:
    """What the network reads: each peak's size, shape, surroundings and colour, mostly against its own height."""
    height = peaks[:, HEIGHT, None]
    rim = colours(*_rim(peaks, 1, 2))
    ground, motley = rim.mean(axis=1), np.diff(rim).std(axis=1) + 0.5
    added = colours(*_rim(peaks, 0.3, 4)).mean(axis=1) - ground
    veiling = added / (280 - ground).clip(10) * (280 - ground.mean(axis=1, keepdims=True))  # Even, under white.
    columns = [
        np.log(np.minimum(peaks[:, RADIUS, None], 16) / 4),
        np.log(height / 20),
        peaks[:, GROUND, None] / 64 - 2,
        3 * peaks[:, SHAPE:LEVELS],
        np.log((peaks[:, LEVELS:-3].clip(0) + 0.3) / height + 0.01) + 2,
        np.arcsinh(10 * peaks[:, -3:] / height),
        np.arcsinh(3 * np.diff(added) / height),
        np.arcsinh(np.diff(added) / motley),
        np.log(motley / height) + 2,
        np.arcsinh(5 * np.diff(veiling) / height),
        np.diff(ground) / 50,
    ]
    return np.hstack(columns, dtype=np.float32)


@cache
def _layers() -> list[Floats]:
    with np.load(WEIGHTS) as stored:
        return list(stored.values())


def log_odds(described: Floats) -> Floats:
    """That each peak is a speck. Without BLAS, whose sums may depend on its threads."""
    first, bias, last, offset = _layers()
    return np.einsum("ph,h->p", np.maximum(np.einsum("pf,hf->ph", described, first) + bias, 0), last[0]) + offset


def _novelty(peaks: Floats, now: Image, before: Image) -> Floats:
    """From -1 for a peak that moved with its surroundings, to 1 for one that is new there. 0 in blank water."""
    found = np.empty((len(peaks), 3), np.float32)
    rings.compare(now, before, peaks, WAVES, found, rings.new_profile())
    rough, mismatch, rise = found.T
    trust = (2 - 2 * (mismatch + 0.5) / (rough + 0.01)).clip(0, 1)
    return trust * (4 * rise / peaks[:, HEIGHT] - 2).clip(-1, 1)


def as_specks(peaks: Floats, shares: Floats) -> Floats:
    return np.hstack([peaks[:, :RADIUS], shares[:, None]], dtype=np.float32)


def paint_out(picture: Image, specks: Floats, steps: tuple[int, int] = (1, 1)) -> None:
    rounding = np.float32(0 if picture.dtype == np.float32 else 0.5)
    rings.paint_out(picture, specks, steps, rounding, WAVES, np.empty((5, rings.SPOKES), np.float32))
