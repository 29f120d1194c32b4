"""Peak signal-to-noise ratio."""

import math

import cv2

from unmurk.image import Image
from unmurk.metrics.checks import check_rgb8

CEILING = 100.0


def psnr(image: Image, reference: Image) -> float:
    """In dB, from one squared error over all three channels. Equal pictures give 100, so that means stay finite."""
    check_rgb8(image, reference)
    error = cv2.norm(image, reference, cv2.NORM_L2SQR) / image.size
    return min(CEILING, 10 * math.log10(255**2 / error)) if error else CEILING
