"""CIELAB under D65, from and to sRGB. Pictures are three planes, 3 x H x W, unless a function says otherwise."""

import numpy as np

from unmurk.image import Floats, Image

_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_TO_RELATIVE = _TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)
_OPPONENTS = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])
_KNEE, _SLOPE, _OFFSET = 0.008856, 7.787, 16 / 116


def _with_toe(curve: Image, values: Image, knee: float, slope: float) -> Image:
    """A curve of `values`, made a straight line up to `knee`. Few are so dark, so this is quicker than `np.where`."""
    dark = values <= knee
    curve[dark] = values[dark] * slope
    return curve


def to_linear(values: Image) -> Image:
    """From sRGB's coding to light."""
    return _with_toe(((values + 0.055) / 1.055) ** 2.4, values, 0.04045, 1 / 12.92)


def to_coded(linear: Image) -> Image:
    return _with_toe(1.055 * np.maximum(linear, 0.003) ** (1 / 2.4) - 0.055, linear, 0.0031308, 12.92)


def _compressed(values: Image) -> Image:
    """CIELAB's cube root, less its value at black."""
    return _with_toe(np.cbrt(values) - _OFFSET, values, _KNEE, _SLOPE)


def _mixed(matrix: Image, planes: Image) -> Floats:
    return (matrix.astype(np.float32) @ planes.reshape(3, -1)).reshape(planes.shape)


_LINEAR = to_linear(np.arange(256) / 255).astype(np.float32)


def to_lab(planes: Image) -> Floats:
    """From uint8, or float32 in 0..1, to L in 0..100, a and b."""
    linear = _LINEAR.take(planes) if planes.dtype == np.uint8 else to_linear(planes)
    return _mixed(_OPPONENTS, _compressed(_mixed(_TO_RELATIVE, linear)))


def from_lab(lab: Floats) -> Floats:
    """To sRGB, clipped to 0..1."""
    compressed = _mixed(np.linalg.inv(_OPPONENTS), lab)
    root = compressed + _OFFSET
    relative = _with_toe(root * root * root, compressed, _SLOPE * _KNEE, 1 / _SLOPE)
    linear = _mixed(np.linalg.inv(_TO_RELATIVE), relative)
    return to_coded(linear).clip(0, 1)


# Whole numbers throughout, all small enough for float32 to hold exactly.
_LIGHT_STEPS, _MATRIX_ONE, _ROOT_ONE = 255 * 8, 1 << 12, 1 << 15
_FIXED_LINEAR = np.rint(_LIGHT_STEPS * to_linear(np.arange(256) / 255)).astype(np.float32)
_FIXED_ROOT = np.rint(_ROOT_ONE * (_compressed(np.arange(_LIGHT_STEPS + 2) / _LIGHT_STEPS) + _OFFSET)).astype(np.int32)
_FIXED_ROOT[[49, 628]] += [-1, 1]  # Near ties, which OpenCV's single precision rounds the other way.


def to_lab8(planes: Image) -> Image:
    """From uint8 to uint8, with L over 0..255 and 128 added to a and b, rounded as in OpenCV's fixed-point form."""
    relative = _mixed(np.rint(_TO_RELATIVE * _MATRIX_ONE) / _MATRIX_ONE, _FIXED_LINEAR.take(planes))
    x, y, z = _FIXED_ROOT.take((relative + 0.5).astype(np.int32))
    black, grey = round(16 * 2.55 * _ROOT_ONE), 128 * _ROOT_ONE
    lab = np.stack([round(116 * 2.55) * y - black, 500 * (x - y) + grey, 200 * (y - z) + grey])
    return ((lab + _ROOT_ONE // 2) // _ROOT_ONE).astype(np.uint8)
