"""Methods that invert the haze model I = J t + B (1 - t), each with its own prior for t and for the water's colour B.

Planes are 3 x H x W in 0..1. Where a paper leaves a number open, it is the one in its authors' published program.
"""

import numpy as np

from unmurk.filters import blurred, box
from unmurk.image import Floats, Image
from unmurk.methods.enhancer import ImageToImage
from unmurk.methods.stretch import ONE_LEVEL, stretch

_GUIDE_WINDOW, _GUIDE_EPSILON = box(101), 1e-3
_FARTHEST_METRES = 8


class Udcp(ImageToImage):
    """The underwater dark channel prior (Drews et al., ICCV Workshops 2013): red says nothing about haze."""

    def restore(self, picture: Floats) -> Floats:
        planes = _planes(picture)
        water = _brightest_where_highest(planes, _darkest(planes[1:], 15)).clip(ONE_LEVEL)
        transmission = 1 - _darkest(planes[1:] / water[1:], 15)
        # The paper refines by matting, for which the guided filter is the usual stand-in.
        return np.dstack(list(_unveiled(planes, water, _guided(transmission[None], planes).clip(0.1, 1))))


class Ulap(ImageToImage):
    """The underwater light attenuation prior (Song et al., PCM 2018): the less red a pixel has, the farther."""

    def restore(self, picture: Floats) -> Floats:
        planes = _planes(picture)
        depth = _relative_depth(planes)
        depth = stretch(depth, 0.0005, if_flat=depth)
        water = _brightest_where_highest(planes, depth)
        metres = _FARTHEST_METRES * (depth + _nearest_depth(planes, water))
        transmission = _guided(_per_channel(0.83, 0.95, 0.97) ** metres, planes).clip(0.05, 1)
        return np.dstack(list(_unveiled(planes, water, transmission)))


class Smbl(ImageToImage):
    """A statistical model of background light, with an optimised transmission map (Song et al., IEEE TB 2020)."""

    def restore(self, picture: Floats) -> Floats:
        planes = _planes(picture)
        water = _modelled_water(planes)
        red = _red_transmission(planes, water)
        transmission = _per_channel(0.82, 0.93, 0.95) ** (np.log(red) / np.log(np.float32(0.82)))
        clear = _unveiled(planes, water, _guided(transmission, planes).clip(0.05, 0.95))
        means, peaks = clear.mean(axis=(1, 2), keepdims=True), clear.max(axis=(1, 2), keepdims=True)
        return np.dstack(list((clear / (peaks * means / max(np.linalg.norm(means), ONE_LEVEL) + 0.25)).clip(0, 1)))


def _modelled_water(planes: Floats) -> Floats:
    """The paper's regressions, which are in levels of 255."""
    red, *others = 255 * planes
    levels = [140 / (1 + 14.4 * np.exp(-0.034 * np.median(red)))]
    levels += [1.13 * plane.mean() + 1.11 * plane.std() - 25.6 for plane in others]
    return _per_channel(*levels).clip(5, 250) / 255


def _red_transmission(planes: Floats, water: Floats) -> Floats:
    """By a dark channel of 0.1; at most what the attenuation prior allows, and at least what a lamp's pallor does."""
    by_darkness = (1 - _darkest(planes / water, 9).clip(0, 1)) / max(1 - 0.1 / water.max(), ONE_LEVEL)
    metres = _FARTHEST_METRES * (_relative_depth(planes).clip(0.05, 0.95) + _nearest_depth(planes, water))
    pallor = planes.min(axis=0) / np.maximum(planes.max(axis=0), ONE_LEVEL)
    red = np.maximum(np.minimum(by_darkness.clip(0.1, 0.9), 0.85**metres), pallor)
    return 0.2 + 0.7 * stretch(red, 0.001, if_flat=red)


def _relative_depth(planes: Floats) -> Floats:
    return 0.51157954 + 0.50516165 * planes[1:].max(axis=0) - 0.90511117 * planes[0]


def _nearest_depth(planes: Floats, water: Floats) -> float:
    """The more any pixel differs from the water, the nearer the scene begins (Peng and Cosman 2017)."""
    return float(1 - (np.abs(planes - water) / np.maximum(water, 1 - water)).max())


def _unveiled(planes: Floats, water: Floats, transmission: Floats) -> Floats:
    return ((planes - water) / transmission + water).clip(0, 1)


def _brightest_where_highest(planes: Floats, haze: Floats) -> Floats:
    """The brightest colour among the haziest 0.1 % of pixels."""
    count = 1 + haze.size // 1000
    candidates = planes[:, haze >= np.partition(haze, -count, axis=None)[-count]]
    return candidates[:, np.square(candidates).sum(axis=0).argmax(), None, None]


def _darkest(planes: Image, side: int) -> Floats:
    """The least value of any plane in the square around each pixel."""
    least = np.pad(planes.min(axis=0), side // 2, "edge")
    for _ in range(2):
        least = np.minimum.reduce([least[start : start + len(least) - side + 1] for start in range(side)]).T
    return least


def _guided(maps: Floats, guide: Floats) -> Floats:
    """The guided filter (He et al. 2013) under a colour guide, for N x H x W maps."""
    guide = guide - guide.mean(axis=(1, 2), keepdims=True)  # Centred, so that float32 holds small variances.
    mean, means = blurred(guide, _GUIDE_WINDOW), blurred(maps, _GUIDE_WINDOW)
    spread = blurred(guide[:, None] * guide, _GUIDE_WINDOW) - mean[:, None] * mean
    spread[range(3), range(3)] += _GUIDE_EPSILON
    cofactors = np.cross(spread[[1, 2, 0]], spread[[2, 0, 1]], axis=1)
    inverse = cofactors / (cofactors[0] * spread[0]).sum(axis=0)
    covariance = blurred(maps[:, None] * guide, _GUIDE_WINDOW) - means[:, None] * mean
    slopes = np.einsum("ijyx,njyx->niyx", inverse, covariance)
    offsets = means - (slopes * mean).sum(axis=1)
    return (blurred(slopes, _GUIDE_WINDOW) * guide).sum(axis=1) + blurred(offsets, _GUIDE_WINDOW)


def _planes(picture: Floats) -> Floats:
    return picture.transpose(2, 0, 1).copy()


def _per_channel(*values: float) -> Floats:
    return np.array(values, np.float32)[:, None, None]
