"""Which pixels are the scene, and which are a border or a data panel around it."""

from unmurk.image import Image, Mask
from unmurk.scene.bars import find_bar
from unmurk.scene.boxes import find_boxes
from unmurk.scene.curves import find_curves
from unmurk.scene.patch import Patch, mask_without
from unmurk.scene.probe import Probe, Window, distance, grid, probe_of
from unmurk.scene.rim import SAMPLES, rim_of

_MOST_BARS = 12


def find_scene(pixels: Image) -> Mask | None:
    """An H x W mask that is true on the scene of an H x W x 3 picture, or None when all is scene."""
    probe = probe_of(pixels)
    patches = find_surround(probe)
    return mask_without(patches, probe.window) if patches else None


def find_surround(probe: Probe) -> list[Patch]:
    """Bars are peeled off from the outside in; curves and boxes are then sought in what is left."""
    if not _has_room(probe.window):
        return []
    rim = rim_of(probe, probe.window)
    bars: list[Patch] = []
    while len(bars) < _MOST_BARS and (bar := find_bar(probe, rim)):
        inner = bar.side.beyond(int(bar.depths[0]))
        if not _has_room(inner):
            return []
        bars.append(bar)
        rim = rim_of(probe, inner)
    if bars and _is_pattern(probe, rim.window, bars):
        return []
    curves = [patch for patch in find_curves(probe, rim) if patch.depths.any()]
    return bars + (curves or find_boxes(probe, rim.window))


def _has_room(window: Window) -> bool:
    """Whether a window is large enough for a surround to be told from a scene in it."""
    return min(window.height, window.width) >= SAMPLES


def _is_pattern(probe: Probe, window: Window, bars: list[Patch]) -> bool:
    """Whether bars are only the outermost stripes of a test pattern, or lie around nothing at all."""
    colours = probe.at(*grid(window, 16))
    if distance(colours, colours[0, 0]).max() < 0.5:
        return True
    striped = min(distance(colours, colours[:1]).max(), distance(colours, colours[:, :1]).max()) < 2
    return bool(striped and any(20 < bar.ground.colour[0] < 232 for bar in bars))
