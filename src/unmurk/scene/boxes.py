"""Opaque boxes in or near the corners, such as a camera puts behind its time stamp."""

from functools import lru_cache

import numpy as np

from unmurk.image import Mask
from unmurk.scene.bars import is_lettered, straight_steps
from unmurk.scene.ground import Ground
from unmurk.scene.patch import Patch
from unmurk.scene.probe import EDGES, TOP, Indices, Probe, Side, Window, grid, middle, spread

# Where each corner is sampled, as shares of the height and the width.
_DOWN = np.array([0, 0.015, 0.03, 0.045, 0.065, 0.09, 0.13, 0.22])
_ACROSS = np.array([0, 0.025, 0.05, 0.08, 0.12, 0.18, 0.35])
_FARTHEST = np.s_[len(_DOWN) - 1 :: len(_DOWN)], np.s_[-len(_DOWN) :]
_ALIKE = 8
"""So many of a corner's samples fall on a box's background."""
_GRID = 64
_LEAST_SIDE = 8
"""Pixels."""


def find_boxes(probe: Probe, window: Window) -> list[Patch]:
    rows, columns = _corner_samples(window)
    seen = probe.lumas(rows, columns)
    lumas = np.sort(seen)
    widths = lumas[:, _ALIKE - 1 :] - lumas[:, : 1 - _ALIKE]
    level = lumas[range(4), widths.argmin(1)]
    off = np.abs(seen - level[:, None])
    alike, similar = (off < 2.5).sum(1), (off < 16).sum(1)
    # Open water shades off from its commonest level, and a box does not. Black or white ones may ring more.
    apart = alike > similar * np.where(np.abs(level - 128) > 112, 0.35, 0.7)
    short, narrow = ((off[:, far] < 2.5).sum(1) <= 1 for far in _FARTHEST)
    likely = (widths.min(1) < 1.5) & apart & (short | narrow)
    boxes = []
    for corner in np.flatnonzero(likely):
        flat = off[corner] < 2.5
        on_box = rows[corner, flat], columns[corner, flat]
        row, column = (int(middle(places)) for places in on_box)
        if box := _box(probe, window, row, column, Ground.of(probe.at(*on_box))):
            boxes.append(box)
    return boxes


@lru_cache(32)
def _corner_samples(window: Window) -> tuple[Indices, Indices]:
    down, across = (grid.astype(np.intp).ravel() for grid in np.meshgrid(_DOWN * window.height, _ACROSS * window.width))
    top, bottom, left, right = (
        window.top + down,
        window.bottom - 1 - down,
        window.left + across,
        window.right - 1 - across,
    )
    return np.array([top, top, bottom, bottom]), np.array([left, right, left, right])


def _box(probe: Probe, window: Window, row: int, column: int, ground: Ground) -> Patch | None:
    """The box around a pixel, if its background ends in a straight step on each side that is not the window's."""
    rough = _rough_box(probe, window, row, column, ground)
    if rough is None:
        return None
    bounds = list(rough)
    for edge in EDGES:
        if rough[edge] == window[edge]:
            continue
        # Rays start a little inside the box, and run outwards.
        inside = min(Side(rough, edge).reach // 2, Side(window, edge).reach // _GRID + 4)
        outward = list(rough)
        outward[edge], outward[edge ^ 1] = window[edge], Side(rough, edge).beyond(inside)[edge]
        side = Side(Window(*outward), edge ^ 1)
        limit = inside + Side(window, edge).reach // _GRID + 3
        depth = max((step.depth for step in straight_steps(probe, side, ground, limit) if step.share > 0.5), default=0)
        if not depth:
            return None
        bounds[edge] = side.beyond(depth)[edge ^ 1]
    box = Window(*bounds)
    off = ground.off(probe.at(*grid(box, 24)))
    flat = (off < 1.5).mean() > 0.5 and (off < 4).mean() > 0.8
    return Patch.straight(Side(box, TOP), box.height, ground) if flat or is_lettered(off) else None


def _rough_box(probe: Probe, window: Window, row: int, column: int, ground: Ground) -> Window | None:
    """How far the colour spreads from a pixel, on a grid; None unless that is a box of some size."""
    high, wide = window.height // 2, window.width * 3 // 4
    rows = (window.top if row < window.top + high else window.bottom - high) + spread(high, _GRID)
    columns = (window.left if column < window.left + window.width // 2 else window.right - wide) + spread(wide, _GRID)
    alike = ground.off(probe.at(rows[:, None], columns)) < 3.5
    y, x = int(np.searchsorted(rows, row)), int(np.searchsorted(columns, column))
    across = slice(max(0, x - 3), x + 4)
    for _ in range(2):
        down = _run(alike[:, across].mean(1) > 0.15, y)
        across = _run(alike[down].mean(0) > 0.15, x)
    box = Window(int(rows[down][0]), int(rows[down][-1]) + 1, int(columns[across][0]), int(columns[across][-1]) + 1)
    return box if min(box.height, box.width) >= _LEAST_SIDE and box.height < high and box.width < wide else None


def _run(alike: Mask, start: int) -> slice:
    """The run around `start`. A single gap, such as a letter's stroke makes, does not end it."""
    bridged = alike.copy()
    bridged[1:-1] |= alike[:-2] & alike[2:]
    gaps = np.flatnonzero(~bridged)
    return slice(gaps[gaps < start].max(initial=-1) + 1, gaps[gaps > start].min(initial=len(alike)))
