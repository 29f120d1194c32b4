import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from unmurk import metrics
from unmurk.errors import UsageError

SHAPES = st.tuples(st.integers(1, 24), st.integers(1, 24), st.just(3))


def every_score(image, reference):
    return [
        metrics.psnr(image, reference),
        metrics.edge_distance(image, reference),
        metrics.uiqm(image),
        *(metrics.ssim(image, reference, variant) for variant in ("box7", "gaussian")),
        *(metrics.uciqe(image, variant) for variant in ("lab", "author", "hsv")),
    ]


def test_uiqm_and_its_parts_match_funie_gans_code(pattern):
    assert metrics.uicm(pattern) == pytest.approx(5.70106, abs=1e-5)
    assert metrics.uism(pattern) == pytest.approx(0.299 * 5.64160 + 0.587 * 5.61385 + 0.144 * 4.31039, abs=1e-5)
    assert metrics.uiconm(pattern) == pytest.approx(0.136360, abs=1e-6)
    assert metrics.uiqm(pattern) == pytest.approx(2.30282, abs=1e-5)
    assert metrics.uiqm(pattern, block=8) == pytest.approx(2.18238, abs=1e-5)


def test_uciqe_matches_the_public_code_of_each_variant(pattern):
    assert metrics.uciqe(pattern) == pytest.approx(0.340475, abs=3e-5)
    assert metrics.uciqe(pattern, "author") == pytest.approx(0.5913, abs=5e-5)
    assert metrics.uciqe(pattern, "hsv") == pytest.approx(0.338966, abs=1e-6)


@pytest.mark.parametrize("size", [(11, 12), (97, 130)])
def test_psnr_and_ssim_match_scikit_image(scene, size):
    image, reference = scene(*size), scene(*size) // 2 + scene(*size, seed=1) // 3
    gaussian = {"gaussian_weights": True, "use_sample_covariance": False}
    assert metrics.psnr(image, reference) == pytest.approx(peak_signal_noise_ratio(reference, image))
    for variant, options in [("box7", {}), ("gaussian", gaussian)]:
        expected = structural_similarity(image, reference, channel_axis=2, **options)
        assert metrics.ssim(image, reference, variant) == pytest.approx(expected, abs=1e-5)


def test_edge_distance_counts_the_pixels_of_a_lost_or_moved_edge():
    flat, step, moved = np.zeros((3, 49, 40, 3), np.uint8)
    step[:, 20:] = moved[:, 23:] = 255
    assert metrics.edge_distance(flat, step) == 7
    assert metrics.edge_distance(moved, step) == pytest.approx(math.sqrt(2 * 49))


@given(arrays(np.uint8, SHAPES))
def test_equal_pictures_score_best(image):
    assert metrics.psnr(image, image) == 100
    assert metrics.ssim(image, image) == metrics.ssim(image, image, "gaussian") == 1
    assert metrics.edge_distance(image, image) == 0


@pytest.mark.filterwarnings("error")
@given(SHAPES.flatmap(lambda shape: st.tuples(arrays(np.uint8, shape), arrays(np.uint8, shape))))
def test_scores_are_finite_floats_on_any_small_picture(pictures):
    assert all(type(score) is float and math.isfinite(score) for score in every_score(*pictures))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0, 1, 255])
@pytest.mark.parametrize("side", [1, 2, 40])
def test_flat_grey_has_no_quality(level, side):
    flat = np.full((side, side, 3), level, np.uint8)
    assert np.isfinite(every_score(flat, flat)).all()
    assert metrics.uiqm(flat) == metrics.uciqe(flat, "hsv") == 0
    assert metrics.uciqe(flat) == pytest.approx(0, abs=1e-3)


def test_a_view_scores_like_its_copy(scene):
    image, reference = (scene(seed=seed).swapaxes(0, 1)[::-1, ::2, ::-1] for seed in (0, 1))
    assert every_score(image, reference) == every_score(image.copy(), reference.copy())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda image: metrics.uiqm(image / 255), "uint8"),
        (lambda image: metrics.uiqm(image, block=0), "block"),
        (lambda image: metrics.uciqe(image[..., 0]), "H x W x 3"),
        (lambda image: metrics.uciqe(image, "matlab"), "lab, author, hsv"),
        (lambda image: metrics.ssim(image, image, "box"), "box7, gaussian"),
        (lambda image: metrics.psnr(image, image[1:]), "64x64 and 64x63"),
    ],
)
def test_a_wrong_call_names_its_cause(pattern, call, cause):
    with pytest.raises(UsageError, match=cause):
        call(pattern)
