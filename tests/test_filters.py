"""The NumPy forms of OpenCV's operations, against OpenCV."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk import filters, lab
from unmurk.metrics import edge_distance, uciqe

SIZES = st.tuples(st.integers(1, 70), st.integers(1, 70))


def noise(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


@given(SIZES)
def test_blurs_and_pyramids(size):
    plane = noise(*size)
    half = filters.halved(plane)
    for ours, theirs in [
        (half, cv2.pyrDown(plane)),
        (filters.doubled(half, size), cv2.pyrUp(half, dstsize=size[::-1])),
        (filters.blurred(plane, filters.gaussian(7, 1)), cv2.GaussianBlur(plane, (7, 7), 1)),
        (filters.blurred(plane, filters.box(25), True), cv2.blur(plane, (25, 25), borderType=cv2.BORDER_REFLECT)),
    ]:
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@given(SIZES, SIZES)
def test_resampling(before, after):
    picture = noise(*before, 3)
    reduced = cv2.resize(picture, tuple(map(min, before, after))[::-1], interpolation=cv2.INTER_AREA)
    expected = cv2.resize(reduced, after[::-1], interpolation=cv2.INTER_CUBIC)
    np.testing.assert_allclose(filters.resample(picture, *after), expected, atol=1e-3)
    levels = filters.resample(np.rint(255 * picture).astype(np.uint8), *after)
    assert levels.dtype == np.uint8
    np.testing.assert_allclose(levels, 255 * expected.clip(0, 1), atol=1.5)


def test_lab():
    planes = (256 * noise(3, 600, 600)).astype(np.uint8)
    picture = np.dstack(list(planes))
    assert np.array_equal(np.dstack(list(lab.to_lab8(planes))), cv2.cvtColor(picture, cv2.COLOR_RGB2Lab))
    found = lab.to_lab(planes)
    assert np.abs(np.dstack(list(found)) - cv2.cvtColor(np.float32(picture / 255), cv2.COLOR_RGB2Lab)).max() < 0.6
    assert np.abs(lab.from_lab(found) - planes / 255).max() < 1e-4


@given(SIZES, st.sampled_from([60, 110, 256]))
def test_canny(size, contrast):
    picture = (contrast * noise(*size, 3)).astype(np.uint8)
    edges = np.count_nonzero(cv2.Canny(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), 100, 200))
    assert edge_distance(picture, 0 * picture) ** 2 == pytest.approx(edges)


def test_hue_and_saturation():
    picture = (256 * noise(200, 200, 3)).astype(np.uint8)
    hue, saturation, value = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2HSV))
    value = np.sort(value, axis=None)
    terms = hue.std() / 180, (value[-400:].mean() - value[:400].mean()) / 255, saturation.mean() / 255
    assert uciqe(picture, "hsv") == pytest.approx(np.dot([0.4680, 0.2745, 0.2576], terms), abs=1e-9)
