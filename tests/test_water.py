import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unmurk.image import LUMA
from unmurk.water import Camera, Dive, Lamp, Water, clear_hue


@given(st.integers(0, 9999))
def test_distance_runs_from_the_scene_to_the_veil(seed):
    rng = np.random.default_rng(seed)
    water, clear = Water.random(rng), rng.random((5, 3), np.float32)
    assert np.allclose(Water(water.attenuation, water.veil, depth=0).submerge(clear, 0), clear, atol=1e-5)
    assert np.allclose(water.submerge(clear, 1000) ** 2.2, water.veil, atol=1e-5)


def test_red_fades_first():
    red, green, _ = Water((0.5, 0.1, 0.1), (0, 0, 0), depth=0).submerge(np.ones(3, np.float32), 2) ** 2.2
    assert np.allclose([red, green], np.exp([-1.0, -0.2]))


@given(st.integers(0, 9999), st.sampled_from([(1, 1), (3, 50), (40, 31)]))
def test_any_dive_makes_a_pair_of_pictures(seed, size):
    rng = np.random.default_rng(seed)
    clear = rng.random((*size, 3), np.float32)
    dive = Dive.random(rng, clear, lamps=0.5)
    photograph = dive.photograph(clear)
    for picture in (photograph, dive.ideal(clear, photograph)):
        assert (picture.shape, picture.dtype) == (clear.shape, np.float32)
        assert 0 <= picture.min() <= picture.max() <= 1


def test_night_water_stays_dark_and_the_lamp_lights_what_is_near():
    clear, distance = np.full((40, 40, 3), 0.6, np.float32), np.full((40, 40), 0.5, np.float32)
    distance[:15] = 100
    dive = Dive(distance, lamp=Lamp(backscatter=0), daylight=0)
    photograph = dive.photograph(clear)
    for picture in (photograph, dive.ideal(clear, photograph)):
        assert picture[:15].max() < 0.02 and picture[20, 20].min() > 0.5


def test_the_cameras_matrix_drives_red_to_zero_and_a_filter_brings_it_back():
    light = np.full((4, 4, 3), (0.05, 0.3, 0.4), np.float32)
    plain, typical, filtered = (
        camera.develop(light)[0, 0, 0] for camera in (Camera(mixing=0), Camera(), Camera(tint=(5, 1, 1)))
    )
    assert typical < 0.01 and min(plain, filtered) > 0.1


@given(st.tuples(*[st.floats(0, 1)] * 3))
def test_clear_water_is_never_red_mauve_or_yellow(seen):
    red, green, blue = hue = clear_hue(np.float32(seen))
    assert red < 0.8 * green and red < blue and np.isclose(hue @ LUMA, 1)
