"""The contrast stretch that the classical methods share."""

import numpy as np

from unmurk.image import Floats

ONE_LEVEL = 1 / 255


def stretch(plane: Floats, tail: float, *, if_flat: Floats) -> Floats:
    """Spread values over 0..1, clipping the share `tail` at each end. A flat plane has only noise to spread."""
    clipped = int(tail * plane.size)
    low, high = np.sort(plane, axis=None)[[clipped, -clipped - 1]] if clipped else (plane.min(), plane.max())
    return ((plane - low) / (high - low)).clip(0, 1) if high - low > 1.5 * ONE_LEVEL else if_flat
