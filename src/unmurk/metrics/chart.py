"""How far a picture of a 24-patch ColorChecker is from the chart's true colours."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unmurk.errors import UsageError
from unmurk.image import Image, check_image, to_float
from unmurk.metrics.ciede2000 import ciede2000, to_lab

_ROWS = (
    "735244 c29682 627a9d 576c43 8580b1 67bdaa",
    "d67e2c 505ba6 c15a63 5e3c6c 9dbc40 e0a32e",
    "383d96 469449 af363c e7c71f bb5695 0885a1",
    "f3f3f2 c8c8c8 a0a0a0 7a7a79 555555 343434",
)
COLORCHECKER = np.frombuffer(bytes.fromhex(" ".join(_ROWS)), np.uint8).reshape(24, 3) / 255
"""X-Rite's published sRGB values, in 0..1, row by row from dark skin to black."""


def patch_colours(image: Image, corners: ArrayLike) -> NDArray[np.float64]:
    """The 24 patches' median colours, in 0..1.

    `corners` is the x and y of the four corner patches' centres, in pixels, clockwise from dark skin.
    """
    check_image(image)
    points = np.asarray(corners, np.float64)
    if points.shape != (4, 2) or not ((points >= 0) & (points < image.shape[1::-1])).all():
        raise UsageError("a chart's corners must be four points, as x and y, inside the picture")
    down, across = np.linspace(0, 1, 4)[:, None, None], np.linspace(0, 1, 6)[:, None]
    top, bottom = (left + across * (right - left) for left, right in (points[:2], points[:1:-1]))
    centres = np.rint(top + down * (bottom - top)).astype(int).reshape(-1, 2)
    reach = max(1, round(np.hypot(*(points[1] - points[0])) / 25))
    patches = (image[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1] for x, y in centres)
    return np.array([np.median(to_float(patch), (0, 1)) for patch in patches], np.float64)


def chart_error(image: Image, corners: ArrayLike) -> float:
    """The mean CIEDE2000 over the patches. Exposure counts, as well as colour."""
    return float(ciede2000(to_lab(patch_colours(image, corners)), to_lab(COLORCHECKER)).mean())
