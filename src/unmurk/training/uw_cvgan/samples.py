"""Training tiles, cut from pictures of any size."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from unmurk.filters import resample
from unmurk.image import Image, size_within
from unmurk.methods.ccl_net import signed_planes
from unmurk.methods.uw_cvgan import OVERVIEW, TILE
from unmurk.training.data import Pictures
from unmurk.training.recipe import Sample

_WHOLE_SHARE = 0.5
_KEPT_SIDE = 2 * TILE


class Tiles:
    """The two sides of a pair may differ in size."""

    def __init__(self, pairs: Sequence[tuple[Path, Path]], zoom: float) -> None:
        self._pairs, self._zoom = pairs, zoom
        self._pictures = Pictures(_reduced)
        self._overviews = Pictures(partial(resample, height=OVERVIEW, width=OVERVIEW))

    def __call__(self, rng: np.random.Generator) -> Sample:
        paths = self._pairs[int(rng.integers(len(self._pairs)))]
        raw, target = (self._pictures[path] for path in paths)
        if raw.shape != target.shape:
            raw = resample(raw, *target.shape[:2])
        if self._zoom == 1:  # The authors' centre crop.
            extent = min(raw.shape[:2]) / np.array(raw.shape[:2])
            start, step = (1 - extent) / 2, 1
        else:
            zoom = 1 if rng.random() < _WHOLE_SHARE else self._zoom ** rng.random()
            extent = rng.uniform(0.85, 1, 2) / zoom
            start, step = (1 - extent) * rng.random(2), rng.choice([1, -1])
        planes = {"tile": _cut(raw, start, extent), "overview": self._overviews[paths[0]]}
        planes["target"] = planes["tile"] if paths[0] == paths[1] else _cut(target, start, extent)
        return {name: signed_planes(each[:, ::step]) for name, each in planes.items()}


def _reduced(picture: Image) -> Image:
    return resample(picture, *size_within(picture.shape[0], picture.shape[1], _KEPT_SIDE))


def _cut(picture: Image, start: Image, extent: Image) -> Image:
    top, left = (start * picture.shape[:2]).astype(int)
    bottom, right = np.ceil((start + extent) * picture.shape[:2]).astype(int)
    return resample(picture[top:bottom, left:right], TILE, TILE)
