import colorsys
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmurk
from unmurk import Adjustments, Correction
from unmurk.correction.adjusting import adjust
from unmurk.image import LUMA, to_float

SLIDERS = {each.name: each for each in fields(Adjustments) if each.type is float}
TONAL = ["exposure", "contrast", "highlights", "shadows", "blacks"]
RAMP = np.linspace(0, 1, 256, dtype=np.float32)[None, :, None].repeat(3, axis=2)


def settings(names):
    return st.fixed_dictionaries({name: st.floats(*SLIDERS[name].metadata["between"]) for name in names})


def graded(picture, correction=Correction(), **controls):  # noqa: B008
    return adjust(correction, Adjustments(**controls)).apply(picture)


def linear(levels):
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize("method", ["natural", "vivid", "fusion"])
@pytest.mark.parametrize("name", SLIDERS)
def test_every_control_is_continuous_from_its_default(scene, method, name):
    picture, (low, high) = to_float(scene(48, 64)), SLIDERS[name].metadata["between"]
    plain = unmurk.enhance(picture, method)
    for value in np.clip(SLIDERS[name].default + np.array([-0.001, 0.001]), low, high):
        assert np.abs(unmurk.enhance(picture, method, **{name: value}) - plain).max() < 1.5 / 255


@pytest.mark.parametrize("name", SLIDERS)
def test_a_control_past_its_range_is_named(name):
    for value in (SLIDERS[name].metadata["between"][1] + 0.01, float("nan")):
        with pytest.raises(unmurk.UnmurkError, match=name):
            Adjustments(**{name: value})


@pytest.mark.parametrize("method", ["natural", "vivid", "fusion", "none"])
@pytest.mark.parametrize("colour", [(70, 170, 180), (0, 140, 110)])
@given(controls=settings(["strength", "contrast", "shadows", "saturation"]), exposure=st.floats(-1, 0))
def test_the_grey_point_is_neutral_whatever_else_is_set(scene, method, colour, controls, exposure):
    picture = scene(96, 96)
    picture[36:72, 30:66] = colour
    patch = unmurk.enhance(picture, method, grey=colour, exposure=exposure, **controls)[42:66, 36:60]
    assert np.ptp(patch.mean(axis=(0, 1))) <= 5 * (1 + max(controls["saturation"], 0))


def test_only_warmth_and_tint_move_the_grey_point():
    picture = np.full((8, 8, 3), (60, 150, 160), np.uint8)
    warm, magenta = (
        unmurk.enhance(picture, "none", grey=(60, 150, 160), **{name: 0.5})[0, 0].astype(int)
        for name in ("warmth", "tint")
    )
    assert warm[0] > warm[1] > warm[2]
    assert magenta[0] == magenta[2] > magenta[1] + 5


@given(st.floats(-3, 3))
def test_exposure_is_in_stops_of_linear_light(stops):
    wanted = np.interp(linear(RAMP) * 2**stops, linear(RAMP[0, :, 0]), RAMP[0, :, 0])
    error = np.abs(graded(RAMP, exposure=stops) - wanted)
    assert error.max() < 3 / 255
    assert error[np.minimum(wanted, RAMP) > 0.05].max() < 0.3 / 255


@given(settings(TONAL))
def test_tones_keep_their_order_and_greys_stay_grey(controls):
    result = graded(RAMP, **controls)[0]
    assert np.diff(result[:, 1]).min() > -1e-4
    assert np.ptp(result, axis=1).max() < 1e-4


@given(settings([*TONAL, "saturation", "clarity"]), st.integers(0, 99))
def test_no_tonal_control_turns_a_hue(controls, seed):
    picture = np.random.default_rng(seed).uniform(0.2, 1, (8, 8, 3)).astype(np.float32)
    for before, after in zip(picture.reshape(-1, 3), graded(picture, **controls).reshape(-1, 3), strict=True):
        if min(np.ptp(before), np.ptp(after)) > 0.08:
            turn = colorsys.rgb_to_hsv(*before)[0] - colorsys.rgb_to_hsv(*after)[0]
            assert abs((turn + 0.5) % 1 - 0.5) < 5 / 360


@pytest.mark.parametrize(
    ("name", "moved", "kept"),
    [("highlights", 205, 80), ("shadows", 55, 190), ("blacks", 20, 110), ("contrast", 190, 117)],
)
@pytest.mark.parametrize("sign", [-1, 1])
def test_each_tonal_control_keeps_to_its_part_of_the_range(name, moved, kept, sign):
    change = 255 * (graded(RAMP, **{name: sign}) - RAMP)[0, :, 1]
    assert sign * change[moved] > 8
    assert abs(change[kept]) < 0.5


@pytest.mark.parametrize("controls", [{"highlights": -1}, {"exposure": -1.5}])
@pytest.mark.parametrize("roll_off", [0, 0.2])
def test_what_the_correction_pushed_past_white_is_recovered(controls, roll_off):
    pushing, bright = Correction(1.5 * np.eye(3), roll_off=roll_off), RAMP[:, 210:250]
    assert np.ptp(pushing.apply(bright)) < 1e-5
    recovered = graded(bright, pushing, **controls)
    assert recovered.max() < 0.99
    assert np.ptp(recovered) > 0.05


def test_saturation_ends_in_grey(scene):
    picture = to_float(scene())
    assert np.abs(graded(picture, saturation=-1) - (picture @ LUMA)[..., None]).max() < 1e-4


def test_water_goes_from_grey_to_blue_and_leaves_the_subject():
    picture = np.array([[[0.1, 0.5, 0.45], [0.7, 0.5, 0.3]]], np.float32)
    split = Correction(water_test=[[[-10, 0, 0, 4]]])
    (grey, subject), (blue, same) = (graded(picture, split, water=amount)[0] for amount in (0, 1))
    assert np.ptp(grey) < 1e-4
    assert blue[2] > 1.5 * blue[1] > 3 * blue[0]
    assert np.allclose([subject, same], picture[0, 1], atol=1e-4)


@pytest.mark.parametrize("amount", [-1, 1])
def test_clarity_changes_texture_and_draws_no_halo(amount):
    edge = np.where(np.arange(1024) < 512, 0.25, 0.75).astype(np.float32)[None, :, None] * np.ones((256, 1, 3), "f4")
    assert np.abs(graded(edge, clarity=amount) - edge).max() < 2 / 255
    texture = 0.5 + np.random.default_rng(0).normal(0, 0.02, (256, 1024, 1)).astype(np.float32).repeat(3, axis=2)
    assert amount * np.log(graded(texture, clarity=amount).std() / texture.std()) > 0.5


@given(settings(SLIDERS))
def test_a_saved_look_holds_every_control(tmp_path_factory, scene, controls):
    path, look = tmp_path_factory.mktemp("looks") / "look.json", Correction(np.diag([2, 1, 1]))
    adjust(look, Adjustments(**controls)).save(path)
    direct = graded(scene(), look, **controls)
    assert np.array_equal(unmurk.enhance(scene(), correction=path), direct)
