"""Estimating the water's optics from pixels whose distance is known.

As in Sea-thru, backscatter comes from the darkest pixels at each distance, and attenuation from their average colour.
The paper fits one after the other. Here they are fitted together, under weak priors, so that scenery which changes with
distance is less often taken for water.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from unmurk.correction.optics import Optics
from unmurk.image import LUMA, Image

_BANDS, _DARKEST, _FEWEST_PIXELS = 24, 0.01, 30
_SUMMARY_PIXELS = 20_000
_BRIGHT, _CLIPPED = 0.98, 0.97
_ROUNDS, _NUDGE = 15, 1e-4
_FLOOR = 1e-3  # Of linear light: what noise and rounding hide.
# How far a band's average and brightest stray through its scenery, in brightness and in colour; then its darkest.
_STRAY_MEAN, _STRAY_BRIGHTEST, _STRAY_DARKEST = (1.2, 0.2), (0.6, 0.1), 0.025
_VIEWS_IN_A_PICTURE = 2
_FAINTEST = 0.04
"""Of the nearest surfaces' signal: where less is left, the water is opaque."""
_USUAL_VARIETY, _LEAST_VARIETY = 0.5, 0.1
_WHITE_POWER = 6
_DIMMEST_WHITE, _BRIGHTEST_WHITE = 0.6, 1.0


def estimate(colours: Image, metres: Image, pictures: int = 1) -> Optics:
    """From N x 3 colours in linear light, in reading order through so many pictures, and their N distances."""
    bands, variety = _bands(colours, metres), 1.0
    step = 1 + len(metres) // _SUMMARY_PIXELS
    colours, metres = colours[::step], metres[::step]
    # The more alike the restored scenery is, the less of a change with distance can be put down to it.
    for _ in range(3):
        optics = _fitted(bands, pictures, variety)
        parts = np.array_split(_restored(optics, colours, metres) @ LUMA, min(4 * pictures + 4, len(metres)))
        spread = np.log([part.mean() for part in parts]).std() / _USUAL_VARIETY
        before, variety = variety, min(max(spread, 0.7 / np.sqrt(pictures), _LEAST_VARIETY), 1)
        if variety > 0.85 * before:
            break
    return _lit(optics, colours, metres)


def _restored(optics: Optics, colours: Image, metres: Image) -> Image:
    backscatter, gain = optics.terms(metres)
    return ((colours - backscatter) * gain).clip(0) + 1e-6


