"""Gross faults that a correction can add to a picture. They need no reference."""

import numpy as np
import PIL.Image

from unmurk.image import Floats, Image
from unmurk.metrics.checks import check_rgb8
from unmurk.metrics.psnr import psnr

HARMS = ("blown", "crushed", "fogged", "mauve", "reds bleached", "cast left")
_SIZE = 160, 120


def harms(result: Image, raw: Image) -> list[str]:
    """Those of `HARMS` that `result` shows, judged on 160 x 120 copies; empty if it is unharmed."""
    check_rgb8(result, raw)
    copies = [np.asarray(PIL.Image.fromarray(each).resize(_SIZE, PIL.Image.Resampling.BOX)) for each in (result, raw)]
    after, before = (each.reshape(-1, 3).T.astype(np.float32) for each in copies)
    (red, green, _), brightest = before, before.max(0)
    reds = (red > 80) & (red > 1.6 * before[1:].max(0))
    found = (
        np.mean((after.max(0) >= 253) & (brightest < 240)) > 0.02,
        np.mean((after.max(0) <= 6) & (brightest > 30)) > 0.02,
        np.mean((after.mean(0) > 40) & (brightest < 16)) > 0.05,
        np.mean((after[::2].min(0) >= after[1] + 6) & (green >= red + 10)) > 0.05,
        reds.mean() > 0.002 and _saturation(after[:, reds]) < 0.7 * _saturation(before[:, reds]),
        red.mean() < 0.6 * green.mean() and psnr(*copies) > 30,
    )
    return [name for name, holds in zip(HARMS, found, strict=True) if holds]


def _saturation(planes: Floats) -> float:
    return float(np.mean(np.ptp(planes, axis=0) / np.maximum(planes.max(0), 1)))
