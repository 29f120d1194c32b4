import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unmurk.methods.predicted import network_inputs
from unmurk.render.shrink import thumbnail


def levelled(small):
    levels = network_inputs(small)["levels"]
    return small @ levels[:, :3].T + levels[:, 3]


def test_a_missing_red_is_rebuilt_and_a_full_one_is_not_mixed(scene):
    small = thumbnail(scene())
    assert levelled(small * np.float32([0, 1, 1]))[..., 0].std() > 0.5 * levelled(small)[..., 1].std()
    matrix = network_inputs(small + np.float32([0.5, 0, 0]))["levels"][:, :3]
    assert np.array_equal(matrix, np.diag(matrix.diagonal()))


def test_a_few_bright_specks_do_not_set_the_white_point(scene):
    small = thumbnail(scene())
    specked = small.copy()
    specked[0, :20] = 1
    assert np.abs(levelled(specked) - levelled(small))[1:].max() < 0.01


@given(st.integers(0, 99), st.floats(0, 1.5), st.floats(0, 1))
def test_gain_is_bounded_and_a_small_change_of_exposure_moves_little(scene, seed, contrast, floor):
    small = (thumbnail(scene(seed=seed)) * contrast + floor).clip(0, 1)
    gains = network_inputs(small)["levels"].diagonal()
    assert ((gains >= 1) & (gains < 1.81)).all()
    assert np.abs(levelled(small * 0.995) - levelled(small)).max() < 0.03
