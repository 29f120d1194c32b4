"""The simplest methods, which any other must beat: each is one affine map of the colours."""

import numpy as np

from unmurk.correction import Correction
from unmurk.image import Image, check_image, to_float
from unmurk.methods.enhancer import Enhancer
from unmurk.methods.levels import levels
from unmurk.methods.stretch import ONE_LEVEL
from unmurk.render.shrink import thumbnail

_TAIL = 0.01


class GreyWorld(Enhancer):
    """Scales each channel so that its mean is the mean of all three (Buchsbaum 1980), on the coded values."""

    def analyse(self, image: Image) -> Correction:
        check_image(image)
        means = np.maximum(to_float(image).mean(axis=(0, 1), dtype=np.float64), ONE_LEVEL).astype(np.float32)
        return Correction(np.diag(means.mean() / means))


class Stretch(Enhancer):
    """Spreads each channel between its 1st and 99th percentiles (Limare et al. 2011). A flat one stays."""

    def analyse(self, image: Image) -> Correction:
        check_image(image)
        low, high = np.quantile(to_float(image), [_TAIL, 1 - _TAIL], axis=(0, 1)).astype(np.float32)
        flat = high - low <= 1.5 * ONE_LEVEL
        gains = 1 / np.where(flat, 1, high - low)
        return Correction(np.diag(gains), np.where(flat, 0, -low * gains))


class Levels(Enhancer):
    """The formula that `natural` starts from, with no network."""

    def analyse(self, image: Image) -> Correction:
        check_image(image)
        planes = thumbnail(image, self.runtime.threads).clip(0, 1).reshape(-1, 3).T.copy()
        affine = levels(planes, np.sort(planes))
        return Correction(affine[:, :3], affine[:, 3])
