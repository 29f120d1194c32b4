"""Functions and suffixed folders as methods, paired differences, and the further scores."""

import csv
import json
import shutil

import av
import numpy as np
import pytest
from PIL import Image
from scipy import stats
from skimage import color

from unmurk import UnmurkError, evaluate
from unmurk.cli import main
from unmurk.errors import UsageError
from unmurk.metrics.chart import COLORCHECKER
from unmurk.pipeline.light import read_rgb8


def lift(image):
    image += 10
    return image


def test_a_function_is_a_method_and_cannot_change_what_the_others_see(pairs):
    methods = {"lift": lift, "floats": lambda image: (image + 10) / 255, "pillow": lambda a: Image.fromarray(a + 10)}
    rows = evaluate(pairs, methods | {"raw": "none"}).rows
    assert rows["lift"].scores == rows["floats"].scores == rows["pillow"].scores != rows["raw"].scores
    assert rows["lift"].scores["psnr"].mean == pytest.approx(np.mean(20 * np.log10(255 / np.array([1, 4, 2, 3]))))
    assert list(evaluate(pairs, lift, limit=1).rows) == ["lift"]


@pytest.mark.parametrize("wrong", [lambda _: None, lambda a: a.T, lambda a: a * 1.0, lambda a: a * np.nan, 3])
def test_a_function_that_returns_no_picture_is_named(pairs, wrong):
    with pytest.raises(UsageError, match=r"<lambda> must return|a path or a function"):
        evaluate(pairs, [wrong])


def test_a_paired_interval_finds_what_overlapping_ones_hide(pairs):
    result = evaluate(pairs, ["none", lambda image: image + 1])
    raw, better = (20 * np.log10(255 / (np.array([11, 14, 12, 13]) - gain)) for gain in (0, 1))
    gap, own = result.rows["<lambda>"].differences["none"]["psnr"], result.rows["none"].scores["psnr"]
    assert (gap.mean - gap.margin, gap.mean + gap.margin) == pytest.approx(
        stats.ttest_rel(better, raw).confidence_interval(), abs=1e-3
    )
    assert gap.margin < gap.mean < own.margin
    assert "+0.73 ± 0.13 *" in str(result)


def test_ciede2000_is_the_mean_over_pixels_and_harms_are_counted(pairs):
    result = evaluate(pairs, {"none": "none", "black": np.zeros_like}, limit=1)
    raw, truth = (color.rgb2lab(read_rgb8(pairs / side / "a.png")) for side in ("raw", "reference"))
    expected = color.deltaE_ciede2000(raw, truth).mean()
    assert result.rows["none"].scores["ciede2000"].mean == pytest.approx(expected, abs=0.01)
    assert (result.rows["black"].harmed, result.rows["black"].harms["crushed"]) == (1, 1)
    assert result.rows["none"].harms["crushed"] == 0


def renamed(pairs, folder, side, suffix):
    for path in (pairs / side).rglob("*.png"):
        target = folder / path.relative_to(pairs / side).with_stem(path.stem + suffix)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)


@pytest.mark.parametrize("suffix", ["_out", "-Unmurk", "_x4_SR", ".jpg", " (1)"])
def test_outputs_may_carry_a_suffix(pairs, tmp_path, suffix):
    renamed(pairs, tmp_path / "theirs", "reference", suffix)
    result = evaluate(pairs, tmp_path / "theirs")
    assert (result.count, result.skipped, result.rows["theirs/"].scores["psnr"].mean) == (4, [], 100)
    assert f"end in {suffix.lower()}" in str(result)


def test_two_suffixes_need_a_choice_and_a_longer_number_is_no_suffix(pairs, tmp_path):
    renamed(pairs, tmp_path / "theirs", "reference", "_fake_B")
    renamed(pairs, tmp_path / "theirs", "raw", "_real_A")
    with pytest.raises(UsageError, match="--suffix"):
        evaluate(pairs, tmp_path / "theirs")
    result = evaluate(pairs, tmp_path / "theirs", suffix="_fake_B")
    assert (result.skipped, result.rows["theirs/"].scores["psnr"].mean) == ([], 100)
    for name in ("set1/1.png", "other/10.png"):
        (tmp_path / name).parent.mkdir()
        shutil.copy(pairs / "raw/a.png", tmp_path / name)
    with pytest.raises(UnmurkError, match="has no output"):
        evaluate(tmp_path / "set1", tmp_path / "other")


def test_the_chart_error_reads_the_raw_pictures_places_and_leaves_out_a_finger(tmp_path):
    colours = np.rint(255 * COLORCHECKER).reshape(4, 6, 3)
    colours[3, 0] = 150, 70, 50
    cells = np.pad(colours[:, None, :, None].repeat(30, 1).repeat(30, 3), [(0, 0), (4, 4)] * 2 + [(0, 0)])
    picture, water = np.pad(cells.reshape(152, 228, 3), [(40, 40), (40, 40), (0, 0)]), np.array([0.5, 0.8, 0.9])
    (tmp_path / "set").mkdir()
    Image.fromarray((picture * water).round().astype(np.uint8)).save(tmp_path / "set/a.png")
    (tmp_path / "at.json").write_text(json.dumps({"A.png": [[59, 59], [249, 59], [249, 173], [59, 173]]}))
    methods = {"none": "none", "true": lambda image: image / water / 255}
    for options in ({"chart": True}, {"corners": tmp_path / "at.json", "size": (200, 200), "covered": [19]}):
        rows = evaluate(tmp_path / "set", methods, **options).rows
        assert rows["true"].scores["chart_error"].mean < 0.5 < 10 < rows["none"].scores["chart_error"].mean


def test_a_clip_is_scored_by_the_inliers_between_its_frames(tmp_path, scene):
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, width=160, height=120)
        for shift in range(5):
            frame = av.VideoFrame.from_ndarray(scene(120, 200)[:, 4 * shift :][:, :160].copy())
            container.mux(stream.encode(frame))
    files = ["-o", str(tmp_path / "s.csv"), "-o", str(tmp_path / "s.json")]
    assert main(["evaluate", str(tmp_path / "a.mkv"), "-m", "none", "-m", "stretch", "--step", "2", *files]) == 0
    with (tmp_path / "s.csv").open(encoding="utf-8-sig") as file:
        lines = [line for line in csv.reader(file) if line[1] == "none"]
    assert [(line[0], bool(line[6])) for line in lines] == [("000001", False), ("000003", True), ("000005", True)]
    rows = json.loads((tmp_path / "s.json").read_text())["rows"]
    assert rows["stretch"]["scores"]["inliers"]["mean"] > rows["none"]["scores"]["inliers"]["mean"] > 10
