"""The simplest methods, which any other must beat: each is one affine map of the colours."""

import numpy as np

from unmurk.correction import Correction
from unmurk.image import Floats, Image, check_image
from unmurk.methods.enhancer import Enhancer, ImageToImage
from unmurk.methods.levels import levels
from unmurk.methods.stretch import ONE_LEVEL, stretch
from unmurk.render.shrink import thumbnail

_TAIL = 0.01


class GreyWorld(ImageToImage):
    """Scales each channel so that its mean is the mean of all three (Buchsbaum 1980), on the coded values."""

    def restore(self, picture: Floats) -> Floats:
        means = np.maximum(picture.mean(axis=(0, 1), dtype=np.float64), ONE_LEVEL).astype(np.float32)
        return (picture * (means.mean() / means)).clip(0, 1)


class Stretch(ImageToImage):
    """Spreads each channel between its 1st and 99th percentiles (Limare et al. 2011)."""

    def restore(self, picture: Floats) -> Floats:
        return np.dstack([stretch(plane, _TAIL, if_flat=plane) for plane in picture.transpose(2, 0, 1)])


class Levels(Enhancer):
    """The formula that `natural` starts from, with no network."""

    def analyse(self, image: Image) -> Correction:
        check_image(image)
        planes = thumbnail(image, self.runtime.threads).clip(0, 1).reshape(-1, 3).T.copy()
        affine = levels(planes, np.sort(planes))
        return Correction(affine[:, :3], affine[:, 3])
