import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from unmurk.metrics.inliers import features, inliers


def seabed(seed, contrast=200):
    random = np.random.default_rng(seed)
    grey = sum(side * ndimage.gaussian_filter(random.normal(size=(160, 200)), side) for side in (1.5, 4))
    return (128 + contrast * np.dstack([grey] * 3) / 3).clip(0, 255).astype(np.uint8)


@settings(max_examples=8)
@given(st.integers(0, 99), st.floats(-180, 180), st.integers(-10, 10))
def test_a_turned_and_moved_view_matches_and_another_scene_does_not(seed, angle, shift):
    picture = seabed(seed)
    moved = np.asarray(Image.fromarray(picture).rotate(angle, Image.Resampling.BICUBIC, translate=(shift, 3)))
    assert inliers(picture, moved) > 0.25 * len(features(picture).places) > 20
    assert inliers(picture, seabed(seed + 1)) == 0


def test_matches_that_disagree_on_the_motion_do_not_count():
    picture = seabed(0)
    torn = np.vstack([np.roll(picture[:80], 15, axis=1), np.roll(picture[80:], -15, axis=1)])
    assert 0 < inliers(picture, torn) < 0.6 * inliers(picture, np.roll(picture, 15, axis=1))


def test_contrast_gives_more_and_noise_gives_none():
    faint, clear = seabed(0, 20), seabed(0)
    assert inliers(faint, np.roll(faint, 5, 0)) < 0.5 * inliers(clear, np.roll(clear, 5, 0))
    assert inliers(*np.random.default_rng(0).integers(0, 256, (2, 160, 200, 3), np.uint8)) == 0


@pytest.mark.parametrize("size", [(1, 1), (34, 300), (35, 35), (90, 90)])
def test_a_tiny_or_flat_picture_has_none(size):
    assert inliers(*np.full((2, *size, 3), 90, np.uint8)) == 0
