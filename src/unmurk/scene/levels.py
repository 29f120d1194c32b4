"""How many of a 16-bit picture's bits its camera used."""

import numpy as np

from unmurk.image import Image

_SENSOR_BITS = (10, 12, 14)
_SAMPLES_A_SIDE = 384
_HOT_SHARE = 2e-4


def used_bits(pixels: Image) -> int:
    """10, 12 or 14 for a uint16 picture (grey or colour) that holds such values unshifted; otherwise 16.

    The answer is the fewest bits that hold the picture, so a frame exposed to under a quarter of its camera's range
    is taken for one of two bits fewer. Only values that were plainly widened to 16 bits show that they are just dark.
    """
    # Odd steps meet every colour of a Bayer mosaic.
    down, across = (side // _SAMPLES_A_SIDE | 1 for side in pixels.shape[:2])
    sample = np.ascontiguousarray(pixels[::down, ::across])
    # Pure white alone says nothing: it marks no-data, dead pixels and burnt-in text.
    values = sample[sample != 65535]
    for bits in _SENSOR_BITS:
        over = values >> bits != 0
        if np.count_nonzero(over) <= _HOT_SHARE * values.size and not _tail_crosses(values, over, bits):
            return 16 if _is_widened(values[~over]) else bits
    return 16


def _tail_crosses(values: Image, over: Image, bits: int) -> bool:
    """Whether the few values past the range are highlights, which thin out through its end, and not hot pixels."""
    return bool(np.count_nonzero(values[over] < 1.5 * 2**bits) > np.count_nonzero(over) / 2)


def _is_widened(values: Image) -> bool:
    """Whether the values are all shifted left, or all 8-bit values times 257. Black is both."""
    return not (values & 3).any() or not (values % 257).any()
