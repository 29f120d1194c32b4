"""Watching a clip's thumbnails for cuts and changes. Everything here is in seconds and 8-bit levels."""

from copy import copy
from math import exp, inf

import numpy as np

from unmurk.image import LUMA, Floats
from unmurk.render.shrink import shrink

_CELLS = 32
_BROAD = 0.3  # A change counts as the scene's own once it covers this share of the picture.
_NOISE = 1.0
_BLACK = 8.0
_CUT_LEVELS, _CUT_RATIO = 4.0, 2.5  # A cut exceeds these levels plus this many times the largest recent change.
_RECENT = 0.3  # Seconds.
_PATIENCE = 2.0  # Seconds for which a small change must last before it is analysed.
_MEMORY = 1.0  # Seconds for which a part of the picture that changed counts as restless.

_PATCHES = 8  # Along each side: so coarse that motion seldom outweighs a change of light.
_LIT_SHARE = 0.2  # Anything that is lit and smaller than this may be a lamp.
_RELIT = 0.012  # The least change of light that is followed at once, as a share.
_SUDDEN, _GRADUAL = 1.5, 0.5  # It must also be this many times what motion does to the patches.
_LIGHT_MEMORY, _LIGHT_HOLD = 0.5, 0.25  # Seconds. The hold bridges the frames of a slow ramp.


def levels_apart(first: Floats, second: Floats) -> Floats:
    apart = np.abs(first - second)
    return 255 * np.maximum(np.maximum(apart[..., 0], apart[..., 1]), apart[..., 2])


def _broad_change(apart: Floats) -> float:
    rank = int(apart.size * (1 - _BROAD))
    return float(np.partition(apart.ravel(), rank)[rank])


class Light:
    """Tells a change of the whole frame's light, such as a fade or a flash, from motion and from a lamp in view."""

    def __init__(self, cells: Floats) -> None:
        self._last = self._patches(cells)
        self._drift = self._motion = 0.0
        self._since_change = inf
        self.is_sudden = False
        self.gain = 1.0
        """The product of all the changes so far."""

    @staticmethod
    def _patches(cells: Floats) -> Floats:
        return 255 * (cells @ LUMA).reshape(_PATCHES, -1, _PATCHES, _CELLS // _PATCHES).mean(axis=(1, 3)).ravel()

    @property
    def is_changing(self) -> bool:
        return self._since_change <= _LIGHT_HOLD

    def see(self, cells: Floats, elapsed: float) -> None:
        patches, last = self._patches(cells), self._last
        self._last, self._since_change, self.is_sudden = patches, self._since_change + elapsed, False
        # Black and blown patches cannot follow the light, so they have no say.
        free = (np.maximum(patches, last) > _BLACK / 2) & (np.minimum(patches, last) < 255 - _BLACK)
        if np.count_nonzero(free) < _LIT_SHARE * free.size:
            return
        steps = np.sort(np.log((patches[free] + 0.1) / (last[free] + 0.1)))
        middle = steps[len(steps) // 4 : -(len(steps) // 4)]  # A lamp or a fish is in the tails.
        kept, step, motion = exp(-elapsed / _LIGHT_MEMORY), float(middle.mean()), float(middle[-1] - middle[0]) / 2
        self._drift, self._motion = kept * self._drift + step, kept * self._motion + motion
        self.is_sudden = abs(step) > max(_RELIT, _SUDDEN * motion)
        if self.is_sudden or abs(self._drift) > max(_RELIT, _GRADUAL * self._motion):
            self._drift = self._motion = self._since_change = 0.0
        if self.is_changing:
            self.gain *= exp(step)


class Watch:
    """Says when a clip cuts, and when it has changed enough to deserve a new analysis. A copy stands alone."""

    def __init__(self, small: Floats) -> None:
        self.cells = self.usual = self._analysed = shrink(small, _CELLS, _CELLS, 1)
        self.light = Light(self.cells)
        self.unrest = np.zeros((_CELLS, _CELLS), np.float32)
        """How far each cell has lately strayed from its usual colour."""
        self._recent_change = np.zeros(2)
        self._unlike_for = 0.0
        self._broadly_unlike = False
        self.since_analysis = inf

    def see(self, small: Floats, elapsed: float) -> bool:
        """Take the next frame, `elapsed` seconds after the last. Returns whether it follows a cut."""
        cells, before, was_black = shrink(small, _CELLS, _CELLS, 1), self.cells, self.is_black
        self.cells, self.light = cells, copy(self.light)
        self.light.see(cells, elapsed)
        if self._is_cut(cells, _lit_like(cells, before) if self.light.is_changing else before, elapsed) or (
            was_black != self.is_black and self.light.is_changing
        ):
            self.usual, self.unrest, self.since_analysis = cells, np.zeros_like(self.unrest), inf
            return True
        kept = exp(-elapsed / _MEMORY)
        self.unrest = np.maximum(self.unrest * kept, levels_apart(cells, self.usual) - _NOISE)
        self.usual = cells + kept * (self.usual - cells)
        unlike = levels_apart(cells, self._analysed)
        self._broadly_unlike = _broad_change(unlike) > _NOISE
        self._unlike_for = self._unlike_for + elapsed if unlike.max() > 3 * _NOISE else 0.0
        self.since_analysis += elapsed
        return False

    def _is_cut(self, cells: Floats, before: Floats, elapsed: float) -> bool:
        # Fast motion hides a cut from the first measure, but cancels out in the second, the shift in colour.
        steps = np.sort((cells - before).reshape(-1, 3).T)
        change = np.array([_broad_change(levels_apart(cells, before)), 255 * np.abs(steps[:, _CELLS**2 // 2]).max()])
        threshold = _CUT_LEVELS + _CUT_RATIO * self._recent_change
        self._recent_change = np.maximum(self._recent_change * exp(-elapsed / _RECENT), np.minimum(change, threshold))
        return bool((change > threshold).any())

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


def _lit_like(cells: Floats, earlier: Floats) -> Floats:
    """Earlier cells under the light of these: with one gain and one offset for all channels."""
    return (earlier - earlier.mean()) * (cells.std() / (earlier.std() + 1e-4)) + cells.mean()
