"""A few pixels in and beside each piece of a surround, which tell in every frame whether it is still there."""

from typing import NamedTuple

import numpy as np

from unmurk.image import Floats, Mask
from unmurk.scene.patch import Patch
from unmurk.scene.probe import Indices, Probe, distance, middle

_COUNT = 32
_BODY, _BRINK, _BEYOND = range(3)

# In levels of 255.
_NOISE = 7
_RINGING = 24


class Sentries(NamedTuple):
    """Each array is patch x line x sentry. The lines lie all over a patch, just inside its edge, and just past it."""

    rows: Indices
    columns: Indices
    colours: Floats
    """Each patch's background."""

    def look(self, probe: Probe, faded: bool) -> tuple[Mask, Floats]:
        """For each patch, whether it seems to be gone, and the share of its edge that shows against the scene."""
        seen = probe.lumas(self.rows, self.columns)
        # A fade changes a patch's colour, but keeps it one colour.
        now = middle(seen[:, _BODY], 1)
        off = np.abs(seen - now[:, None, None])
        body, brink, beyond = off.swapaxes(0, 1)
        shows = (beyond > 2 * brink + 3).sum(1, dtype=np.float32) / _COUNT
        mottled = (body > _NOISE).sum(1) > 0.45 * _COUNT
        crossed = (brink > np.maximum(_RINGING, 0.7 * beyond)).sum(1) >= 3
        replaced = (np.abs(now - self.colours[:, 0]) > _NOISE) & (shows < 0.4)
        if faded:
            replaced &= (body > 3).sum(1) > _COUNT // 4
        return mottled | crossed | replaced, shows

    def shares_outside(self, scene: Mask) -> Floats:
        """For each patch, how much of its brink a mask already leaves out of the scene."""
        shares: Floats = 1 - scene[self.rows[:, _BRINK], self.columns[:, _BRINK]].mean(1)
        return shares

    def add_to(self, probe: Probe, scene: Mask | None) -> Mask:
        """For each patch, whether a fair part of its edge shows, in a place that a mask counts as scene."""
        if scene is None:
            return np.ones(len(self.colours), bool)
        _, brink, beyond = distance(probe.at(self.rows, self.columns), self.colours[:, None, None]).swapaxes(0, 1)
        adds: Mask = ((beyond > 2 * brink + 3) & scene[self.rows[:, _BRINK], self.columns[:, _BRINK]]).mean(1) > 0.15
        return adds


def post_sentries(probe: Probe, patches: list[Patch]) -> Sentries:
    rows, columns = np.array([_places(probe, patch) for patch in patches]).swapaxes(0, 1)
    whole = probe.window
    colours = np.array([patch.ground.colour for patch in patches])
    return Sentries(rows.clip(0, whole.height - 1), columns.clip(0, whole.width - 1), colours)


def _places(probe: Probe, patch: Patch) -> Indices:
    side, depths, ground = patch
    # Where a curved patch is level to its end, it has been run on past the scene.
    covered = np.flatnonzero((depths > 0) & ((depths < depths.max()) | (depths == depths.min())))
    covered = covered if len(covered) else np.flatnonzero(depths)
    rays = covered[np.linspace(0, len(covered) - 1, 3 * _COUNT).astype(np.intp)]
    scattered = np.arange(len(rays)) * 0.618 % 1
    lines = np.array([(depths[rays] * scattered).astype(np.intp), np.maximum(depths[rays] - 3, 0), depths[rays] + 2])
    # Of each three places, take one that no text lies on.
    off = ground.off(probe.along(side, rays, lines[:_BEYOND])).max(0)
    chosen = off.reshape(_COUNT, 3).argmin(1) + 3 * np.arange(_COUNT)
    return np.array(np.broadcast_arrays(*side.locate(rays[chosen], lines[:, chosen])))
