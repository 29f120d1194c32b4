"""Borders that are not straight: a fisheye's circle, what undistortion or rotation leaves, a mosaic's outline.

Rays run in from each side until they meet the scene. Black water around a lit subject stops them too, but softly and
along no simple line.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from unmurk.image import Floats, Mask
from unmurk.scene.ground import Ground
from unmurk.scene.patch import Patch
from unmurk.scene.probe import EDGES, Indices, Probe, Side, Window, distance, middle, spread
from unmurk.scene.rim import SAMPLES, Rim

# In levels of 255.
_EXACT = 0.1
_NOISE = 3
_STEP = 6

_RAYS = 64
_RINGING_REACH = 8
"""Pixels."""
_CORNER_SAMPLES = [0, SAMPLES - 1, SAMPLES, 2 * SAMPLES - 1]
_MIDDLE = slice(SAMPLES // 2 - 3, SAMPLES // 2 + 3)


class _Trace(NamedTuple):
    """Where the rays that meet the scene do so."""

    side: Side
    rays: Indices
    depths: Indices
    sharp: Mask
    exact: Mask
    """The border keeps its very colour up to the scene, as it does in a lossless file."""


def find_curves(probe: Probe, rim: Rim) -> list[Patch]:
    corners = rim.colours.reshape(-1, 3)[_CORNER_SAMPLES]
    if np.count_nonzero(distance(corners, middle(corners)) < 2 * _STEP) >= 3:
        ground = Ground.of(probe.at(*_beside_corners(rim.window)))
        flat_corners = int((ground.off(corners) < _NOISE).sum())
        if flat_corners >= 3 and (patches := _around(probe, rim, ground, flat_corners)):
            return patches
    middles = rim.colours[:, _MIDDLE].reshape(2, -1, 3)
    for pair in middles[distance(middles, middles[:, :1]).max(1) < 3 * _STEP]:
        ground = Ground.of(pair)
        if np.count_nonzero(ground.off(pair) > _NOISE) <= 1:
            return _pincushion(probe, rim, ground)
    return []


@lru_cache(32)
def _beside_corners(window: Window) -> tuple[Indices, Indices]:
    rows = np.repeat([window.top, window.bottom - 1], 8)
    return rows, np.tile([*range(window.left, window.left + 4), *range(window.right - 4, window.right)], 2)


def _around(probe: Probe, rim: Rim, ground: Ground, flat_corners: int) -> list[Patch]:
    """The border around a convex scene, or around a ragged one that was plainly cut out."""
    traces = []
    for edge in EDGES:
        trace = _trace(probe, Side(rim.window, edge), ground)
        inner = trace.depths > 0
        if len(trace.rays) < _RAYS // 4 or trace.sharp[inner].sum() < 0.3 * inner.sum() - 2:
            return []
        traces.append(trace)
    spans = sorted(np.ptp(trace.rays) / trace.side.length for trace in traces)
    if spans[-1] < 0.7:
        return []
    support = np.concatenate([_support(trace, _lower_hull(trace)) for trace in traces])
    sharp = np.concatenate([trace.sharp[trace.depths > 0] for trace in traces])
    # A large fish in black water is nearly convex too, but seldom lies evenly about the middle.
    if len(support) >= 8 and support.mean() >= (0.55 if _is_centred(traces) else 0.9):
        exact = _is_exact(traces)
        if exact:
            traces = [_trace(probe, trace.side, ground, _EXACT) for trace in traces]
        return [_followed(probe, trace, _lower_hull(trace), ground, exact) for trace in traces]
    if flat_corners == 4 and spans[0] >= 0.7 and len(sharp) >= _RAYS and sharp.mean() >= 0.93:
        return [_ragged(probe, trace.side, ground, _is_exact(traces)) for trace in traces]
    return []


def _is_centred(traces: list[_Trace]) -> bool:
    """Whether the scene's outline is much the same when turned half round."""
    places = np.linspace(0.1, 0.9, 9)
    top, bottom, left, right = (
        np.interp(places, trace.rays / trace.side.length, _lower_hull(trace)) / trace.side.reach for trace in traces
    )
    return bool(np.abs([top - bottom[::-1], left - right[::-1]]).mean(1).max() < 0.07)


