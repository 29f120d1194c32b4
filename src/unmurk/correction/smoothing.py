"""Keeping a correction steady from frame to frame. Everything here works on thumbnails, in seconds and 8-bit levels."""

from dataclasses import replace
from math import exp, inf

import numpy as np

from unmurk.correction.value import Correction
from unmurk.image import Floats
from unmurk.render.shrink import shrink

_CELLS = 32
_BROAD = 0.3  # A change counts as the scene's own once it covers this share of the picture.
_NOISE = 1.0
_BLACK = 8.0
_CUT_LEVELS, _CUT_RATIO = 4.0, 2.5  # A cut exceeds these levels plus this many times the largest recent change.
_RECENT = 0.3  # Seconds.
_PATIENCE = 2.0  # Seconds for which a small change must last before it is analysed.

_LAG = 0.25  # Seconds, for each of two filters in a row.
_MEMORY = 1.0  # Seconds for which a part of the picture that changed counts as restless.
_STILL_STEP, _STILL_RATE = 0.3, 9.0  # The most that a still part may move: levels a frame, and levels a second.
_RESTLESS_RATE = 6.0  # Further levels a second, for each level by which that part has itself changed.

_COARSE_SIDE = 4


def _levels_apart(first: Floats, second: Floats) -> Floats:
    apart = np.abs(first - second)
    return 255 * np.maximum(np.maximum(apart[..., 0], apart[..., 1]), apart[..., 2])


def _broad_change(apart: Floats) -> float:
    rank = int(apart.size * (1 - _BROAD))
    return float(np.partition(apart.ravel(), rank)[rank])


class Scene:
    """Watches a clip's thumbnails for cuts, and for changes that deserve a new analysis."""

    def __init__(self, small: Floats) -> None:
        self.cells = self._usual = self._analysed = shrink(small, _CELLS, _CELLS, 1)
        self.unrest = np.zeros((_CELLS, _CELLS), np.float32)
        """How far each cell has lately strayed from its usual colour."""
        self._recent_change = np.zeros(2)
        self._unlike_for = 0.0
        self._broadly_unlike = False
        self.since_analysis = inf

    def see(self, small: Floats, elapsed: float) -> bool:
        """Take the next frame, `elapsed` seconds after the last. Returns whether it follows a cut."""
        cells = shrink(small, _CELLS, _CELLS, 1)
        # Fast motion hides a cut from the first measure, but cancels out in the second, the shift in colour.
        steps = np.sort((cells - self.cells).reshape(-1, 3).T)
        change = np.array(
            [_broad_change(_levels_apart(cells, self.cells)), 255 * np.abs(steps[:, _CELLS**2 // 2]).max()]
        )
        threshold = _CUT_LEVELS + _CUT_RATIO * self._recent_change
        self._recent_change = np.maximum(self._recent_change * exp(-elapsed / _RECENT), np.minimum(change, threshold))
        self.cells = cells
        if (change > threshold).any():
            self._usual, self.unrest, self.since_analysis = cells, np.zeros_like(self.unrest), inf
            return True
        kept = exp(-elapsed / _MEMORY)
        self.unrest = np.maximum(self.unrest * kept, _levels_apart(cells, self._usual) - _NOISE)
        self._usual = cells + kept * (self._usual - cells)
        unlike = _levels_apart(cells, self._analysed)
        self._broadly_unlike = _broad_change(unlike) > _NOISE
        self._unlike_for = self._unlike_for + elapsed if unlike.max() > 3 * _NOISE else 0.0
        self.since_analysis += elapsed
        return False

    @property
    def is_black(self) -> bool:
        """Whether there is nothing but noise to amplify."""
        return bool(255 * self.cells.max() < _BLACK)

    @property
    def has_changed(self) -> bool:
        """Whether the last analysis is out of date. A blinking lamp or a passing fish does not make it so."""
        return self.since_analysis == inf or self._broadly_unlike or self._unlike_for > _PATIENCE

    def mark_analysed(self) -> None:
        self._analysed, self._broadly_unlike, self._unlike_for, self.since_analysis = self.cells, False, 0.0, 0.0


class Smoother:
    """Eases towards a target, never so fast that a still part of the picture is seen to change."""

    def __init__(self, start: Correction) -> None:
        self.target = self._midway = self._current = start

    def step(self, scene: Scene, elapsed: float) -> Correction:
        """The correction for the frame that `scene` saw last."""
        if self._current is self.target:
            return self._current
        share = 1 - exp(-elapsed / _LAG)
        self._midway = self._midway.blend(self.target, share)
        allowed = min(_STILL_STEP, _STILL_RATE * elapsed) + _RESTLESS_RATE * elapsed * scene.unrest + 1e-3
        before = self._current.apply(scene.cells, threads=1, small=scene.cells)
        # The step is measured on the picture, so the bound holds whatever the method does.
        for _ in range(4):
            moved = self._current.blend(self._midway, share)
            excess = float(
                (_levels_apart(moved.apply(scene.cells, threads=1, small=scene.cells), before) / allowed).max()
            )
            if excess <= 1:
                self._current = moved
                break
            share *= 0.9 / excess
        return self._current


def coarsened(correction: Correction, picture: Floats) -> Correction:
    """A correction fitted to `picture`, with maps too coarse to print its shapes onto other frames."""
    rows, columns = correction.gain.shape[:2]
    mixed = shrink(picture, rows, columns, 1) @ correction.matrix.T + correction.bias

    def coarse(values: Floats) -> Floats:
        return shrink(np.broadcast_to(values, mixed.shape).astype(np.float32), _COARSE_SIDE, _COARSE_SIDE, 1)

    gain = coarse(correction.gain)
    offset = coarse(mixed * correction.gain + correction.offset) - coarse(mixed) * gain
    return replace(
        correction,
        gain=gain,
        offset=offset,
        detail=coarse(correction.detail)[..., :1],
        water_test=np.zeros((1, 1, 4), np.float32),
    )
