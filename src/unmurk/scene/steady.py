"""The scene of a clip or a feed, held steady from frame to frame.

A surround is sought now and then, and whenever the picture changes abruptly. Once found, it is kept for as long as it
stays flat, though a dark scene may hide its edge.
"""

import math
from itertools import compress

import numpy as np

from unmurk.image import Floats, Image, Mask
from unmurk.planes import Planes
from unmurk.scene.patch import Patch, mask_without
from unmurk.scene.probe import Probe, Window, grid, probe_of
from unmurk.scene.sentries import Sentries, post_sentries
from unmurk.scene.surround import find_surround

# In seconds.
_SEARCH_EVERY = 1.0
_SEARCH_BESIDE_SURROUND_EVERY = 3.0
_PROBATION = 0.25
_SETTLING = 1.0

_GRID = 10
# In levels of 255.
_JUMP = 8


class SteadyScene:
    """Shown every frame in order, it says which pixels are the scene."""

    def __init__(self) -> None:
        self._start(None)

    def _start(self, window: Window | None) -> None:
        self._window = window
        self._patches: list[Patch] = []
        self._sentries: Sentries | None = None
        self._mask: Mask | None = None
        self._shown = np.zeros(0, np.float32)
        self._on_probation: list[Patch] = []
        self._lumas: Floats | None = None
        self._usual_change = 0.0
        self._searched_contrast = self._most_contrast = 0.0
        self._searched_at = self._unsettled_at = self._suspected_at = -math.inf

    def see(self, frame: Image | Planes, seconds: float) -> Mask | None:
        """True on the scene, or None when all is scene. It is the same array for as long as it does not change."""
        probe = probe_of(frame)
        if probe.window != self._window:
            self._start(probe.window)
        lumas = probe.lumas(*grid(probe.window, _GRID))
        contrast = float(lumas.max() - lumas.min())
        cut, side_changed = self._compare(lumas)
        # A fade from black shows more with each frame.
        cut |= contrast > 1.4 * self._searched_contrast + 2
        self._most_contrast = max(contrast, self._most_contrast if self._patches else 0)
        gone, hidden = self._look(probe, faded=contrast < self._most_contrast / 2)
        upset = side_changed or hidden or any(gone)
        if cut or upset or abs(seconds - self._searched_at) >= self._wait():
            # What keeps changing between cuts is part of the scene, unless it then holds still.
            trusted = cut or (upset and abs(seconds - self._unsettled_at) > _SETTLING)
            # Deep in a fade, a codec's flat blocks look like bars and boxes.
            self._search(probe, seconds, gone, at_once=trusted and contrast >= self._most_contrast / 4)
            self._searched_at, self._searched_contrast = seconds, contrast
            if upset and not cut:
                self._unsettled_at = seconds
        return self._mask

    def _wait(self) -> float:
        if self._on_probation:
            return _PROBATION
        return _SEARCH_BESIDE_SURROUND_EVERY if self._patches else _SEARCH_EVERY

    def _compare(self, lumas: Floats) -> tuple[bool, bool]:
        """Whether the whole frame has jumped since the last, and whether one of its sides has."""
        last, self._lumas = self._lumas, lumas
        if last is None:
            return True, False
        change = np.abs(lumas - last)
        jumped = change > _JUMP + 2 * self._usual_change
        self._usual_change += (float(change.sum()) / change.size - self._usual_change) / 8
        sides = (jumped[0], jumped[-1], jumped[:, 0], jumped[:, -1])
        count = int(np.count_nonzero(jumped))
        return count > jumped.size / 3, count > 0 and any(np.count_nonzero(side) > 0.6 * len(side) for side in sides)

    def _look(self, probe: Probe, faded: bool) -> tuple[list[bool], bool]:
        """Which patches seem to be gone, and whether an edge has just vanished, as it does when a bar grows."""
        if self._sentries is None:
            return [], False
        gone, shown = self._sentries.look(probe, faded)
        hidden = bool((self._shown - shown).max() > 0.5)
        self._shown = shown
        return gone.tolist(), hidden

    def _search(self, probe: Probe, seconds: float, gone: list[bool], at_once: bool) -> None:
        found = find_surround(probe)
        if self._sentries is not None and any(gone):
            # Text and noise can upset the sentries of a patch that is still plain to see.
            found_again = self._sentries.shares_outside(mask_without(found, probe.window)) > 0.95
            self._hold(probe, list(compress(self._patches, found_again | np.logical_not(gone))))
        new = list(compress(found, post_sentries(probe, found).add_to(probe, self._mask))) if found else []
        if not _agree(new, self._on_probation):
            self._on_probation, self._suspected_at = new, seconds
        if new and (at_once or abs(seconds - self._suspected_at) >= _PROBATION):
            self._hold(probe, self._patches + new)
            self._on_probation = []

    def _hold(self, probe: Probe, patches: list[Patch]) -> None:
        if len(patches) != len(self._patches):
            self._mask = mask_without(patches, probe.window) if patches else None
        self._patches = patches
        self._sentries = post_sentries(probe, patches) if patches else None
        self._shown = np.zeros(len(patches), np.float32)


def _agree(patches: list[Patch], others: list[Patch]) -> bool:
    """Whether two searches found the same, give or take a pixel."""
    return len(patches) == len(others) and all(
        one.side.edge == other.side.edge
        and np.abs(np.subtract(one.side.window, other.side.window)).max() <= 1
        and abs(one.depths.mean() - other.depths.mean()) <= 1
        for one, other in zip(patches, others, strict=True)
    )
