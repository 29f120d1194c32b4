"""Enhancing the lenses of a 360-degree camera, or the eyes of a stereo one, so that they match where they meet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmurk.correction import Correction
from unmurk.image import as_stored, upright
from unmurk.pipeline.frames import FrameEnhancer
from unmurk.pipeline.treatment import Treatment
from unmurk.planes import Planes


class LensesEnhancer:
    """Enhances the frames of one moment as one picture, in which they lie one above the other."""

    def __init__(self, treatment: Treatment, orientation: int, lenses: int, height: int) -> None:
        # A saved look is the same for each anyway, and its maps are those of one lens. Fields and chroma rows pair up.
        self._stacked = lenses > 1 and not isinstance(treatment.method, Correction) and height % 4 == 0
        if self._stacked and treatment.mask is not None:
            masks = np.tile(as_stored(treatment.mask, orientation), (lenses, 1))
            treatment = replace(treatment, mask=upright(masks, orientation))
        self._enhancers = [FrameEnhancer(treatment, orientation) for _ in range(1 if self._stacked else lenses)]

    @property
    def held_back(self) -> bool:
        return self._enhancers[0].held_back

    def enhance(self, moment: Sequence[Planes | None], seconds: float) -> None:
        """Enhance each lens's frame in place. A lens that has none at this time is None."""
        if not self._stacked:
            for enhancer, planes in zip(self._enhancers, moment, strict=True):
                if planes is not None:
                    enhancer.enhance_planes(planes, seconds)
            return
        stand_in = next(planes for planes in moment if planes is not None)
        layers = zip(*(_pictured(planes or stand_in) for planes in moment), strict=True)
        luma, cb, cr = map(np.concatenate, layers)
        self._enhancers[0].enhance_planes(replace(stand_in, luma=luma, cb=cb, cr=cr), seconds)
        for place, planes in enumerate(moment):
            if planes is not None:
                for own, whole in zip(_pictured(planes), (luma, cb, cr), strict=True):
                    own[:] = whole[place * len(own) : (place + 1) * len(own)]


def _pictured(planes: Planes) -> list[np.ndarray]:
    return [planes.luma[:, : planes.width], planes.cb[:, : planes.chroma_width], planes.cr[:, : planes.chroma_width]]
