"""An approximation of MLLE (Zhang et al., IEEE TIP 2022), whose official code is encrypted."""

import numpy as np

from unmurk.filters import blurred, box, gaussian
from unmurk.image import Floats, Image
from unmurk.lab import from_lab, to_lab
from unmurk.methods.enhancer import ImageToImage
from unmurk.methods.stretch import ONE_LEVEL, stretch

_TAIL = 0.001
_WINDOW = box(25)
_MOST_CONTRAST = 2.0


class Mlle(ImageToImage):
    """Corrects the colour with the least loss, then raises local contrast towards the whole picture's."""

    def restore(self, picture: Floats) -> Floats:
        corrected = _correct_colour(picture.transpose(2, 0, 1).copy())
        lightness, a, b = to_lab(corrected)
        return np.dstack(list(from_lab(np.stack([_raise_contrast(lightness), *_balance(a, b)]))))


def _correct_colour(planes: Floats) -> Floats:
    # Stretching all three channels, not just the strongest, is what brings the result near the official program's.
    stretched = np.stack([stretch(plane, _TAIL, if_flat=plane) for plane in planes])
    strongest = stretched[planes.mean(axis=(1, 2)).argmax()]
    # The paper adds the strongest channel to the others in rounds until their means agree; this is the limit.
    shortfall = strongest.mean() - stretched.mean(axis=(1, 2), keepdims=True)
    transferred = stretched + shortfall / max(strongest.mean(), ONE_LEVEL) * strongest
    attenuation = 1 - planes.min(axis=0) ** 1.2
    detail = planes - blurred(planes, gaussian(7, 1))
    return (detail + planes + attenuation * (transferred - planes)).clip(0, 1)


def _raise_contrast(lightness: Image) -> Floats:
    mean = blurred(lightness, _WINDOW)
    variance = blurred(lightness * lightness, _WINDOW) - mean * mean
    gain = np.minimum(lightness.var() / np.maximum(variance, 0.01), _MOST_CONTRAST)
    # Each pixel takes the average result of the windows that cover it.
    return (blurred(gain, _WINDOW) * lightness + blurred(mean * (1 - gain), _WINDOW)).clip(0, 100)


def _balance(a: Image, b: Image) -> list[Floats]:
    """Raise whichever of the two, on the 8-bit scale, has the smaller mean."""
    mean_a, mean_b = a.mean() + 128, b.mean() + 128
    gap = (mean_b - mean_a) / (mean_a + mean_b)
    return [a + (a + 128) * max(gap, 0), b + (b + 128) * max(-gap, 0)]
