"""A levels stretch for water: rebuild red from green and blue, then spread each channel between its dense ends.

Nearly half of UIEB's references are an affine map of this form. The numbers here were fitted to those among the
training pairs.
"""

import numpy as np

from unmurk.image import Floats
from unmurk.render.shrink import THUMBNAIL_SIDE

# The less red a picture has, the more of (green - blue / 2) is added to it.
_MEAN_RED, _BORROWED = (0, 0.04, 0.1, 0.2, 0.35, 0.5), (1.75, 1.45, 1.17, 0.92, 0.55, 0)
_NARROWEST = 0.555  # Limits the gain, and so the noise.

_PIXELS = THUMBNAIL_SIDE**2
_DEPTHS = np.array(sorted({0, *np.geomspace(1, 5000, 40).round()}), np.intp)
_TAILS = np.stack([_DEPTHS, _PIXELS - 1 - _DEPTHS])
_CLIPPED = _DEPTHS / _PIXELS
_DENSITY, _SOFTNESS = np.array([[0.1], [-0.061]]), 0.0045  # For the dark end, and the bright end.


def levels(planes: Floats, ranked: Floats) -> Floats:
    """The 3 x 4 affine map for a thumbnail's 3 x N `planes`. `ranked` is each of them sorted."""
    borrowed = float(np.interp(planes[0].mean(), _MEAN_RED, _BORROWED))
    mixing = np.array([[1, borrowed, -borrowed / 2], [0, 1, 0], [0, 0, 1]], np.float32)
    tails = ranked[:, _TAILS]
    tails[0] = np.sort(mixing[0] @ planes)[_TAILS].clip(0, 1)
    # An end moves in while that gains more range than it clips pixels. A soft choice cannot jump between frames.
    weights = np.exp((_DENSITY * tails - _CLIPPED) / _SOFTNESS)
    black, white = ((weights * tails).sum(2) / weights.sum(2)).T
    span = np.maximum(white - black, _NARROWEST)
    black = np.maximum((black + white - span) / 2 + 0.005, 0)
    return (np.column_stack([mixing, -black]) / span[:, None]).astype(np.float32)
