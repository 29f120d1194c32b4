"""The underwater image quality measure (Panetta et al. 2016), in the form of FUnIE-GAN's code.

Published tables come from that code, so its two slips are kept. Blocks start at the top left, and incomplete ones
are left out: a picture smaller than one block has no sharpness and no contrast.
"""

import math

import numpy as np

from unmurk.errors import UsageError
from unmurk.image import Floats, Image
from unmurk.metrics.checks import check_rgb8
from unmurk.metrics.sobel import sobel

BLOCK = 10
_CHANNEL_WEIGHTS = (0.299, 0.587, 0.144)  # The first slip: luma has 0.114 for blue.


def uiqm(image: Image, block: int = BLOCK) -> float:
    """Colourfulness, sharpness and contrast in one score; higher is better. Needs no reference."""
    return 0.0282 * uicm(image) + 0.2953 * uism(image, block) + 3.5753 * uiconm(image, block)


def uicm(image: Image) -> float:
    """Colourfulness: the spread of the two opponent colours, less their cast."""
    check_rgb8(image)
    red, green, blue = (image[..., channel].astype(np.int16) for channel in range(3))
    red_green, red_green_variance = _trimmed_moments(red - green)
    yellow_blue, yellow_blue_variance = _trimmed_moments(red + green - 2 * blue)  # Doubled, to stay whole.
    cast = math.hypot(red_green, yellow_blue / 2)
    return -0.0268 * cast + 0.1586 * math.sqrt(red_green_variance + yellow_blue_variance / 4)


def uism(image: Image, block: int = BLOCK) -> float:
    """Sharpness: the log ratio of the strongest to the weakest edge in each block."""
    check_rgb8(image)
    total = 0.0
    for weight, plane in zip(_CHANNEL_WEIGHTS, image.transpose(2, 0, 1).copy(), strict=True):
        across, down = (slope.astype(np.float32) for slope in sobel(plane))
        low, high = _block_extremes(np.sqrt(across * across + down * down) * plane, block)
        total += weight * 2 * np.log(high[low > 0] / low[low > 0]).sum() / max(low.size, 1)
    return float(total)


def uiconm(image: Image, block: int = BLOCK) -> float:
    """Contrast: the entropy of each block's Michelson contrast, over its three channels together."""
    check_rgb8(image)
    low, high = _block_extremes(image, block)
    contrast = (high - low)[high > low] / (high + low)[high > low]
    return float((contrast * np.log(1 / contrast)).sum() / max(low.size, 1))


def _trimmed_moments(values: Image) -> tuple[float, float]:
    """The mean of the middle 80 % of whole numbers in -510..510, and the variance of them all around it."""
    levels = np.arange(-510, 511)
    counts = np.bincount((values + 510).ravel(), minlength=len(levels))
    start, stop = math.ceil(0.1 * values.size), values.size - math.floor(0.1 * values.size)
    # The second slip: the sum starts one value late.
    kept = np.diff(counts.cumsum().clip(start + 1, stop), prepend=min(start + 1, stop))
    mean = float(kept @ levels) / max(stop - start, 1)
    return mean, float(counts @ np.square(levels - mean)) / values.size


def _block_extremes(values: Image, block: int) -> tuple[Floats, Floats]:
    if block < 1:
        raise UsageError(f"a UIQM block must be at least 1 pixel wide, got {block}")
    rows, columns, depth = values.shape[0] // block, values.shape[1] // block, values[0, 0].size
    blocks = values[: rows * block, : columns * block].reshape(rows, block, columns, block * depth)
    return blocks.min(axis=1).min(axis=2).astype(float), blocks.max(axis=1).max(axis=2).astype(float)
