"""Straight surrounds: edges, letterboxes, frames, and panels with text on a flat background.

Flat scenery differs from these in how it ends: gradually, or along a ragged line.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from unmurk.image import Floats
from unmurk.scene.ground import Ground, is_grey
from unmurk.scene.patch import Patch
from unmurk.scene.probe import Indices, Probe, Side, distance, middle, spread
from unmurk.scene.rim import SAMPLES, Rim

# In levels of 255.
_NOISE = 3
_RINGING = 12
_STEP = 4

_DEEPEST_BAR = 0.7
_DEEPEST_PANEL = 0.42
_FURTHER = np.array([[0.015], [0.04], [0.07]])
_SOFTEST_EDGE = 7
"""Pixels."""


class Step(NamedTuple):
    """A straight line on which a background ends."""

    depth: int
    share: float
    """Of the line's length, along which the step shows."""
    clear: float
    """The share of the last line before it that is background."""
    contrast: float
    widens: bool
    """The scene spreads sideways past it, as at the top of a circle."""
    before: Floats
    """How far the pixels before it are from the background, by depth and then by ray."""


def find_bar(probe: Probe, rim: Rim) -> Patch | None:
    """A bar or a panel along the whole of one side."""
    colours = middle(rim.colours, 1)
    off = np.sort(distance(rim.colours, colours[:, None]))
    for edge, (half, most) in enumerate(off[:, [SAMPLES // 2, SAMPLES * 3 // 4]].tolist()):
        if most > _RINGING or (half > _NOISE and not is_grey(colours[edge], _RINGING)):
            continue
        side, ground = Side(rim.window, edge), Ground.of(rim.colours[edge])
        # Ringing upsets much of the outermost line only where the scene is a few pixels away.
        limit = int(side.reach * _DEEPEST_BAR) if half < _NOISE + ground.noise else 8
        for step in straight_steps(probe, side, ground, _worth_reading(probe, side, ground, limit)):
            if _is_edge(step, ground) and _is_background(step, side):
                return Patch.straight(side, step.depth, ground)
    return None


def straight_steps(probe: Probe, side: Side, ground: Ground, limit: int) -> Iterator[Step]:
    """Where a background of this colour may end within `limit` of a side, deepest first."""
    if not limit:
        return
    rays, last = spread(side.length, 80), side.reach - 1
    off = ground.off(probe.along(side, rays, np.minimum(np.arange(limit + _SOFTEST_EDGE + 3), last)[:, None]))
    before, after = off[:limit], off[2 : limit + 2]
    steps = after > 2.5 * before + _STEP
    clear = (before < _NOISE + after / 3).mean(1)
    # A line of text also starts with a straight step, but does not go on.
    further = 3 + (_FURTHER * min(probe.window.height, probe.window.width)).astype(np.intp)
    for line in _deepest_first(steps.mean(1), clear):
        lasting = steps[line] & (ground.off(probe.along(side, rays, np.minimum(line + further, last))).min(0) > _STEP)
        if lasting.any() and (depth := _past_blend(off[line + 1 :, lasting].mean(1), line + 1)):
            contrast = float(middle(after[line, lasting]))
            widens = (off[line + _SOFTEST_EDGE + 2] > contrast / 2).sum() > 1.5 * steps[line].sum()
            yield Step(depth, lasting.mean(), clear[line], contrast, widens, off[: line + 1])


def is_lettered(off: Floats) -> bool:
    """Whether pixels so far from a colour are text on that colour. Unlike a gradient's, some stand far out."""
    return bool(
        (off < _NOISE).mean() > 0.3
        and (off < _RINGING).mean() > 0.5
        and (off > 3 * _RINGING).sum() > (off >= _NOISE).sum() / 8
    )


def _worth_reading(probe: Probe, side: Side, ground: Ground, limit: int) -> int:
    """From a few lines, the depth past which no bar ends; 0 when there is no step at all."""
    depths = _ladder(limit, side.reach)
    off = ground.off(probe.along(side, spread(side.length, 16), depths[:, None]))
    stepping = (off[1:] > 2.5 * off[:-1] + _STEP).sum(1) >= 3
    # Text breaks up a panel's background, but not for line after line.
    stepping[8:] &= np.cumsum((off[8:-1] < 2 * _NOISE).sum(1) < 3) < 4
    lines = np.flatnonzero(stepping)
    if not len(lines):
        return 0
    deepest = int(depths[lines[-1] + 1]) + 1
    # Gauges do, and then the panel's inner margin may lie between the lines that were read.
    if _is_drawn(off[lines[0] + 1 : lines[0] + 8]):
        deepest = max(deepest, int(side.reach * _DEEPEST_PANEL))
    return min(limit, deepest)


def _is_drawn(off: Floats) -> bool:
    """Whether lines are mostly made of flat areas."""
    return bool((np.abs(np.diff(off, axis=0)) < 0.5).sum() > 0.45 * off[1:].size)


@lru_cache(64)
def _ladder(limit: int, reach: int) -> Indices:
    near = np.array([0, 2, 4, 6, 8, 11, 14, 18])
    depths = np.concatenate([near, np.arange(22, reach, max(4, reach // 40))])
    return np.minimum(depths[: np.searchsorted(depths, limit) + 2], reach - 1)


def _deepest_first(stepping: Floats, clear: Floats) -> list[int]:
    """Lines after which many rays step, the best of each run of them."""
    lines = np.flatnonzero((stepping >= 0.2) & (clear >= 0.7))
    runs = np.split(lines, np.flatnonzero(np.diff(lines) > 2) + 1) if len(lines) else []
    return [int(run[np.argmax(stepping[run] + clear[run])]) for run in reversed(runs)]


def _is_edge(step: Step, ground: Ground) -> bool:
    if step.share >= 0.65:
        return True
    # Black water hides part of a black bar's edge. With any other colour, part of a straight edge is a horizon.
    return bool(
        ground.colour[0] < 24
        and step.clear >= 0.97
        and step.contrast > 2 * _STEP
        and step.share >= 0.2
        and not step.widens
    )


def _is_background(step: Step, side: Side) -> bool:
    """Whether the lines before a step are one flat colour from end to end, with at most text or gauges on it."""
    off = step.before
    if (off.min(0) < _NOISE + step.contrast / 5).mean() < 0.95:
        return False
    flat = middle(off.ravel()) < 1 + step.contrast / 12 if len(off) <= 16 else (off < 1.5).mean() > 0.8
    framed = step.clear >= 0.9 and step.share >= 0.65 and (off[0] < _NOISE).mean() >= 0.9
    gauges = framed and (off > 2 * _RINGING).mean() > 0.2 and _is_drawn(off)
    return bool(flat or (len(off) < side.reach * _DEEPEST_PANEL and (gauges or is_lettered(off))))


def _past_blend(levels: Floats, first: int) -> int:
    """The first line that is all scene, given how far each from `first` on is from the background; 0 if it fades in."""
    for line in range(_SOFTEST_EDGE):
        level, rise = levels[line], levels[line + 1] - levels[line]
        if rise <= level / (line + 4) and level >= 0.6 * levels[_SOFTEST_EDGE + 1]:
            return first + line
    return 0
