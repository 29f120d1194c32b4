import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import unmurk
from unmurk import Adjustments, Correction
from unmurk.image import from_float, to_float
from unmurk.methods.catalogue import model_path
from unmurk.pipeline.frames import FrameEnhancer
from unmurk.pipeline.treatment import Treatment
from unmurk.render.shrink import shrink
from unmurk.scene.value import Scene
from unmurk.scene.view import View


def grainy(levels, noise=5, dtype=np.uint8, seed=0):
    return from_float((levels + np.random.default_rng(seed).normal(0, noise, levels.shape)) / 255, dtype)


def apart(first, second):
    """Root mean square, in 8-bit levels."""
    return 255 * np.sqrt(np.square(to_float(first) - to_float(second)).mean())


def analysis_of(image):
    return unmurk.load().examine(View.of_image(image, Scene.of(image.shape)))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_noise_goes_unasked(scene, dtype):
    noisy = grainy(scene(240, 320), dtype=dtype)
    result, truth = (
        unmurk.enhance(noisy, always=True),
        analysis_of(noisy).render(scene(240, 320), Adjustments(always=True, denoise=0)),
    )
    assert result.dtype == dtype
    assert apart(result, truth) < 0.7 * apart(unmurk.enhance(noisy, denoise=0, always=True), truth)


def test_a_clean_picture_is_left_exactly_as_it_is(water):
    clean = grainy(water(), 0, np.uint16)
    assert np.array_equal(unmurk.enhance(clean), unmurk.enhance(clean, denoise=0))


def test_automatic_follows_the_gain_of_the_correction(water):
    analysis = analysis_of(grainy(water(), 0.6))
    amounts = [
        analysis.noise.amounts(
            Correction(np.eye(3) * gain, (1 - gain) * analysis.small.mean(axis=(0, 1))).program(None), analysis.small
        )
        for gain in (0.2, 5)
    ]
    assert (amounts[0] == 0).all()
    assert (amounts[1][1:] == 0.5).all()


@pytest.mark.parametrize(
    "options", [{"correction": Correction(np.eye(3) * 1.5)}, {"method": model_path("natural")}, {"method": "mlle"}]
)
def test_other_methods_are_denoised_only_when_asked(scene, options):
    noisy = grainy(scene())
    plain = unmurk.enhance(noisy, denoise=0, **options)
    assert np.array_equal(unmurk.enhance(noisy, **options), plain)
    assert np.array_equal(unmurk.LiveEnhancer(**options)(noisy), unmurk.LiveEnhancer(denoise=0, **options)(noisy))
    assert np.diff(to_float(unmurk.enhance(noisy, denoise=0.5, **options))).std() < np.diff(to_float(plain)).std()


def test_more_removes_more_and_a_little_removes_little(water):
    noisy = grainy(water())
    removed = [apart(unmurk.enhance(noisy, "none", denoise=amount), noisy) for amount in (0, 0.02, 0.1, 0.5, 1)]
    assert removed == sorted(set(removed))
    assert removed[1] < 0.3


def test_cleaning_fades_with_the_strength(water):
    noisy = grainy(water())
    assert np.array_equal(unmurk.enhance(noisy, strength=0, denoise=1, particles=1), noisy)
    assert apart(unmurk.enhance(noisy, strength=0.001, denoise=1, particles=1), noisy) < 0.3


def test_edges_stay_sharp(water):
    truth = water()
    truth[:, 100:] += 80
    result = unmurk.enhance(grainy(truth), "none", denoise=0.5)
    assert np.abs((result - truth).mean(axis=0)).max() < 3


def test_jpeg_blocks_are_smoothed(water):
    stored = io.BytesIO()
    Image.fromarray(grainy(water(), 0)).save(stored, "JPEG", quality=50)
    blocky = np.array(Image.open(stored))
    steps = [
        np.abs(np.diff(to_float(unmurk.enhance(blocky, denoise=amount, always=True)), 2, axis=1)[:, 6::8]).mean()
        for amount in (0, None)
    ]
    assert steps[1] < 0.8 * steps[0]


