"""Physical restoration from a distance for each pixel, after Akkaynak and Treibitz (CVPR 2019)."""

from dataclasses import replace

import numpy as np

from unmurk.correction import Correction
from unmurk.correction.look import NEEDS_DISTANCE, Look
from unmurk.errors import UnmurkError, UsageError
from unmurk.image import Floats, Image, size_within, stretched
from unmurk.lab import to_linear
from unmurk.methods.analysis import Analysis
from unmurk.methods.enhancer import Enhancer, SavedLook
from unmurk.methods.sea_thru_fit import estimate
from unmurk.scene.view import View

_SIDE, _LEAST_SIDE = 384, 40


class SeaThru(Enhancer):
    needs_distance = True

    def analyse(self, image: Image) -> Correction:
        raise UsageError(NEEDS_DISTANCE)

    def examine(self, view: View) -> Analysis:
        return SavedLook(self.card, self.runtime, Look(optics=estimate(*measured(view)))).examine(view)


def measured(view: View) -> tuple[Floats, Floats]:
    """The scene's pixels whose distance is known: N x 3 colours in linear light, and N distances."""
    if view.distance is None:
        raise UsageError(NEEDS_DISTANCE)
    # Even a small picture is reduced, or its noise would pass for its darkest pixels.
    scene = view.scene.unboxed()
    size = size_within(*scene.shape, min(max(max(scene.shape) // 2, _LEAST_SIDE), _SIDE))
    colours = replace(view, scene=scene).reduced(*size).clip(0, 1)
    inside = scene.coverage(*size) > 0.99
    for known in (view.distance.trusted, view.distance.metres):
        metres = stretched(known, *size)
        if (used := inside & (metres > 0)).any():
            return to_linear(colours[used]), metres[used].astype(np.float32)
    raise UnmurkError("no distance is known anywhere on its scene")
