"""Which pixels are the scene, and which are a border or a data panel around it."""

import numpy as np

from unmurk.image import Image
from unmurk.planes import Planes
from unmurk.scene.probe import EDGES, Mask, Side, distance, middle, probe_of, spread


def find_scene(pixels: Image | Planes) -> Mask | None:
    """An H x W mask that is true on the scene, or None when all is scene."""
    probe = probe_of(pixels)
    window = probe.window
    if min(window.height, window.width) < 32:
        return None
    for edge in EDGES:
        side = Side(window, edge)
        rays = spread(side.length, 48)
        line = probe.along(side, rays, 0)
        colour = middle(line)
        if distance(line, colour).max() > 4:
            continue
        off = distance(probe.along(side, rays, np.arange(side.reach * 2 // 5)[:, None]), colour)
        ends = np.flatnonzero((off[:-1].max(1) < 8) & ((off[1:] > 16).mean(1) > 0.8))
        if len(ends):
            window = side.beyond(int(ends[0]) + 1)
    if window == probe.window:
        return None
    mask = np.zeros((probe.window.height, probe.window.width), bool)
    mask[window.top : window.bottom, window.left : window.right] = True
    return mask
