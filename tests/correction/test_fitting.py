import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from unmurk import Correction, load
from unmurk.correction.fitting import fit_correction
from unmurk.evaluation.protocol import resized
from unmurk.image import to_float
from unmurk.metrics import psnr
from unmurk.pipeline.light import read_rgb8
from unmurk.render.shrink import shrink

SHAPES = st.tuples(st.integers(1, 40), st.integers(1, 40), st.just(3))


def test_a_fit_to_small_copies_recovers_a_correction_at_full_size(scene):
    rng = np.random.default_rng(0)
    known = Correction(
        matrix=np.array([[2.2, 0.2, -0.1], [0, 1.5, -0.2], [0.1, 0, 1.4]]),
        bias=np.array([-0.05, -0.2, -0.3]),
        curve=np.tile([0, 0.1, 0.3, 0.7, 0.9, 1], (3, 1)),
        gain=rng.uniform(0.8, 1.2, (4, 5, 3)),
        detail=np.full((1, 1, 1), 0.8),
    )
    large = scene(720, 960)
    wanted = known.apply(large)
    fitted = fit_correction(shrink(large, 180, 240), shrink(wanted, 180, 240))
    assert psnr(fitted.apply(large), wanted) > 40 > psnr(fitted.global_part().apply(large), wanted)


def test_an_unchanged_picture_gives_a_correction_that_changes_nothing(scene):
    picture = to_float(scene())
    other = scene(seed=1)
    assert psnr(fit_correction(picture, picture).apply(other), other) > 45


@pytest.mark.filterwarnings("error")
@given(SHAPES.flatmap(lambda shape: st.tuples(arrays(np.uint8, shape), arrays(np.uint8, shape))))
def test_any_two_pictures_give_rising_curves_and_maps_of_one_size(pictures):
    source, target = map(to_float, pictures)
    fitted = fit_correction(source, target)
    assert (np.diff(fitted.curve) > 0).all()
    assert fitted.gain.shape == fit_correction(source * 0, source * 0).gain.shape


@pytest.mark.parametrize("size", [(1, 1), (1, 640), (33, 20)])
@pytest.mark.parametrize(("before", "after"), [(0, 0), (0, 200), (255, 0), (90, 255), (40, 130)])
def test_a_flat_picture_reaches_its_target_without_amplifying_noise(size, before, after):
    source, target = (np.full((*size, 3), level, np.uint8) for level in (before, after))
    fitted = fit_correction(to_float(source), to_float(target))
    assert np.abs(fitted.apply(source).astype(int) - after).max() <= 1
    assert np.abs(fitted.apply(source ^ 1).astype(int) - after).max() <= 3


def closeness(raw, exact):
    return psnr(fit_correction(to_float(raw), to_float(exact)).apply(raw), exact)


def test_fits_are_within_33_db_of_ccl_nets_official_outputs(data):
    folder = data / "ccl-net-official"
    inputs = (folder / "input").iterdir()
    assert min(closeness(read_rgb8(path), read_rgb8(folder / "output" / path.name)) for path in inputs) > 33


@pytest.mark.parametrize("name", ["fusion", "mlle"])
def test_fits_average_33_db_for_the_classical_methods(data, name):
    raws = [read_rgb8(path) for path in sorted((data / "uieb/train/raw").iterdir())[::40]]
    assert np.mean([closeness(raw, load(name)(raw)) for raw in raws]) > 33


def test_the_fit_does_not_overshoot_on_a_picture_with_almost_no_red(data):
    raw = resized(read_rgb8(data / "uieb/train/raw/wavenet_835.jpg"), 620, 460)
    assert closeness(raw, load("mlle")(raw)) > 33
