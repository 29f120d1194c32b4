"""The distance between two pictures' Canny edges, after UW-CVGAN, whose paper leaves the details open."""

import math

import cv2
import numpy as np

from unmurk.image import Image
from unmurk.metrics.checks import check_rgb8


def edge_distance(image: Image, reference: Image) -> float:
    """The square root of the number of pixels that are an edge in one picture only; lower is better.

    Canny runs on luma with a 3 x 3 Sobel, the L1 magnitude and thresholds 100 and 200. The score grows with size.
    """
    check_rgb8(image, reference)
    ours, theirs = (cv2.Canny(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), 100, 200) for picture in (image, reference))
    return math.sqrt(np.count_nonzero(ours != theirs))
