"""What the bundled `natural` and `tiny` must make of scenes that are easy to spoil. All are drawn from scratch."""

import numpy as np
import pytest

import unmurk
from unmurk.metrics.harm import harms
from unmurk.pipeline.light import read_rgb8
from unmurk.water.dive import smooth_noise

pytestmark = pytest.mark.parametrize("method", ["natural", "tiny"])


def seabed(*stops):
    """Smooth water above grainy ground. `stops` are colours, evenly spaced from top to bottom."""
    rng, down = np.random.default_rng(0), np.linspace(0, 1, 180)
    colours = np.stack([np.interp(down, np.linspace(0, 1, len(stops)), each) for each in np.transpose(stops)], 1)
    grain = (smooth_noise(rng, 180, 240, 70) + smooth_noise(rng, 180, 240, 20)) * np.interp(
        down, [0.35, 0.5], [0, 0.08]
    )[:, None]
    return (colours[:, None] * (1 + grain[..., None])).clip(0, 255).astype(np.uint8)


def corrected(picture, method):
    return unmurk.enhance(picture, method, always=True)


def test_sand_under_a_strobe_stays_neutral_and_the_water_blue(method):
    result = corrected(seabed((0, 15, 90), (0, 40, 100), (0, 115, 135), (150, 180, 180), (200, 202, 204)), method)
    (red, green, _), water = result[-20:].mean((0, 1)), result[:40].mean((0, 1))
    assert abs(red - green) < 10 and green > 160
    assert water[2] > 1.5 * water[1] > water[0]


def test_night_is_brightened_but_its_water_stays_black_and_a_red_thing_red(method):
    night = seabed((3, 5, 6), (4, 7, 8), (20, 24, 20), (50, 52, 42), (40, 42, 34))
    night[120:136, 100:120] = 140, 35, 25
    result = corrected(night, method)
    assert harms(result, night) == []
    assert result[:40].mean() < 16 and result[140:].mean() > 1.3 * night[140:].mean()


@pytest.mark.parametrize("water", [(40, 150, 115), (140, 145, 30), (150, 135, 150)], ids=["green", "yellow", "filter"])
def test_open_water_ends_between_green_and_blue(method, water):
    picture = seabed(*np.outer([1.1, 1, 0.85, 0.8, 0.9], water))
    red, green, blue = corrected(picture, method)[:40].mean((0, 1))
    assert red < green and blue > 0.7 * green


def test_white_stays_white(method, scene):
    picture = scene()
    picture[40:60, 50:80] = 255
    assert corrected(picture, method)[44:56, 54:76].min() >= 254


def test_a_dark_survey_frame_keeps_its_red_sea_star(method, data):
    frame = read_rgb8(data / "camera" / "gopro_hero12_rov.jpg")[::8, ::8]
    result = unmurk.enhance(frame, method)
    assert harms(result, frame) == [] and result.mean() > 1.5 * frame.mean()
