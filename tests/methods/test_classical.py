import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from unmurk import evaluate, load
from unmurk.image import to_float
from unmurk.metrics import psnr

pytestmark = pytest.mark.parametrize("name", ["fusion", "mlle"])


def test_it_removes_the_cast_and_raises_contrast(name, scene):
    murky = scene()
    clear = load(name)(murky)
    assert np.ptp(clear.mean(axis=(0, 1))) < np.ptp(murky.mean(axis=(0, 1))) / 3
    assert clear.std(axis=(0, 1)).min() > murky.std(axis=(0, 1)).max()


@pytest.mark.filterwarnings("error")
@given(image=arrays(np.uint8, st.tuples(st.integers(1, 70), st.integers(1, 70), st.just(3))))
def test_any_picture_gives_one_in_range_and_is_left_alone(name, image):
    picture = to_float(image)
    result = load(name).restore(picture)
    assert (result.shape, result.dtype) == (picture.shape, np.float32)
    assert 0 <= result.min() <= result.max() <= 1
    assert np.array_equal(picture, to_float(image))


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (10, 120, 160)])
def test_a_flat_picture_stays_flat(name, colour):
    assert np.ptp(load(name)(np.full((70, 90, 3), colour, np.uint8)), axis=(0, 1)).max() <= 1


def test_a_large_picture_looks_like_its_small_copy(name, scene):
    enhancer = load(name, working_size=240)
    small = scene(180, 240)
    large = small.repeat(3, axis=0).repeat(3, axis=1)
    assert not enhancer.is_exact_for(large)
    assert psnr(enhancer(large)[1::3, 1::3], enhancer(small)) > 33


def test_it_brings_real_pictures_nearer_their_references(name, data):
    rows = evaluate(data / "uieb" / "train", ["none", name], limit=12).rows
    assert rows[name].scores["psnr"].mean > rows["none"].scores["psnr"].mean + 1
