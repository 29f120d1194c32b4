"""The distance between two pictures' Canny edges, after UW-CVGAN, whose paper leaves the details open."""

import math

import numpy as np

from unmurk.image import Image
from unmurk.metrics.checks import check_rgb8
from unmurk.metrics.sobel import sobel

_WEAK, _STRONG = 100, 200
_ONE = 1 << 15
_LUMA = np.array([9798, 19235, 3735], np.int32)
_TAN_22_5 = round(math.tan(math.pi / 8) * _ONE)


def edge_distance(image: Image, reference: Image) -> float:
    """The square root of the number of pixels that are an edge in one picture only; lower is better.

    Canny runs on luma with a 3 x 3 Sobel, the L1 magnitude and thresholds 100 and 200. The score grows with size.
    """
    check_rgb8(image, reference)
    return math.sqrt(np.count_nonzero(_canny(image) != _canny(reference)))


def _canny(image: Image) -> Image:
    """OpenCV's edges, rounding and ties included, as one flat mask with a border of one pixel."""
    luma = ((image @ _LUMA + _ONE // 2) // _ONE).astype(np.uint8)
    across, down = (np.pad(slope, 1).ravel() for slope in sobel(luma))
    strength, row = np.abs(across) + np.abs(down), image.shape[1] + 2
    at = np.flatnonzero(strength > _WEAK)
    x, y = across[at].astype(np.int32), down[at].astype(np.int32)
    level, steep = abs(y) * _ONE < abs(x) * _TAN_22_5, abs(y) * _ONE > abs(x) * (_TAN_22_5 + 2 * _ONE)
    step = np.select([level, steep], [1, row], row + np.sign(x * y))
    at = at[(strength[at] > strength[at - step]) & (strength[at] + (level | steep) > strength[at + step])]

    ridges, edges = np.zeros((2, len(strength)), bool)
    ridges[at] = True
    neighbours = np.add.outer([-row, 0, row], [-1, 0, 1]).ravel()
    reached = at[strength[at] > _STRONG]
    while len(reached):
        edges[reached], ridges[reached] = True, False
        near = np.add.outer(reached, neighbours)
        reached = np.unique(near[ridges[near]])
    return edges
