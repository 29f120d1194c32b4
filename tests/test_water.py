import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unmurk.water import Water


@given(st.integers(0, 9999))
def test_distance_runs_from_the_scene_to_the_veil(seed):
    rng = np.random.default_rng(seed)
    water, clear = Water.random(rng), rng.random((5, 3), np.float32)
    assert np.allclose(Water(water.attenuation, water.veil, depth=0).submerge(clear, 0), clear, atol=1e-5)
    assert np.allclose(water.submerge(clear, 1000) ** 2.2, water.veil, atol=1e-5)


def test_red_fades_first():
    red, green, _ = Water((0.5, 0.1, 0.1), (0, 0, 0), depth=0).submerge(np.ones(3, np.float32), 2) ** 2.2
    assert np.allclose([red, green], np.exp([-1.0, -0.2]))
