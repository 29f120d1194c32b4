"""Underwater colour image quality evaluation (Yang and Sowmya 2015), in three forms that papers use."""

import cv2
import numpy as np

from unmurk.image import Image
from unmurk.metrics.checks import check_rgb8, check_variant

Terms = tuple[float, float, float]

_SRGB = np.arange(256) / 255
_LINEAR = np.where(_SRGB > 0.04045, ((_SRGB + 0.055) / 1.055) ** 2.4, _SRGB / 12.92).astype(np.float32)


def uciqe(image: Image, variant: str = "lab") -> float:
    """Spread of colour, contrast and saturation in one score; higher is better. Needs no reference.

    `lab` follows the paper's wording, with CIELAB divided by 100. `author` is the authors' Python code.
    `hsv` measures hue in place of chroma, and is the form behind CCL-Net's tables.
    """
    check_rgb8(image)
    check_variant("UCIQE", variant, VARIANTS)
    spread, contrast, saturation = VARIANTS[variant](image)
    return float(0.4680 * spread + 0.2745 * contrast + 0.2576 * saturation)


def _lab(image: Image) -> Terms:
    # OpenCV's conversion from sRGB interpolates a coarse table; from linear light it is exact.
    lightness, a, b = cv2.split(cv2.cvtColor(cv2.LUT(image, _LINEAR), cv2.COLOR_LRGB2Lab))
    chroma = np.sqrt(a * a + b * b)
    saturation = np.divide(chroma, lightness, out=np.zeros_like(chroma), where=image.any(axis=2))
    contrast = _gap_between_tails(lightness, round(lightness.size / 100))
    return chroma.std(dtype=float) / 100, contrast / 100, saturation.mean(dtype=float)


def _author(image: Image) -> Terms:
    # The 8-bit offset of 128 stays in a and b, as in the original.
    lightness, a, b = (plane / 255 for plane in cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)))
    chroma = np.sqrt(a * a + b * b)
    spread = np.sqrt(np.abs(1 - np.square(chroma.mean() / chroma)).mean())
    ranks = [0, lightness.size // 100, -(lightness.size // 100) - 1, -1]
    darkest, dark, bright, brightest = np.sort(lightness, axis=None)[ranks]
    contrast = (bright - dark) / (brightest - darkest) if brightest > darkest else 0.0
    return spread, contrast, (chroma / np.sqrt(chroma * chroma + lightness * lightness)).mean()


def _hsv(image: Image) -> Terms:
    hue, saturation, value = map(np.asarray, cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2HSV)))
    contrast = _gap_between_tails(value.astype(np.float32), value.size // 100)
    return hue.std(dtype=float) / 180, contrast / 255, saturation.mean(dtype=float) / 255


def _gap_between_tails(values: Image, count: int) -> float:
    ordered, count = np.sort(values, axis=None), max(count, 1)
    return float(ordered[-count:].mean(dtype=float) - ordered[:count].mean(dtype=float))


VARIANTS = {"lab": _lab, "author": _author, "hsv": _hsv}
