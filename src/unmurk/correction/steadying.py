"""Moving a correction from frame to frame without flicker."""

from dataclasses import replace
from math import exp
from typing import Any

import numpy as np

from unmurk.correction.value import Correction
from unmurk.correction.watching import Watch, levels_apart
from unmurk.image import Floats
from unmurk.render.shrink import shrink, shrink_plane

_LAG = 0.25  # Seconds, for each of two filters in a row.
_STILL_STEP, _STILL_RATE = 0.3, 9.0  # The most that a still part may move: 8-bit levels a frame, and levels a second.
_RESTLESS_RATE = 6.0  # Further levels a second, for each level by which that part has itself changed.
_COARSE_SIDE = 4


class Smoother:
    """Eases towards a target, never so fast that a still part of the picture is seen to change."""

    def __init__(self, start: Correction) -> None:
        self.target = self._midway = self._current = start

    def jump(self, target: Correction) -> None:
        """Take on the whole difference between the last target and this one at once. A jump back undoes it."""
        if self._current is self.target:
            self._midway = self._current = target
        else:
            self._midway, self._current = (each.moved(self.target, target) for each in (self._midway, self._current))
        self.target = target

    def step(self, watch: Watch, elapsed: float) -> Correction:
        """The correction for the frame that `watch` saw last."""
        if self._current is self.target:
            return self._current
        share = 1 - exp(-elapsed / _LAG)
        self._midway = self._midway.blend(self.target, share)
        allowed = min(_STILL_STEP, _STILL_RATE * elapsed) + _RESTLESS_RATE * elapsed * watch.unrest + 1e-3
        before = self._current.apply(watch.cells, threads=1, small=watch.cells)
        # The step is measured on the picture, so the bound holds whatever the method does.
        for _ in range(4):
            moved = self._current.blend(self._midway, share)
            excess = float(
                (levels_apart(moved.apply(watch.cells, threads=1, small=watch.cells), before) / allowed).max()
            )
            if excess <= 1:
                self._current = moved
                break
            share *= 0.9 / excess
        return self._current


def in_brighter_light(correction: Correction, gain: float) -> Correction:
    """The correction that gives the same result from a picture `gain` times as bright."""
    scaled: dict[str, Any] = {name: getattr(correction, name) / gain for name in ("matrix", "water_matrix", "detail")}
    scaled["water_test"] = correction.water_test / np.array([gain, gain, gain, 1])
    return replace(correction, **scaled)


def coarsened(correction: Correction, picture: Floats) -> Correction:
    """A correction fitted to `picture`, with maps too coarse to print its shapes onto other frames."""
    rows, columns = correction.gain.shape[:2]
    mixed = shrink(picture, rows, columns, 1) @ correction.matrix.T + correction.bias

    def coarse(values: Floats) -> Floats:
        return np.dstack(
            [shrink_plane(plane, columns, _COARSE_SIDE, _COARSE_SIDE) for plane in np.moveaxis(values, 2, 0)]
        )

    averaged = correction.with_maps(coarse)
    return replace(averaged, offset=coarse(mixed * correction.gain + correction.offset) - coarse(mixed) * averaged.gain)
