"""Fitting a correction to a picture and its result, so that the result can be carried to full size."""

from functools import lru_cache

import numpy as np

from unmurk.correction.curves import CONTROL_POINTS, STRAIGHT, basis
from unmurk.correction.value import Correction
from unmurk.filters import blurred
from unmurk.image import LUMA, Floats, Image, nearest_indices, size_within
from unmurk.render.shrink import surround, thumbnail

_CELL_SIDE = 8
"""The fewest pixels along one cell of the maps."""
_MOST_CELLS = 80
_SAMPLES = 4
"""Along one cell. They are single pixels, not averages, so that they hold the finest detail."""
_GLOBAL_ROUNDS, _LOCAL_ROUNDS = 5, 6
# What the samples leave open stays near the identity, so the noise of a large original is not amplified.
_MATRIX_RIDGE, _CURVE_RIDGE, _GAIN_RIDGE, _DETAIL_RIDGE = 1e-5, 1e-3, 1e-3, 1e-4
_LEAST_RISE = 0.02
"""From one control point to the next: keeps a curve invertible."""
_LEVELS = np.linspace(0, 1, 1024, dtype=np.float32)
_BASIS = basis(_LEVELS)


def fit_correction(source: Floats, target: Floats) -> Correction:
    """The correction that takes `source` nearest to `target`. Both are H x W x 3 float32 in 0..1.

    Its curves rise from 0 to 1, and the size of its maps depends only on H and W, so fits to a clip's frames blend.
    """
    height, width = source.shape[:2]
    rows, columns = size_within(height, width, min(_MOST_CELLS, -(-max(height, width) // _CELL_SIDE)))

    down, across = (nearest_indices(side, cells * _SAMPLES) for side, cells in ((height, rows), (width, columns)))

    def sample(picture: Image) -> Floats:
        return picture[down][:, across]

    before, after = sample(source), sample(target).clip(0, 1)
    fits = [fit_channel(before[::3, ::3].reshape(-1, 3), after[::3, ::3, c].ravel(), c) for c in range(3)]
    affine, curves = (np.array(part, np.float32) for part in zip(*fits, strict=True))

    mixed: Image = (before @ affine[:, :3].T + affine[:, 3]).transpose(2, 0, 1).copy()
    wanted = np.stack([_before_curve(after[..., channel], curves[channel]) for channel in range(3)])
    around = surround(thumbnail(source, threads=1))
    texture = before @ LUMA - _bilinear(len(around), height)[down] @ around @ _bilinear(len(around), width)[across].T
    gain, offset, detail = (planes.transpose(1, 2, 0).copy() for planes in _fit_maps(mixed, texture[None], wanted))
    return Correction(affine[:, :3], affine[:, 3], curves, gain, offset, detail)


def fit_channel(colours: Floats, wanted: Floats, channel: int) -> tuple[Image, Image]:
    """One row of the matrix with its bias, and one curve, by Gauss-Newton steps. More terms may follow R, G, B."""
    size = colours.shape[1] + 1
    colours = np.column_stack([colours, np.ones(len(colours))])
    prior = np.concatenate([np.eye(size)[channel], STRAIGHT[1:-1]])
    ridge = len(colours) * np.array([_MATRIX_RIDGE] * (size - 1) + [0] + [_CURVE_RIDGE] * (CONTROL_POINTS - 2))

    def pull(row: Image, curve: Image) -> Image:
        return prior - np.concatenate([row, curve[1:-1]])

    def cost(fit: tuple[Image, Image]) -> float:
        row, curve = fit
        return np.square(wanted - (_BASIS @ curve)[_level(colours @ row)]).sum() + ridge @ pull(row, curve) ** 2

    # The first step, from mid grey on a straight curve, is plain linear regression.
    row, curve = np.eye(size)[-1] / 2, STRAIGHT.astype(float)
    for _ in range(_GLOBAL_ROUNDS):
        mixed = colours @ row
        level, tones = _level(mixed), _BASIS @ curve
        slope = np.gradient(tones, _LEVELS)[level] * np.where((mixed > 0) & (mixed < 1), 1, 0.1)
        jacobian = np.column_stack([colours * slope[:, None], _BASIS[level, 1:-1]])
        gradient = jacobian.T @ (wanted - tones[level]) + ridge * pull(row, curve)
        step = np.linalg.solve(jacobian.T @ jacobian + np.diag(ridge), gradient)
        # A whole step can overshoot, once the curve is made to rise again.
        shares = (1, 0.5, 0.2, 0)
        row, curve = min(((row + k * step[:size], _rising(curve[1:-1] + k * step[size:])) for k in shares), key=cost)
    return row, curve


def _rising(inner_points: Image) -> Image:
    rises = np.maximum(np.diff(inner_points, prepend=0, append=1), _LEAST_RISE)
    return np.concatenate([[0], rises.cumsum() / rises.sum()])


def _level(values: Image) -> Image:
    return np.rint(values.clip(0, 1) * (len(_LEVELS) - 1)).astype(np.intp)


def _before_curve(values: Floats, curve: Floats) -> Floats:
    return np.interp(_LEVELS, _BASIS @ curve, _LEVELS).astype(np.float32)[_level(values)]


def _fit_maps(mixed: Floats, texture: Floats, wanted: Floats) -> tuple[Floats, Floats, Floats]:
    """Gain, offset and detail as planes: a guided filter with two guides, run again on what it leaves over."""
    mean, texture_mean = _local_mean(mixed), _local_mean(texture)
    variance = _local_mean(mixed * mixed) - mean * mean + _GAIN_RIDGE
    covariance = _local_mean(mixed * texture) - mean * texture_mean
    # The channels share one detail gain, so it is solved first, from the texture that their own gains cannot explain.
    explained = covariance / variance
    texture_variance = _local_mean(texture * texture) - texture_mean * texture_mean + _DETAIL_RIDGE
    unexplained = (texture_variance - explained * covariance).sum(axis=0)

    gain, offset, detail = np.ones_like(mean), np.zeros_like(mean), np.zeros_like(texture_mean)
    for _ in range(_LOCAL_ROUNDS):
        error = wanted - (mixed * _spread(gain) + _spread(offset) + texture * _spread(detail)).clip(0, 1)
        error_mean = _local_mean(error)
        with_mixed = _local_mean(error * mixed) - error_mean * mean
        with_texture = _local_mean(error * texture) - error_mean * texture_mean
        more_detail = (with_texture - explained * with_mixed).sum(axis=0, keepdims=True) / unexplained
        more_gain = with_mixed / variance - explained * more_detail
        gain += _smooth(more_gain)
        offset += _smooth(error_mean - more_gain * mean - more_detail * texture_mean)
        detail += _smooth(more_detail)
    return gain, offset, detail


def _local_mean(planes: Floats) -> Floats:
    count, _, width = planes.shape
    rows = planes.reshape(count, -1, _SAMPLES, width).sum(axis=2)
    return _smooth(np.add.reduce([rows[..., first::_SAMPLES] for first in range(_SAMPLES)]) / _SAMPLES**2)


def _smooth(maps: Image) -> Floats:
    return blurred(maps, (0.25, 0.5, 0.25), repeat_edge=True)


def _spread(maps: Floats) -> Floats:
    _, rows, columns = maps.shape
    return _bilinear(rows, rows * _SAMPLES) @ (maps @ _bilinear(columns, columns * _SAMPLES).T)


@lru_cache(maxsize=8)
def _bilinear(old: int, new: int) -> Floats:
    """The matrix that stretches one axis, as the kernel does."""
    positions = ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)
    return np.maximum(1 - np.abs(positions[:, None] - np.arange(old)), 0).astype(np.float32)
