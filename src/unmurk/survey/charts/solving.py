"""The matrix and curves that take patches' colours nearest to their true ones."""

import numpy as np

from unmurk.correction import Correction
from unmurk.correction.curves import STRAIGHT, basis
from unmurk.image import Image
from unmurk.metrics.ciede2000 import to_lab

_ROUNDS, _STEP = 8, 1e-3
_SOFT = 3.0
"""Errors beyond this count by their size and not by their square, so that one bad patch bends little."""
# What the patches leave open stays as plain gains would have it. The first also keeps noise from being amplified.
_MATRIX_RIDGE, _BIAS_RIDGE, _CURVE_RIDGE, _CAST_RIDGE = 4.0, 10.0, 200.0, 1500.0
_RIDGE = np.r_[np.tile([_MATRIX_RIDGE] * 3 + [_BIAS_RIDGE], 3), [_CURVE_RIDGE] * 4, [_CAST_RIDGE] * 12]
_STRONGEST_GAIN, _LEAST_RISE = 6, 0.04


def solve(seen: Image, true: Image, weights: Image) -> Correction:
    """From N x 3 colours in 0..1, by Gauss-Newton steps on a colour difference like CIE94."""
    gains = np.minimum((weights @ true + 1e-3) / (weights @ seen + 1e-3), _STRONGEST_GAIN)
    prior = np.r_[np.column_stack([np.diag(gains), np.zeros(3)]).ravel(), np.zeros(16)]
    ridge, terms, wanted = _RIDGE * weights.sum() / 24, np.column_stack([seen, np.ones(len(seen))]), to_lab(true)
    chroma, hue = np.hypot(*wanted.T[1:]), np.arctan2(wanted[:, 2], wanted[:, 1])
    along, across = np.array([0 * hue, np.cos(hue), np.sin(hue)]), np.array([0 * hue, -np.sin(hue), np.cos(hue)])
    axes = np.array([np.eye(3)[0, :, None] + 0 * hue, along / (1 + 0.045 * chroma), across / (1 + 0.015 * chroma)])

    def errors(trials: Image) -> Image:
        """T x N x 3, for T sets of numbers."""
        mixed = terms @ trials[:, :12].reshape(-1, 3, 4).swapaxes(1, 2)
        levels = mixed.clip(0, 1)
        shown = (basis(levels) * _curves(trials)[:, None]).sum(axis=3) + (mixed - levels) * 0.3
        return np.einsum("acn,tnc->tna", axes, to_lab(shown) - wanted)

    def cost(trials: Image) -> Image:
        sizes = np.sqrt(np.square(errors(trials)).sum(axis=2) + _SOFT**2)
        return 2 * _SOFT * sizes @ weights + np.square(trials - prior) @ ridge

    numbers = prior
    for _ in range(_ROUNDS):
        now, *nudged = errors(numbers + _STEP * np.eye(len(prior) + 1, len(prior), -1))
        slopes = ((nudged - now) / _STEP).reshape(len(prior), -1)
        weighted = slopes * (weights * _SOFT / np.sqrt(np.square(now).sum(axis=1) + _SOFT**2)).repeat(3)
        step = np.linalg.solve(weighted @ slopes.T + np.diag(ridge), ridge * (prior - numbers) - weighted @ now.ravel())
        trials = numbers + np.outer([1.5, 1, 0.5, 0.2, 0], step)
        numbers = trials[cost(trials).argmin()]
    affine = numbers[:12].reshape(3, 4)
    # A highlight that the camera clipped has no colour to measure, and the gains would tint it.
    return Correction(affine[:, :3], affine[:, 3], _curves(numbers[None])[0], keep_white=1)


def _curves(trials: Image) -> Image:
    """T x 3 x 6 rising control points, from a bend that the channels share and one for each."""
    inner = STRAIGHT[1:-1] + trials[:, None, 12:16] + trials[:, 16:].reshape(-1, 3, 4)
    rises = np.maximum(np.diff(inner, prepend=0, append=1), _LEAST_RISE).cumsum(axis=2)
    return np.pad(rises / rises[..., -1:], ((0, 0), (0, 0), (1, 0)))
