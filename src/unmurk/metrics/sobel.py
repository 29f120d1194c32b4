"""The 3 x 3 Sobel gradient."""

import numpy as np

from unmurk.image import Image


def sobel(plane: Image) -> tuple[Image, Image]:
    """A uint8 plane's slopes across and down, as int16. The edge's pixels are repeated past it."""
    padded = np.pad(plane, 1, "edge").astype(np.int16)
    across, down = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
    return across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
