import json

import numpy as np
import PIL.Image
import pytest
from PIL import ImageCms

from unmurk import Correction, UnmurkError, calibrate
from unmurk.cli import main
from unmurk.image import as_stored, from_float
from unmurk.media.metadata.profiles import DISPLAY_P3, profile_for
from unmurk.media.photo import Photo, write_photo
from unmurk.metrics.chart import chart_error
from unmurk.pipeline.light import read_rgb8
from unmurk.survey.calibrate import calibrate_photo
from unmurk.survey.charts.calibration import Calibration
from unmurk.survey.charts.finding import project
from unmurk.survey.charts.sighting import sight
from unmurk.survey.charts.value import COLORCHECKER, Chart, read_chart
from unmurk.water import Water

CORNERS = np.array([[0, 0], [5, 0], [5, 3], [0, 3]])
FLAT = np.array([[30, 0, 80], [0, 30, 70], [0, 0, 1.0]])
WATER = Water()


def shot(pose=FLAT, chart=COLORCHECKER, water=WATER, metres=2, seed=0):
    """The chart in front of a wall of tiles."""
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:240, :320]
    clear = rng.uniform(0.3, 0.7, (20, 27, 3))[y // 12, x // 12]
    clear[(x % 12 < 2) | (y % 12 < 2)] /= 2
    places = project(np.linalg.inv(pose), np.dstack([x, y]))
    clear[((places > -0.7) & (places < chart.last + 0.7)).all(axis=2)] = 0.1
    for place, colour in zip(chart.places, chart.colours, strict=True):
        clear[np.abs(places - place).max(axis=2) < 0.42] = colour
    return from_float(water.submerge(clear, metres) + rng.normal(0, 0.005, clear.shape), np.uint8)


@pytest.mark.parametrize("seed", range(8))
def test_a_chart_is_found_at_any_angle_and_size_in_any_water(seed):
    rng = np.random.default_rng(seed)
    angle, step = rng.uniform(0, 2 * np.pi), rng.uniform(13, 26)
    turn = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    slant = [[1, 0, 0], [0, 0.8 * (-1) ** seed, 0], [*rng.uniform(-0.05, 0.05, 2), 1]]
    pose = [[step, 0, 160], [0, step, 120], [0, 0, 1]] @ turn @ slant @ [[1, 0, -2.5], [0, 1, -1.5], [0, 0, 1]]
    picture = shot(pose, water=Water.random(rng), metres=rng.uniform(0, 5), seed=seed)
    assert np.abs(sight(picture, COLORCHECKER).corners - project(pose, CORNERS)).max() < step / 6


def test_a_grid_of_other_colours_is_no_chart(scene):
    shuffled = Chart("", COLORCHECKER.places, np.random.default_rng(0).permutation(COLORCHECKER.colours))
    for picture in (shot(chart=shuffled), scene(), scene(1, 1), np.zeros((40, 40, 3), np.uint8)):
        with pytest.raises(UnmurkError, match="no 24-patch ColorChecker was found"):
            calibrate(picture)
    with pytest.raises(UnmurkError, match="not those of"):
        calibrate(shot(chart=shuffled), corners=project(FLAT, CORNERS))


def test_covered_and_clipped_patches_do_not_bend_the_look():
    clean, corners = shot(), project(FLAT, CORNERS)
    spoilt = clean.copy()
    spoilt[145:175, 65:125], spoilt[55:85, 155:185] = (60, 70, 60), 255
    calibration = calibrate_photo(Photo(spoilt))
    assert np.flatnonzero(calibration.covered).tolist() == [3, 18, 19]
    assert chart_error(calibration.correction.apply(clean), corners) < 2.5 < 15 < chart_error(clean, corners)
    before, after, left_out = calibration.errors()
    assert after < left_out < before


def test_lost_red_is_made_up_without_amplifying_noise():
    picture = shot() * np.uint8([0, 1, 1])
    look = calibrate(picture)
    assert np.abs(look.matrix).max() < 7
    assert chart_error(look.apply(picture), project(FLAT, CORNERS)) < 14


def test_a_chart_that_runs_off_the_picture_is_used():
    calibration = calibrate_photo(Photo(shot()[:, 95:]))
    assert calibration.remarks(0) == ["outside the picture: " + ", ".join(f"row {n} column 1" for n in (1, 2, 3, 4))]
    assert calibration.errors()[1] < 2.5


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 1, 0, 3], [1, 3, 0, 2]])
@pytest.mark.parametrize("margin", [0, 0.65])
def test_corners_may_come_in_any_order_and_be_the_outer_ones(order, margin):
    given = project(FLAT, CORNERS + margin * (2 * np.sign(CORNERS) - 1))[order]
    assert np.abs(sight(shot(), COLORCHECKER, given).corners - project(FLAT, CORNERS)).max() < 3


