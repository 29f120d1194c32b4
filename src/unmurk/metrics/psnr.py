"""Peak signal-to-noise ratio."""

import math

import numpy as np

from unmurk.image import Image
from unmurk.metrics.checks import check_rgb8

CEILING = 100.0


def psnr(image: Image, reference: Image) -> float:
    """In dB, from one squared error over all three channels. Equal pictures give 100, so that means stay finite."""
    check_rgb8(image, reference)
    gaps = np.subtract(image, reference, dtype=np.int16).view(np.uint16)  # A square wraps round to the right value.
    error = int(np.square(gaps, out=gaps).sum(dtype=np.uint64)) / image.size
    return min(CEILING, 10 * math.log10(255**2 / error)) if error else CEILING
