from dataclasses import replace

import numpy as np
import pytest

from unmurk import Correction, LiveEnhancer, UnmurkError, enhance, fit
from unmurk.correction.lighting import MAP_SIDE, even_planes, evened
from unmurk.correction.look import Look
from unmurk.image import from_float
from unmurk.media.photo import Photo, write_photo
from unmurk.planes import Coding, Planes
from unmurk.render import yuv

Y, X = np.mgrid[-1:1:60j, -1:1:80j]


def lit(seed=0, centre=0.2, gains=(1, 1, 1)):
    """Sand under a lamp, with a laser's dot, and a pale, striped object in a dark corner."""
    sand = np.random.default_rng(seed).uniform(0.85, 1.15, (60, 80, 1)) * [0.55, 0.55, 0.4]
    picture = sand * np.exp(-((X - centre) ** 2 + Y**2)[..., None] * [0.55, 0.5, 0.48]) * gains
    picture[30, 20, 0] = 0.95  # A laser adds red alone.
    if seed == 0:
        picture[3:9, 2:10:2], picture[3:9, 3:10:2] = 0.65, 0.85
    return from_float(picture, np.uint8)


def unevenness(picture):
    return picture[10:].reshape(5, 10, 8, 10, 3).mean(axis=(1, 3)).std(axis=(0, 1)).max()


def check_evened(result):
    assert unevenness(result) < unevenness(lit()) / 3
    red, _, blue = result[20:40, 40:60].mean(axis=(0, 1))
    assert red / blue > 1.3  # The sand is still yellow, and not much darker.
    assert red > 100
    assert result[5, 4, 1] + 12 < result[5, 5, 1] < 250
    assert result[30, 20, 0] > 2 * result[30, 20, 1].astype(int)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lit")
    for seed in range(6):
        write_photo(Photo(lit(seed), 6 if seed % 2 else 1), folder / f"{seed}.png")
    return folder


def test_a_look_evens_shared_lamps_and_burns_nothing_out(survey, tmp_path):
    look = fit(survey, method="none", even_lighting=True)
    check_evened(look.apply(lit()))
    look.save(tmp_path / "look.json")
    assert np.abs(enhance(lit(), correction=tmp_path / "look.json").astype(int) - look.apply(lit())).max() <= 1
    with pytest.raises(UnmurkError, match="at least 5"):
        fit(survey / "0.png", even_lighting=True)


def test_a_frame_is_evened_by_itself_wherever_its_lamp_points():
    check_evened(enhance(lit(), "none", even_lighting=True))
    moved = lit(1, centre=-0.5)
    assert unevenness(enhance(moved, "none", even_lighting=True)) < unevenness(moved) / 3
    assert np.array_equal(enhance(moved, "none", 0, even_lighting=True), moved)


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("size", [(1, 1), (5, 40)])
def test_black_and_white_stay(level, size):
    picture = np.full((*size, 3), level, np.uint8)
    assert np.array_equal(enhance(picture, "none", even_lighting=True, match=True), picture)


@pytest.mark.parametrize("fitted", [False, True])
def test_matching_brings_frames_to_one_colour_and_leaves_lasers_red(survey, fitted):
    options = {"correction": fit(survey, method="none")} if fitted else {"always": True}
    frames = [lit(1, gains=gains) for gains in ([1, 1, 1], [0.5, 0.6, 0.7], [1.1, 1.3, 1.2])]
    results = np.array([enhance(frame, match=True, **options) for frame in frames], int)
    usual = np.median(results, axis=(1, 2))
    assert np.ptp(usual, axis=0).max() <= 4
    assert np.abs(usual[0] - (np.median(frames[0], axis=(0, 1)) if fitted else 120)).max() <= 5
    assert (results[:, 30, 20, 0] > results[:, 30, 20, 1] + 50).all()


def test_a_feeds_lamps_are_followed_gradually():
    enhancer = LiveEnhancer("none", even_lighting=True)
    enhancer(lit(1), 0)
    soon, later = (enhancer(lit(1, centre=-0.1), seconds) for seconds in (0.04, 5))
    assert unevenness(later) < unevenness(soon) / 1.5


def test_video_planes_are_evened_as_pictures_are():
    rng = np.random.default_rng(0)
    gains = np.linspace([0.6, 0.7, 0.8], [4, 3.5, 3], MAP_SIDE**2, dtype=np.float32).reshape(MAP_SIDE, MAP_SIDE, 3)
    chroma = [np.full((32, 20), level, np.uint8) for level in (120, 135)]
    planes = Planes(rng.integers(40, 200, (63, 39), np.uint8), *chroma, 39, 20, Coding())
    expected = evened(yuv.shown(planes, 63, 39), gains)
    even_planes(planes, gains)
    assert np.abs(yuv.shown(planes, 63, 39) - expected).mean() < 0.01


def test_impossible_lamps_are_refused():
    with pytest.raises(UnmurkError, match="lamps"):
        replace(Look.of(Correction()), lamps=np.zeros((MAP_SIDE, MAP_SIDE, 3)))
