"""Underwater colour image quality evaluation (Yang and Sowmya 2015), in three forms that papers use."""

import numpy as np

from unmurk.image import Image
from unmurk.lab import to_lab, to_lab8
from unmurk.metrics.checks import check_rgb8, check_variant

Terms = tuple[float, float, float]

_ONE = 1 << 12
_DIVISORS = np.maximum(np.arange(256), 1)
_SATURATION_STEP, _HUE_STEP = (np.rint(scale * _ONE / _DIVISORS).astype(np.int32) for scale in (255, 30))


def uciqe(image: Image, variant: str = "lab") -> float:
    """Spread of colour, contrast and saturation in one score; higher is better. Needs no reference.

    `lab` follows the paper's wording, with CIELAB divided by 100. `author` is the authors' Python code.
    `hsv` measures hue in place of chroma, and is the form behind CCL-Net's tables.
    """
    check_rgb8(image)
    check_variant("UCIQE", variant, VARIANTS)
    spread, contrast, saturation = VARIANTS[variant](image.transpose(2, 0, 1).copy())
    return float(0.4680 * spread + 0.2745 * contrast + 0.2576 * saturation)


def _lab(planes: Image) -> Terms:
    lightness, a, b = to_lab(planes)
    chroma = np.sqrt(a * a + b * b)
    saturation = np.divide(chroma, lightness, out=np.zeros_like(chroma), where=planes.any(axis=0))
    contrast = _gap_between_tails(lightness, round(lightness.size / 100))
    return chroma.std(dtype=float) / 100, contrast / 100, saturation.mean(dtype=float)


def _author(planes: Image) -> Terms:
    # The 8-bit offset of 128 stays in a and b, as in the original.
    lightness, a, b = to_lab8(planes) / 255
    chroma = np.sqrt(a * a + b * b)
    spread = np.sqrt(np.abs(1 - np.square(chroma.mean() / chroma)).mean())
    ranks = [0, lightness.size // 100, -(lightness.size // 100) - 1, -1]
    darkest, dark, bright, brightest = np.sort(lightness, axis=None)[ranks]
    contrast = (bright - dark) / (brightest - darkest) if brightest > darkest else 0.0
    return spread, contrast, (chroma / np.sqrt(chroma * chroma + lightness * lightness)).mean()


def _hsv(planes: Image) -> Terms:
    # Rounded as in OpenCV's 8-bit form, where a turn of hue is 180.
    red, green, blue = planes.astype(np.int16)
    value = planes.max(axis=0)
    span = (value - planes.min(axis=0)).astype(np.int16)
    turn = np.select([value == red, value == green], [green - blue, blue - red + 2 * span], red - green + 4 * span)
    hue = (turn * _HUE_STEP.take(span) + _ONE // 2) // _ONE
    hue[hue < 0] += 180
    saturation = (span * _SATURATION_STEP.take(value) + _ONE // 2) // _ONE
    contrast = _gap_between_tails(value.astype(np.float32), value.size // 100)
    return hue.std(dtype=float) / 180, contrast / 255, saturation.mean(dtype=float) / 255


def _gap_between_tails(values: Image, count: int) -> float:
    ordered, count = np.sort(values, axis=None), max(count, 1)
    return float(ordered[-count:].mean(dtype=float) - ordered[:count].mean(dtype=float))


VARIANTS = {"lab": _lab, "author": _author, "hsv": _hsv}
