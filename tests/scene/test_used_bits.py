import numpy as np
import pytest

from unmurk.scene.levels import used_bits


@pytest.fixture(scope="module")
def light(scene):
    """A picture in 0..1 with more than 8 bits of detail, whose brightest pixel is white."""
    picture = scene(300, 400) + np.random.default_rng(0).random((300, 400, 3))
    return picture / picture.max()


def stored(light, bits):
    return np.rint(light * (2**bits - 1)).astype(np.uint16)


@pytest.mark.parametrize("exposure", [1, 0.6, 0.3])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_unshifted_values(light, bits, exposure):
    assert used_bits(stored(light * exposure, bits)) == bits
    assert used_bits(stored(np.rint(light[..., 1] * exposure * 255) / 255, bits)) == bits


@pytest.mark.parametrize("exposure", [0.2, 0.05, 0.01, 0])
def test_dark_widened_values_are_full_range(light, exposure):
    assert used_bits(stored(light * exposure, 8) * 257) == 16
    for bits in (8, 10, 12, 14):
        assert used_bits(stored(light * exposure, bits) << (16 - bits)) == 16


@pytest.mark.parametrize("hot", [65535, 40000, 16383])
def test_hot_pixels_change_nothing(light, hot):
    pixels = stored(light, 12)
    pixels[[0, 17, 200], [0, 33, 390]] = hot
    assert used_bits(pixels) == 12


def test_a_white_no_data_area_changes_nothing(light):
    pixels = stored(light, 12)
    pixels[:100] = 65535
    assert used_bits(pixels) == 12


def test_a_night_picture_with_one_small_lamp_is_full_range(light):
    rows, columns = np.ogrid[:300, :400]
    lamp = np.exp(-((rows - 90) ** 2 + (columns - 70) ** 2) / 20)[..., None]
    assert used_bits(stored(np.minimum(light * 0.03 + lamp, 1), 16)) == 16


def test_all_white_is_full_range():
    assert used_bits(np.full((4, 4, 3), 65535, np.uint16)) == 16
