"""The CIEDE2000 colour difference, as Sharma, Wu and Dalal (2005) set it out."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unmurk import lab as planar
from unmurk.image import Image
from unmurk.metrics.checks import check_rgb8

_AT_ONCE = 1 << 14


def colour_difference(image: Image, reference: Image) -> float:
    """The mean CIEDE2000 over the pixels of two uint8 sRGB pictures."""
    check_rgb8(image, reference)
    first, second = image.reshape(-1, 3), reference.reshape(-1, 3)
    runs = (slice(start, start + _AT_ONCE) for start in range(0, len(first), _AT_ONCE))
    return float(sum(ciede2000(to_lab(first[run] / 255), to_lab(second[run] / 255)).sum() for run in runs) / len(first))


def to_lab(srgb: ArrayLike) -> NDArray[np.float32]:
    """CIELAB under D65, of ... x 3 sRGB colours in 0..1."""
    return np.moveaxis(planar.to_lab(np.moveaxis(np.asarray(srgb, np.float32), -1, 0)[..., None])[..., 0], 0, -1)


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