@given(st.integers(1, 70), st.integers(1, 70))
def test_any_size_keeps_its_colour(water, height, width):
    noisy = grainy(water(height, width))
    result = unmurk.enhance(noisy, "none", denoise=1, particles=1)
    assert result.shape == noisy.shape
    assert np.abs(result.mean(axis=(0, 1)) - noisy.mean(axis=(0, 1))).max() < 3


def test_windows_leave_no_seams_and_threads_change_nothing(water):
    truth = water(420, 1000)
    one, two = (unmurk.enhance(grainy(truth), "none", denoise=0.5, particles=1, threads=threads) for threads in (1, 2))
    assert np.array_equal(one, two)
    errors = np.square(one - truth)
    assert max(errors[255:257].mean(), errors[:, 959:961].mean()) < 1.3 * errors.mean() < 5


def test_memory_beyond_the_result_stays_flat(water):
    noisy, spare = grainy(water(450, 1100)), []
    unmurk.enhance(noisy, "none", denoise=0.5, threads=1)
    for image in (noisy, np.tile(noisy, (4, 1, 1))):
        tracemalloc.start()
        unmurk.enhance(image, "none", denoise=0.5, threads=1)
        spare.append(tracemalloc.get_traced_memory()[1] - image.nbytes)
        tracemalloc.stop()
    assert spare[1] < spare[0] + noisy.nbytes / 2


def test_what_is_not_scene_is_neither_changed_nor_read(water):
    noisy, mask = grainy(water()), np.hypot(*np.ogrid[-80:80, -100:100]) < 85
    mask[70:75] = mask[30, 90] = False
    pictures = [np.where(mask[..., None], noisy, np.uint8(level)) for level in (85, 110)]
    first, second = (unmurk.load().enhance(picture, Adjustments(particles=1), mask) for picture in pictures)
    assert np.array_equal(first[mask], second[mask])
    assert (first[~mask] == 85).all()
    assert apart(first, unmurk.enhance(pictures[0], mask=mask, denoise=0)) > 2


def test_a_preview_is_like_the_reduced_result(scene):
    noisy, controls = grainy(scene(360, 480)), Adjustments(always=True)
    analysis, small = analysis_of(noisy), from_float(shrink(noisy, 120, 160), np.uint8)
    reduced, plain = shrink(analysis.render(noisy, controls), 120, 160), Adjustments(always=True, denoise=0)
    assert apart(analysis.render(small, controls), reduced) < apart(analysis.render(small, plain), reduced)


@pytest.mark.parametrize(("bits", "interlaced", "hdr"), [(8, False, None), (8, True, None), (10, False, "hlg")])
def test_frames_are_denoised(water, as_planes, bits, interlaced, hdr):
    grain = []
    for denoise in (0, None):
        planes = as_planes(grainy(water(96, 131)).astype(float), bits, interlaced, hdr)
        FrameEnhancer(Treatment.of(denoise=denoise, always=True)).enhance_planes(planes, 0)
        assert all((plane[:, -3:] == 7).all() for plane in planes.arrays)
        grain.append(np.array([np.diff(plane[:, :-3].astype(float)).std() for plane in planes.arrays]))
    assert (grain[1] < 0.6 * grain[0]).all()


def test_a_change_in_a_clip_s_noise_is_followed_gradually(water):
    enhancer, left = unmurk.LiveEnhancer("none", denoise=0.5), []
    enhancer(grainy(water(64, 96), 1), 0)
    for frame in range(1, 30):
        left.append((enhancer(grainy(water(64, 96)), frame / 10) - water(64, 96)).std())
    assert left[-1] < left[0] / 2
    assert np.abs(np.diff(left)).max() < (left[0] - left[-1]) / 2
