"""The CIEDE2000 colour difference, as Sharma, Wu and Dalal (2005) set it out."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def to_lab(srgb: ArrayLike) -> NDArray[np.float64]:
    """CIELAB under D65, of ... x 3 sRGB colours in 0..1."""
    coded = np.asarray(srgb, np.float64)
    linear = np.where(coded > 0.04045, ((coded.clip(0) + 0.055) / 1.055) ** 2.4, coded / 12.92)
    relative = linear @ _TO_XYZ.T / _TO_XYZ.sum(1)
    x, y, z = np.moveaxis(np.where(relative > 216 / 24389, np.cbrt(relative), relative * 841 / 108 + 4 / 29), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], -1)


def ciede2000(lab: ArrayLike, other: ArrayLike) -> NDArray[np.float64]:
    """The difference between ... x 3 CIELAB colours. About 1 is the least that can be seen."""
    light, a, b = np.moveaxis(np.stack(np.broadcast_arrays(lab, other)).astype(np.float64), -1, 0)
    a = a * (1.5 - 0.5 * _vividness(np.hypot(a, b).mean(0)))
    chroma, hue = np.hypot(a, b), np.degrees(np.arctan2(b, a)) % 360
    turn = hue[1] - hue[0]
    turn = turn - 360 * np.sign(turn) * (np.abs(turn) > 180)
    mean_hue, mean_chroma, from_grey = (hue[0] + turn / 2) % 360, chroma.mean(0), (light.mean(0) - 50) ** 2
    waves = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.2, 4, -63))
    hue_weight = 1 + sum(height * np.cos(np.radians(rate * mean_hue + phase)) for height, rate, phase in waves)
    in_light = (light[1] - light[0]) / (1 + 0.015 * from_grey / np.sqrt(20 + from_grey))
    in_chroma = (chroma[1] - chroma[0]) / (1 + 0.045 * mean_chroma)
    in_hue = 2 * np.sqrt(chroma.prod(0)) * np.sin(np.radians(turn / 2)) / (1 + 0.015 * mean_chroma * hue_weight)
    rotation = -2 * _vividness(mean_chroma) * np.sin(np.radians(60 * np.exp(-(((mean_hue - 275) / 25) ** 2))))
    return np.sqrt(in_light**2 + in_chroma**2 + in_hue**2 + rotation * in_chroma * in_hue)


def _vividness(chroma: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))
