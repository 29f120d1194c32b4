"""The arithmetic of the user's controls."""

import numpy as np

from unmurk.adjustments import Adjustments
from unmurk.correction.value import Correction
from unmurk.image import Floats


def adjust(correction: Correction, adjustments: Adjustments, sample: Floats | None = None) -> Correction:
    """Add the controls to a correction. `sample` is a small copy of the picture, in which to find the grey point."""
    correction = correction.with_strength(adjustments.strength)
    if adjustments.grey is not None:
        correction = correction.with_grey(np.divide(adjustments.grey, 255), sample)
    return correction.with_warmth(adjustments.warmth * adjustments.strength)
