"""Structural similarity (Wang et al. 2004)."""

import numpy as np

from unmurk.filters import blurred, box, gaussian
from unmurk.image import Image
from unmurk.metrics.checks import check_rgb8, check_variant

# Each variant's window along one axis, and the factor on its variances.
VARIANTS = {"box7": (box(7), 49 / 48), "gaussian": (gaussian(11, 1.5), 1.0)}
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def ssim(image: Image, reference: Image, variant: str = "box7") -> float:
    """The mean over R, G and B and over all windows that lie inside the picture; 1 for equal pictures.

    `box7` is scikit-image's default, and `gaussian` the 11 x 11 window of the original paper.
    A picture smaller than the window is mirrored to fill it.
    """
    check_rgb8(image, reference)
    check_variant("SSIM", variant, VARIANTS)
    window, unbias = VARIANTS[variant]
    margins = (min(len(window), side + side % 2 - 1) // 2 for side in image.shape[:2])
    inside = tuple(slice(margin, -margin or None) for margin in margins)

    def local_mean(values: Image) -> Image:
        return blurred(values, window, repeat_edge=True)[inside]

    total = 0.0
    for channel in range(3):
        # Centring keeps the variances exact enough in single precision.
        x, y = (np.subtract(picture[..., channel], 128, dtype=np.float32) for picture in (image, reference))
        mean_x, mean_y = local_mean(x), local_mean(y)
        mean_gap = np.square(mean_x - mean_y)
        variances = unbias * (local_mean(x * x + y * y) - mean_x * mean_x - mean_y * mean_y)
        gap_variance = unbias * (local_mean(np.square(x - y)) - mean_gap)
        brightness = 1 - mean_gap / (np.square(mean_x + 128) + np.square(mean_y + 128) + _C1)
        total += float((brightness * (1 - gap_variance / (variances + _C2))).mean(dtype=np.float64))
    return total / 3
