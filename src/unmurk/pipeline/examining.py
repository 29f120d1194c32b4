"""Running a method on a view, under even light if that is asked for."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unmurk.correction import Correction
from unmurk.correction.lighting import MAP_SIDE, evened, lamp_gains
from unmurk.correction.look import Look
from unmurk.image import Floats, Image
from unmurk.methods.analysis import Analysis
from unmurk.methods.preparation import Preparation
from unmurk.pipeline.treatment import Treatment
from unmurk.render.shrink import shrink
from unmurk.scene.view import View

_GREY = np.full(3, 0.47)
_MATCH_ROUNDS, _NEAR_ENOUGH, _NUDGE, _FURTHEST_MATCH = 8, 1e-3, 0.02, 2.5


def examined(
    view: View,
    treatment: Treatment,
    examine: Callable[[View], Analysis] | None = None,
    steady: Callable[[Floats], Floats] = lambda gains: gains,
) -> Analysis:
    """A clip gives its own `examine`, and a way to steady the lamps' gains."""
    method, evening = treatment.enhancer, treatment.evening
    examine, look = examine or method.examine, treatment.method if isinstance(treatment.method, Look) else None
    match = evening.match or (look is not None and look.match)
    if not (match or evening.even_lighting):
        return examine(view)
    analysis = examine(replace(view, still=None))
    if not method.is_constant:
        analysis = replace(analysis, correction=_sparing_lasers(analysis.correction, _small(analysis)))
    if evening.even_lighting:
        # A method would take an evened picture for a hazy one. So it sees the lamps, and its answer to them is dropped.
        flat = analysis.correction.with_maps(lambda values: values.mean(axis=(0, 1), keepdims=True))
        analysis = _relit(replace(analysis, correction=flat), steady(lamp_gains([_small(analysis)])))
    if not match:
        return analysis
    aim = _GREY if look is None or look.typical is None else look.typical
    correction = analysis.correction.with_strength(1 if treatment.adjustments.always else analysis.confidence)
    return _relit(analysis, _matching(correction, _small(analysis), aim))


def usual_colour(picture: Image) -> Image:
    """The mean of each channel's middle half: the ground's colour, whatever swims over it."""
    ranked = np.sort(picture.reshape(-1, 3), axis=0)
    return ranked[len(ranked) // 4 : len(ranked) - len(ranked) // 4].mean(axis=0)


def _small(analysis: Analysis) -> Floats:
    assert analysis.small is not None  # Only redrawn pixels have none.
    return analysis.small


def _sparing_lasers(correction: Correction, small: Floats) -> Correction:
    """Local contrast, and red that is mixed into green and blue, would bleach a laser's dot. Green stands in for it."""
    red, green, _ = small.mean(axis=(0, 1)) + 0.01
    leak, matrix = correction.matrix[1:, 0].clip(0), correction.matrix.copy()
    matrix[1:, :2] += np.outer(leak, [-1, red / green])
    return replace(correction, matrix=matrix, detail=np.zeros_like(correction.detail))


def _relit(analysis: Analysis, gains: Floats) -> Analysis:
    preparation = (analysis.preparation or Preparation(_small(analysis))).times(gains)
    sample = None if analysis.sample is None else evened(analysis.sample, gains)
    return replace(analysis, preparation=preparation, small=evened(_small(analysis), gains), sample=sample)


def _matching(correction: Correction, small: Floats, aim: Image) -> Floats:
    """The gains, as a flat map, under which the corrected picture's usual colour is `aim`."""
    tiny, flat = shrink(small, MAP_SIDE, MAP_SIDE, 1), np.ones((MAP_SIDE, MAP_SIDE, 3), np.float32)

    def miss(logs: Image) -> Image:
        return usual_colour(correction.apply(evened(tiny, flat * np.exp(logs)), threads=1, small=tiny)) - aim

    logs = np.zeros(3)
    for _ in range(_MATCH_ROUNDS):
        if np.abs(now := miss(logs)).max() < _NEAR_ENOUGH:
            break
        slopes = np.array([miss(logs + nudge) - now for nudge in _NUDGE * np.eye(3)]) / _NUDGE
        slopes += 0.01 * np.eye(3)  # A channel that is crushed or clipped has no slope, but must still move.
        step = np.linalg.solve(slopes @ slopes.T + 1e-5 * np.eye(3), slopes @ now)
        logs = (logs - step / max(1, np.abs(step).max() / 0.7)).clip(-_FURTHEST_MATCH, _FURTHEST_MATCH)
    return (flat * np.exp(logs)).astype(np.float32)
