"""The one global correction that comes nearest to what a method makes of several pictures."""

import numpy as np

from unmurk.adjustments import Adjustments
from unmurk.correction import Correction
from unmurk.correction.fitting import fit_channel
from unmurk.image import Floats, Image
from unmurk.methods.analysis import Analysis

_COLOURS = 12_000
"""How many pixels the fit reads, drawn from all pictures alike."""
_LASER, _LASER_EVERY = np.array([0.25, -0.03, -0.03]), 60
"""A scale laser's dot is too small to be sampled, so some pixels are given one, and it must stay red."""
_LEAST_WATER, _TEST_ROUNDS, _TEST_RIDGE = 0.02, 12, 2e-4


def imitation(analysed: list[tuple[Floats, Analysis]], always: bool) -> Correction:
    """From small pictures and their analyses, before the user's controls."""
    random, draws = np.random.default_rng(0), []
    for pixels, analysis in analysed:
        result = analysis.render(pixels, Adjustments(always=always, denoise=0), 1)
        layers = np.dstack([pixels, result, _water_share(pixels, analysis)])[analysis.scene.mask()]
        draws.append(random.choice(layers, -(-_COLOURS // len(analysed))))
    # The method evens out differences between pictures. One correction could imitate that only by draining colour,
    # so the pictures are first moved half-way to their common mean.
    common = np.mean([draw.mean(axis=0) for draw in draws], axis=0)
    moved = [draw + (common - draw.mean(axis=0)) / 2 * (np.arange(7) < 6) for draw in draws]
    before, after, water = np.split(np.concatenate(moved), [3, 6], axis=1)
    before[::_LASER_EVERY] += _LASER
    after[::_LASER_EVERY] += 1.2 * _LASER
    water[::_LASER_EVERY] = 0
    terms = np.column_stack([before, np.ones(len(before))])
    test = _water_test(terms, water[:, 0]) if water.mean() > _LEAST_WATER else np.zeros(4)
    further = _smoothstep(terms @ test)[:, None] * terms
    fits = [fit_channel(np.hstack([before, further]), after[:, channel].clip(0, 1), channel) for channel in range(3)]
    rows, curves = map(np.array, zip(*fits, strict=True))
    return Correction(
        rows[:, :3],
        rows[:, 7],
        curves,
        water_test=test[None, None].astype(np.float32),
        water_matrix=rows[:, 3:6],
        water_bias=rows[:, 6],
        keep_white=min(analysis.correction.keep_white for _, analysis in analysed),
    )


def _water_share(pixels: Floats, analysis: Analysis) -> Floats:
    """How far the method took each pixel for open water."""
    probe = Correction(
        np.zeros((3, 3), np.float32), water_test=analysis.correction.water_test, water_bias=np.ones(3, "f")
    )
    share = np.zeros((*pixels.shape[:2], 1), np.float32)
    share[analysis.scene.box] = probe.apply(pixels[analysis.scene.box], threads=1)[..., :1]
    return share


def _smoothstep(values: Image) -> Image:
    clipped = values.clip(0, 1)
    return clipped**2 * (3 - 2 * clipped)


def _water_test(terms: Image, shares: Image) -> Image:
    """By colour alone. The ridge keeps it gradual, since a sharp one would draw contours where colours overlap."""
    test, ridge = np.array([0, 0, 0, 0.5]), len(terms) * _TEST_RIDGE * np.array([1, 1, 1, 1e-3])
    for _ in range(_TEST_ROUNDS):
        level = (terms @ test).clip(0, 1)
        slopes = terms * (6 * level * (1 - level))[:, None]
        gradient = slopes.T @ (shares - _smoothstep(level)) - ridge * test
        test = test + 0.7 * np.linalg.solve(slopes.T @ slopes + 0.01 * terms.T @ terms + np.diag(ridge), gradient)
    return test