@pytest.mark.parametrize("corners", [[1, 2, 3], [0, 0, 400, 0, 400, 9, 0, 9], [5] * 8, [np.nan] * 8])
def test_impossible_corners_are_refused(corners):
    with pytest.raises(ValueError, match="corners must"):
        calibrate(shot(), corners=corners)


def test_a_wide_gamut_photo_gets_the_true_colours_in_its_own_profile():
    picture = shot(metres=0.5)
    look = calibrate_photo(Photo(picture, icc=profile_for(DISPLAY_P3))).correction
    green = np.median(look.apply(picture)[125:135, 105:115], axis=(0, 1))
    assert np.abs(green - [90, 146, 81]).max() < 8 < np.abs(green - [70, 148, 73]).max()


def test_a_grey_card_gives_gains(tmp_path):
    (tmp_path / "card.csv").write_text("L*,a*,b*\n50,0,0\n")
    picture = np.full((40, 40, 3), (50, 140, 160), np.uint8)
    look = calibrate(picture, corners=[5, 5, 30, 5, 30, 30, 5, 30], chart=tmp_path / "card.csv")
    assert np.abs(look.apply(picture // 2)[0, 0] - 59.5).max() < 1.5
    with pytest.raises(ValueError, match="give --corners"):
        calibrate(picture, chart=tmp_path / "card.csv")


def test_another_chart_is_read_and_found(tmp_path):
    colours = np.random.default_rng(0).integers(30, 230, (20, 3))
    rows = [f"p{n};{n // 5 + 1};{n % 5 + 1};{r},0;{g};{b}" for n, (r, g, b) in enumerate(colours)]
    (tmp_path / "c.csv").write_text("\n".join(["My chart", "Name; Row; Column; R; G; B", "", *rows]), "utf-8-sig")
    chart = read_chart(tmp_path / "c.csv")
    assert np.allclose(chart.colours * 255, colours)
    assert Calibration.of([sight(shot(chart=chart), chart)]).errors()[1] < 2


def test_lab_values_are_taken_under_d50(tmp_path):
    (tmp_path / "c.csv").write_text("L,a,b\n40,14,-50\n")
    lab = PIL.Image.frombytes("LAB", (1, 1), bytes([102, 14, 256 - 50]))
    profiles = ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
    expected = ImageCms.profileToProfile(lab, *profiles, outputMode="RGB", flags=ImageCms.Flags.NOOPTIMIZE)
    assert np.abs(read_chart(tmp_path / "c.csv").colours * 255 - expected.getpixel((0, 0))).max() < 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2", "header line"),
        ("R,G,B\n", "no patch"),
        ("R,G,B\n1,2,300", "line 2 has '300' for b"),
        ("R,G,B\n0.5,0.5,0.5", "0 to 255"),
        ("R,G,B\n9,9,9\n7,7,7", "line 3 needs a row"),
        ("R,G,B\n9,5,9,5,9,5", "more cells"),
    ],
)
def test_a_bad_chart_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(UnmurkError, match=cause):
        read_chart(tmp_path / "c.csv")


def test_the_command_writes_a_look_and_the_patches(tmp_path, scene, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_photo(Photo(as_stored(shot(), 6), 6), tmp_path / "chart.png")
    write_photo(Photo(scene()), tmp_path / "reef.png")
    assert main(["calibrate", "chart.png", "reef.png", "-o", "look.json", "--patches", "patches.png"]) == 1
    printed = capsys.readouterr()
    assert "left-one-out" in printed.out
    assert "reef.png: no 24-patch" in printed.err
    corners = project(FLAT, CORNERS)
    assert chart_error(Correction.load("look.json").apply(shot()), corners) < 2
    with PIL.Image.open("patches.png") as patches:
        assert patches.getpixel((48 * 8, 48)) == pytest.approx((115, 82, 68), abs=6)
    assert main(["calibrate", "chart.png", "-o", "look.json", "--corners", *map(str, corners.ravel())]) == 0
    assert main(["calibrate", "chart.png", "-o", "look.json", "--patches", "chart.png", "--overwrite"]) == 1
    assert np.array_equal(read_rgb8(tmp_path / "chart.png"), shot())


def test_real_charts(data):
    folder, errors = data / "unpaired", []
    for name, corners in json.loads((folder / "colorcheck7-patches.json").read_text()).items():
        picture = read_rgb8(folder / "colorcheck7" / name)
        calibration = calibrate_photo(Photo(picture))
        errors.append([chart_error(calibration.correction.apply(picture), corners), calibration.errors()[2]])
    assert (np.mean(errors, axis=0) < [6, 7.5]).all()
    assert calibrate_photo(Photo(read_rgb8(folder / "charts/dartmouth.jpg"))).errors()[1] < 7