def _pincushion(probe: Probe, rim: Rim, ground: Ground) -> list[Patch]:
    """Borders that bow in from opposite sides."""
    patches = []
    flat = ground.off(rim.colours[:, SAMPLES // 2]) < 2 * _STEP
    for pair in (EDGES[:2], EDGES[2:]):
        bows = []
        for edge in pair:
            bow = _bow(_trace(probe, Side(rim.window, edge), ground)) if flat[pair].all() else None
            if bow is None:
                break
            bows.append(bow)
        else:
            patches += [_followed(probe, trace, line, ground, _is_exact([trace])) for trace, line in bows]
    return patches


def _bow(trace: _Trace) -> tuple[_Trace, Floats] | None:
    """The part of a trace between the scene's two tips, and the smooth line that it follows, if it does."""
    half = np.searchsorted(trace.rays, trace.side.length // 2)
    if min(half, len(trace.rays) - half) < _RAYS // 5 or trace.sharp.sum() < _RAYS // 4:
        return None
    first, last = half - 1 - trace.depths[:half][::-1].argmin(), half + trace.depths[half:].argmin()
    part = slice(first, last + 1)
    trace = _Trace(trace.side, trace.rays[part], trace.depths[part], trace.sharp[part], trace.exact[part])
    powers = np.vander(trace.rays / trace.side.length - 0.5, 5)
    fitted = trace.sharp
    for slack in (8, 3, 1.5):
        if fitted.sum() < _RAYS // 4:
            return None
        line = powers @ np.linalg.lstsq(powers[fitted], trace.depths[fitted])[0]
        fitted = trace.sharp & (trace.depths - line < slack * _unit(trace.side))
    support = _support(trace, line)
    supported = len(support) >= _RAYS // 4 and support.mean() >= 0.6
    # A lens's bow is shallow, and deepest near the middle of the side.
    apex, rise = trace.rays[line.argmax()] / trace.side.length, line.max() - max(line[0], line[-1])
    bowed = abs(apex - 0.5) < 0.12 and 1 <= rise < np.ptp(trace.rays) / 6
    return (trace, np.maximum(line, 0)) if supported and bowed else None


def _unit(side: Side) -> int:
    """How many pixels an edge may be soft or out of line by, which grows with the picture."""
    return max(1, round(min(side.length, side.reach) / 400))


def _trace(probe: Probe, side: Side, ground: Ground, threshold: float = _STEP, every_ray: bool = False) -> _Trace:
    rays, unit, last = spread(side.length, side.length if every_ray else _RAYS), _unit(side), side.reach - 1
    stride = max(2, side.reach // 48)
    met = ground.off(probe.along(side, rays, np.arange(0, side.reach, stride)[:, None])) > threshold
    # Specks and text do not last from line to line. A ragged scene's tips do not either.
    lasting = 1 if every_ray else 5
    met = np.logical_and.reduce([met[line : len(met) - lasting + line + 1] for line in range(lasting)])
    rays, start = rays[met.any(0)], (met.argmax(0)[met.any(0)] - 1) * stride - 2 * unit
    depths = start + np.arange(stride + 4 * unit + _RINGING_REACH)[:, None]
    off = ground.off(probe.along(side, rays, np.clip(depths, 0, last))) * (depths >= 0)
    here = off[: -2 * unit]
    lit = here > threshold
    if threshold > _EXACT:
        # Ringing is faint beside the step that causes it.
        lit &= here >= 0.4 * np.maximum(np.maximum(off[unit:-unit], off[2 * unit :]), off[-1] / 2)
    edge = lit.argmax(0)
    each = np.arange(len(rays))
    before, after = off[np.maximum(edge - 2 * unit, 0), each], off[edge + unit, each]
    exact = (off[edge - 1, each] < _EXACT) & (off[np.maximum(edge - 2, 0), each] < _EXACT)
    return _Trace(side, rays, np.clip(start + edge, 0, last), after > 3 * before + _STEP, exact & (not ground.noise))


def _is_exact(traces: list[_Trace]) -> bool:
    exact = np.concatenate([trace.exact[trace.sharp & (trace.depths > 0)] for trace in traces])
    return bool(exact.sum() > 0.75 * len(exact))


def _despeckled(depths: Indices) -> Indices:
    """The median of each three, which leaves a steady rise or fall as it is."""
    return np.concatenate([depths[:1], np.sort([depths[:-2], depths[1:-1], depths[2:]], 0)[1], depths[-1:]])


def _lower_hull(trace: _Trace) -> Floats:
    """The deepest convex line that no ray stops short of. It bridges dark parts of the scene, which rays run into."""
    hull: list[tuple[int, int]] = []
    for x, y in zip(trace.rays.tolist(), _despeckled(trace.depths).tolist(), strict=True):
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append((x, y))
    return np.interp(trace.rays, *np.array(hull).T).astype(np.float32)


def _support(trace: _Trace, line: Floats) -> Mask:
    """For each ray that meets the line squarely and inside the picture, whether the scene starts sharply there."""
    counts = (line >= 1) & (np.abs(np.gradient(line, trace.rays)) <= 1.2)
    supported: Mask = trace.sharp & (np.abs(trace.depths - line) <= 1 + _unit(trace.side))
    return supported[counts]


def _followed(probe: Probe, trace: _Trace, line: Floats, ground: Ground, exact: bool) -> Patch:
    """The edge on every ray, found by halving the gap between the border and just past the line."""
    side, rays = trace.side, np.arange(trace.side.length)
    slack, last = 1 + _unit(side), side.reach - 1
    # Past its ends the line runs level, and the neighbouring sides' rays find the edge.
    expected = np.rint(np.interp(rays, trace.rays, line)).astype(np.intp)
    inside = np.minimum(expected + slack, last)
    between = np.searchsorted(trace.rays, rays, "right").clip(1, len(line) - 1)
    outside = (
        np.maximum(np.minimum(line[between - 1], line[between]).astype(np.intp) - side.length // _RAYS - slack, 0) - 1
    )
    contrast = ground.off(probe.along(side, rays, inside))
    threshold = _EXACT if exact else np.maximum(_STEP, contrast / 2)
    for _ in range(int((inside - outside).max()).bit_length()):
        halfway = (inside + outside + 1) // 2
        lit = ground.off(probe.along(side, rays, halfway)) > threshold
        inside, outside = np.where(lit, halfway, inside), np.where(lit, outside, halfway)
    depths = np.where(contrast > threshold, inside, expected)
    return Patch(side, depths if exact else _despeckled(depths), ground)


def _ragged(probe: Probe, side: Side, ground: Ground, exact: bool) -> Patch:
    trace = _trace(probe, side, ground, _EXACT if exact else 2 * _STEP, every_ray=True)
    depths = np.full(side.length, side.reach)
    depths[trace.rays] = trace.depths
    return Patch(side, depths, ground)