def _fitted(bands: tuple[Image, ...], pictures: int, variety: float) -> Optics:
    z, mean, darkest, brightest, shares = bands
    weights = np.sqrt(shares * _VIEWS_IN_A_PICTURE * pictures)[:, None]
    direct, middle = np.maximum(mean - darkest, 0) + _FLOOR, shares @ z
    z, away = z[:, None], z[:, None] - middle

    def residuals(trials: Image) -> Image:
        level, slope, bend, falloff, veil, scattering, dark, bright = trials.reshape(-1, 8, 1, 3).swapaxes(0, 1)
        signal = np.exp((level - (slope + bend * away) * away - falloff * np.log(z / middle)).clip(-30, 5))
        backscatter = -np.abs(veil) * np.expm1(-np.exp(scattering.clip(-9, 5)) * z)
        misfit = np.log((mean + _FLOOR) / (signal + backscatter + _FLOOR)) * mean / (direct + 0.03 * mean + _FLOOR)
        too_bright = np.log((brightest + _FLOOR) / (np.exp(bright.clip(-5, 5)) * signal + backscatter + _FLOOR))
        too_bright *= (brightest < _CLIPPED) * brightest / (brightest - darkest + 0.03 * brightest + _FLOOR)
        too_dark = (darkest - backscatter - dark * signal) / (_STRAY_DARKEST * direct + 0.02 * darkest + _FLOOR)
        parts = [
            _softened(_split(misfit / variety, *_STRAY_MEAN)) * weights,
            _softened(_split(too_bright / variety, *_STRAY_BRIGHTEST)) * weights,
            _softened(too_dark) * weights,
            _split(slope - 0.2, 0.4, 0.3),
            (slope.min(axis=-1, keepdims=True) - 0.12) / 0.25 + 0 * slope,
            np.minimum(slope - 0.02, 0) / 0.01,
            _split(bend, 0.005, 0.008),
            _softened(_softened(_split(falloff, 0.1, 0.01))),
            _softened(_split(scattering - np.log(np.maximum(slope, 0.02)), 0.25, 0.25)),
            _split(dark - 0.07, 0.06, 0.03),
            veil / 0.7,
            _split(bright - 1, 2, 0.5),
        ]
        return np.concatenate(parts, axis=1).reshape(len(trials), -1)

    start = [np.log(shares @ direct), 0.2, 0, 0, darkest[-1], np.log(0.2), 0.07, 1]
    numbers = np.ravel(np.broadcast_arrays(*start))
    for _ in range(_ROUNDS):
        now, *nudged = residuals(numbers + _NUDGE * np.eye(len(numbers) + 1, len(numbers), -1))
        slopes = (nudged - now) / _NUDGE
        normal, damping = slopes @ slopes.T, np.array([1e-6, 1e-3, 0.03, 0.3, 3, 30, 1e9])[:, None, None]
        steps = np.linalg.solve(normal + damping * np.diag(normal.diagonal() + 1e-6), (slopes @ now)[:, None])
        trials = numbers - steps[..., 0]
        numbers = trials[np.square(residuals(trials)).sum(axis=1).argmin()]

    level, slope, bend, falloff, veil, scattering, *_ = numbers.reshape(8, 3)
    farthest = min(1.5 * z.max(), z.min() - np.log(_FAINTEST) / max(slope.min(), 1e-3))
    light = np.exp((level + (slope - bend * middle) * middle + falloff * np.log(middle)).clip(-20, 20))
    found: Any = light, slope - 2 * bend * middle, bend, falloff, np.abs(veil), np.exp(scattering.clip(-9, 5)), farthest
    return Optics(*found)


def _bands(colours: Image, metres: Image) -> tuple[Image, ...]:
    """For each band of distance: its middle, its mean, darkest and brightest colours, and its share of the evidence."""
    order = np.argsort(metres, kind="stable")
    colours, metres = colours[order], metres[order]
    near, far = np.sqrt(np.quantile(metres, [0.002, 0.998]))
    cuts = np.searchsorted(metres, np.linspace(near, far + 1e-3, _BANDS + 1)[1:-1] ** 2)
    bands = list(zip(np.split(metres, cuts), np.split(colours, cuts), strict=True))
    least = min(_FEWEST_PIXELS, max(len(z) for z, _ in bands))
    rows = [
        (
            z.mean(dtype=float),
            band.mean(axis=0, dtype=float),
            *np.quantile(band, [_DARKEST, _BRIGHT], axis=0),
            len(z) ** 0.5,
        )
        for z, band in bands
        if len(z) >= least
    ]
    z, mean, darkest, brightest, sizes = map(np.array, zip(*rows, strict=True))
    return z, mean, darkest, brightest, sizes / sizes.sum()


def _split(values: Image, common: float, own: float) -> Image:
    """In units of how far the three channels may stray together, and each by itself."""
    shared = values.mean(axis=-1, keepdims=True)
    return shared / (common * np.sqrt(3)) + (values - shared) / own


def _softened(residuals: Image) -> Image:
    """Squared, these grow only as fast as the residual beyond about 1."""
    return residuals / (1 + residuals**2) ** 0.25


def _lit(optics: Optics, colours: Image, metres: Image) -> Optics:
    """With the light under which the restored scene is neutral and well exposed."""
    restored = _restored(optics, colours, metres)
    # Near pixels say most. Bright surfaces are more often neutral than dark ones, so they count for more too.
    weights = 1 / optics.terms(metres)[1].max(axis=1)
    restored = np.minimum(restored, np.quantile(restored, 0.995, axis=0))
    whites = np.average(restored**_WHITE_POWER, axis=0, weights=weights) ** (1 / _WHITE_POWER)
    tint = whites * optics.light
    tint /= tint.max()
    # The camera's exposure stands, unless the highlights would clip or be dim.
    white = np.quantile((restored * optics.light / tint).max(axis=1), 0.99)
    return replace(optics, light=tuple(tint * white / np.clip(white, _DIMMEST_WHITE, _BRIGHTEST_WHITE)))
