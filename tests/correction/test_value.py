from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk import Correction, UnmurkError
from unmurk.correction.curves import basis
from unmurk.image import LUMA, as_stored, from_float, to_float, upright
from unmurk.render.shrink import shrink, surround, thumbnail

sides, seeds = st.integers(1, 520), st.integers(0, 999)
dtypes = st.sampled_from([np.uint8, np.uint16, np.float32])


def random_correction(seed, grid=(5, 7)):
    rng = np.random.default_rng(seed)
    return Correction(
        np.eye(3) + rng.normal(0, 0.2, (3, 3)),
        rng.normal(0, 0.05, 3),
        np.sort(rng.random((3, 6))),
        rng.uniform(0.7, 1.4, (*grid, 3)),
        rng.normal(0, 0.05, (*grid, 3)),
        rng.random((*grid, 1)),
        rng.choice([1.0, 0.6]),
        rng.normal(0.1, 1, (*grid, 4)),
        rng.normal(0, 0.2, (3, 3)),
        rng.normal(0, 0.05, 3),
        rng.choice([0, 0.2, 0.5]),
        rng.random(),
    )


def by_the_formula(correction, picture):
    def stretched(grid):
        return cv2.resize(np.ascontiguousarray(grid), picture.shape[1::-1]).reshape(*picture.shape[:2], -1)

    detail = (picture @ LUMA)[..., None] - stretched(surround(thumbnail(picture)))
    water = (stretched(correction.water_test) * np.dstack([picture, np.ones_like(detail)])).sum(2, keepdims=True)
    water, bend = water.clip(0, 1) ** 2 * (3 - 2 * water.clip(0, 1)), correction.roll_off
    mixed = picture @ correction.matrix.T + correction.bias
    mixed += water * (picture @ correction.water_matrix.T + correction.water_bias)
    level = mixed * stretched(correction.gain) + stretched(correction.offset) + stretched(correction.detail) * detail
    level += correction.keep_white * (10 * picture.min(2, keepdims=True) - 9).clip(0, 1) ** 2 * (1 + bend - level)
    level = level.clip(0, 1 + bend)
    level -= np.maximum(level - 1 + bend, 0) ** 2 / (4 * bend or 1)
    toned = (basis(level.clip(0, 1)) * correction.curve).sum(-1).clip(0, 1)
    return picture + correction.strength * (toned - picture)


@given(sides, sides, dtypes, seeds, st.tuples(st.integers(1, 40), st.integers(1, 40)))
def test_kernel_computes_the_documented_formula(height, width, dtype, seed, grid):
    image = from_float(np.random.default_rng(seed).random((height, width, 3), np.float32), dtype)
    correction = random_correction(seed, grid)
    result = correction.apply(image)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    error = np.abs(to_float(result) - by_the_formula(correction, to_float(image))).max()
    assert error < (0.53 / 255 if dtype == np.uint8 else 1e-4)


@given(sides, sides, st.sampled_from([np.uint8, np.uint16]), seeds)
def test_identity_and_zero_strength_return_the_input(height, width, dtype, seed):
    image = np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, (height, width, 3), dtype, endpoint=True)
    assert np.array_equal(Correction().apply(image), image)
    assert np.array_equal(random_correction(seed).with_strength(0).apply(image), image)


@given(st.integers(1, 60), st.integers(1, 60), st.integers(1, 9), st.integers(1, 9), seeds)
def test_shrink_is_an_exact_area_average(height, width, rows, columns, seed):
    image = np.random.default_rng(seed).random((height, width, 3), np.float32)
    fine = image.repeat(rows, 0).repeat(columns, 1).reshape(rows, height, columns, width, 3)
    assert np.allclose(shrink(image, rows, columns), fine.mean((1, 3), np.float64), atol=1e-5)


def test_threads_and_concurrent_callers_agree(scene):
    image, correction = scene(700, 900), random_correction(1)
    expected = correction.apply(image, threads=1).astype(int)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda threads: correction.apply(image, threads=threads), [1, 2, 3, 8] * 2):
            assert np.abs(result - expected).max() <= 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_correction_gives_the_turned_result(scene, orientation):
    shown, correction = scene(), random_correction(2)
    stored = as_stored(shown, orientation).copy()
    result = upright(correction.for_orientation(orientation).apply(stored), orientation)
    assert np.abs(result.astype(int) - correction.apply(shown)).max() <= 1


@pytest.mark.parametrize("strength", [1.0, 0.4])
def test_grey_point_makes_its_colour_grey(strength):
    image = np.full((8, 8, 3), (70, 120, 140), np.uint8)
    correction = replace(random_correction(3).global_part(), curve=Correction().curve, strength=strength)
    assert np.ptp(correction.with_grey(image[0, 0] / 255, image).apply(image)[4, 4]) <= 1


def test_warmth_trades_blue_for_red_at_one_brightness():
    grey = np.full((2, 2, 3), 0.5, np.float32)
    warm, cool = (Correction().with_warmth(amount).apply(grey)[0, 0] for amount in (1, -1))
    assert warm[0] > 0.5 > warm[2]
    assert cool[0] < 0.5 < cool[2]
    assert warm @ LUMA == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize(
    "fields",
    [{"matrix": np.eye(2)}, {"bias": [np.nan] * 3}, {"gain": np.ones((0, 0, 3))}, {"gain": [1]}, {"strength": 2}],
)
def test_malformed_corrections_are_refused(fields):
    with pytest.raises(UnmurkError, match=next(iter(fields))):
        Correction(**fields)
