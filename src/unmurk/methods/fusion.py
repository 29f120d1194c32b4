"""An approximation of colour balance and fusion (Ancuti et al., IEEE TIP 2018), which has no official code."""

import numpy as np

from unmurk.filters import BINOMIAL, blurred, doubled, halved
from unmurk.image import LUMA, Floats
from unmurk.lab import to_lab
from unmurk.methods.enhancer import ImageToImage
from unmurk.methods.stretch import ONE_LEVEL, stretch

_GAMMA = 1.2
_TAIL, _WIDEST_TAIL = 0.005, 0.05
_UNSHARP_HALVINGS = 5  # Down and up again by this many levels is a Gaussian blur of about 26 pixels.
_COARSEST_SIDE = 32
_WEIGHT_FLOOR = 0.1


class Fusion(ImageToImage):
    """Balances the colour, then blends a darkened and a sharpened copy, each where it shows more."""

    def restore(self, picture: Floats) -> Floats:
        balanced = _balance(picture.transpose(2, 0, 1).copy()).clip(0, 1)
        darkened = balanced**_GAMMA
        sharpened = (balanced + np.stack([_stretched_detail(plane) for plane in balanced])) / 2
        dark, sharp = _weight(darkened), _weight(sharpened)
        # The two shares add up to one, so one pyramid of the difference does the work of two.
        towards_dark = _weigh_by_scale(darkened - sharpened, dark / (dark + sharp))
        return np.dstack(list((towards_dark + sharpened).clip(0, 1)))


def _balance(planes: Floats) -> Floats:
    """Make up red from green, then stretch each channel, clipping more of a weaker one."""
    red, green, _ = planes
    red += (green.mean() - red.mean()) * (1 - red) * green
    means = np.maximum(planes.mean(axis=(1, 2)), ONE_LEVEL)
    tails = np.minimum(_TAIL * means.max() / means, _WIDEST_TAIL)
    return np.stack([stretch(plane, tail, if_flat=plane) for plane, tail in zip(planes, tails, strict=True)])


def _stretched_detail(plane: Floats) -> Floats:
    smooth, sizes = plane, []
    for _ in range(_UNSHARP_HALVINGS):
        sizes.append(smooth.shape)
        smooth = halved(smooth)
    for size in reversed(sizes):
        smooth = doubled(smooth, size)
    return stretch(plane - smooth, 0, if_flat=plane)


def _weight(planes: Floats) -> Floats:
    """Contrast, saliency and saturation, added up."""
    luma = LUMA[0] * planes[0] + LUMA[1] * planes[1] + LUMA[2] * planes[2]
    around = np.pad(luma, 1, "reflect")
    contrast = np.abs(around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:] - 4 * luma)
    saturation = np.sqrt(np.square(planes - luma).mean(axis=0))
    lab = to_lab(blurred(planes, BINOMIAL))
    saliency = np.sqrt(sum(np.square(plane - plane.mean()) for plane in lab))
    return contrast + saliency / max(saliency.max(), 1) + saturation + _WEIGHT_FLOOR


def _weigh_by_scale(planes: Floats, share: Floats) -> Floats:
    """Multiply each level of the picture's Laplacian pyramid by that level of `share`'s Gaussian one, and collapse."""
    if min(share.shape) < _COARSEST_SIDE:
        return planes * share
    coarse = halved(planes)
    band = planes - doubled(coarse, share.shape)
    return band * share + doubled(_weigh_by_scale(coarse, halved(share)), share.shape)
