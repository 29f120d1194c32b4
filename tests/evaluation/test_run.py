import csv
import json
import re
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from unmurk import Correction, Enhancer, UnmurkError, evaluate, metrics
from unmurk.card import Card
from unmurk.cli import main
from unmurk.errors import UsageError
from unmurk.evaluation import report
from unmurk.methods.catalogue import model_path
from unmurk.methods.enhancer import Runtime
from unmurk.pipeline.light import read_rgb8


class Brighter(Enhancer):
    calls = 0

    def __init__(self, name="brighter"):
        super().__init__(Card(name, "Adds ten levels", parameters=75_000, multiply_adds=1_250_000_000), Runtime())

    def analyse(self, image):
        self.calls += 1
        return Correction(bias=np.full(3, 10 / 255))


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_scores_are_means_over_pictures_and_each_method_runs_once_on_each(pairs, tmp_path):
    method = Brighter()
    result = evaluate(pairs, ["none", method], output=[tmp_path / "s.CSV", tmp_path / "s.json", tmp_path / "s.html"])
    expected = 20 * np.log10(255 / np.array([1, 4, 2, 3]))
    assert method.calls == result.count == 4
    assert result.rows["brighter"].scores["psnr"].mean == pytest.approx(expected.mean())
    assert re.search(r"\| brighter +\| 41.23 ± 8.31 .* 75 k \| +1.25 G \|", str(result))
    lines = [line for line in read_csv(tmp_path / "s.CSV") if line["method"] == "brighter"]
    assert [line["file"] for line in lines] == ["a.png", "b.png", "c.png", "dive/d.png"]
    assert [float(line["psnr (RGB)"]) for line in lines] == pytest.approx(expected)
    saved = json.loads((tmp_path / "s.json").read_text())
    assert (saved["version"], saved["count"], saved["size"], saved["variants"]["uciqe"]) == (2, 4, "original", "lab")


def test_a_protocol_sets_size_and_variants_and_options_override_it(pairs):
    result = evaluate(pairs, "none", protocol="ccl-net", ssim="gaussian", limit=1)
    raw = np.array(Image.open(pairs / "raw/a.png").resize((620, 460), Image.Resampling.BICUBIC))
    assert result.rows["none"].scores["uciqe"].mean == metrics.uciqe(raw, "hsv")
    assert all(fact in str(result) for fact in ["1 pair at 620x460", "SSIM: gaussian", "UCIQE: hsv"])


def test_unpaired_pictures_get_only_scores_without_reference(pairs):
    result = evaluate(pairs / "raw", "none", protocol="uw-cvgan", inception=False)
    assert list(result.rows["none"].scores) == ["uiqm", "uciqe"]
    assert "4 unpaired pictures at 256x256" in str(result)


def test_saved_outputs_score_as_their_method_did_and_are_never_overwritten(pairs, tmp_path):
    first = evaluate(pairs, "fusion", size=(40, 30), save_outputs=tmp_path / "out")
    again = evaluate(pairs, tmp_path / "out" / "fusion", size=(40, 30))
    assert again.rows["fusion/"].scores == first.rows["fusion"].scores
    assert read_rgb8(tmp_path / "out/fusion/dive/d.png").shape == (30, 40, 3)
    with pytest.raises(UsageError, match="not empty"):
        evaluate(pairs, "fusion", save_outputs=tmp_path / "out")
    with pytest.raises(UsageError, match="inside the data"):
        evaluate(pairs, "fusion", save_outputs=pairs / "raw")


def test_a_training_run_is_scored_by_its_model_unless_it_holds_outputs(pairs, tmp_path):
    run = tmp_path / "mine"
    shutil.copytree(pairs / "raw", run / "samples")
    shutil.copy(model_path("natural"), run / "model.onnx")
    rows = evaluate(pairs, [model_path("natural"), run]).rows  # As a file, which is not denoised unasked.
    assert [row.scores for row in rows.values()] == [rows["mine"].scores] * 2
    shutil.copytree(pairs / "raw", run, dirs_exist_ok=True)
    rows = evaluate(pairs, ["none", run]).rows
    assert rows["mine/"].scores == rows["none"].scores


@pytest.mark.parametrize("keyword", ["methods", "output", "save_outputs"])
def test_a_path_that_the_system_refuses_is_an_unmurk_error(keyword, pairs, tmp_path):
    with pytest.raises(UnmurkError):
        evaluate(pairs, **{"methods": "none", keyword: tmp_path / ("a" * 300) / "scores.csv"})


def test_resizing_and_fitting_are_stated(pairs, tmp_path):
    shutil.copytree(pairs / "raw", tmp_path / "theirs")
    for path in (pairs / "reference/a.png", tmp_path / "theirs/b.png"):
        Image.open(path).resize((128, 96)).save(path)
    text = str(evaluate(pairs, [tmp_path / "theirs", "mlle"], working_size=32))
    facts = ["1 of the references", "theirs/: 1 of its outputs", "mlle: 4 of its results", "mlle: An approximation"]
    assert all(fact in text for fact in facts)


def test_a_file_that_fails_one_method_is_named_and_left_out_for_all(pairs, tmp_path, capsys):
    theirs = shutil.copytree(pairs / "reference", tmp_path / "theirs")
    (theirs / "a.png").rename(theirs / "stray.png")
    (theirs / "b.png").write_bytes(b"not a picture")
    (pairs / "reference/c.png").unlink()
    status = main(["evaluate", str(pairs), "-m", "none", "-m", str(theirs), "-o", str(tmp_path / "s.json")])
    printed = capsys.readouterr()
    assert status == 1
    assert all(name in printed.err for name in ["a.png", "b.png", "c.png", "stray.png"])
    assert "1 pair at original size, 5 left out" in printed.out
    rows = json.loads((tmp_path / "s.json").read_text())["rows"]
    assert rows["none"]["scores"]["psnr"] == {"mean": pytest.approx(20 * np.log10(255 / 13)), "margin": None}
    assert rows["theirs/"]["scores"]["psnr"]["mean"] == 100


def test_when_nothing_can_be_scored_no_file_is_written(pairs, tmp_path):
    (pairs / "raw/a.png").write_bytes(b"")
    with pytest.raises(UnmurkError, match=r"no picture could be scored.*a\.png"):
        evaluate(pairs, "none", limit=1, output=tmp_path / "out" / "s.csv")
    assert not list((tmp_path / "out").iterdir())


def test_methods_of_one_name_keep_their_own_rows(pairs, tmp_path):
    result = evaluate(pairs, [Brighter(), Brighter(), Brighter("../Brighter")], save_outputs=tmp_path / "out")
    assert len(result.rows) == len(list((tmp_path / "out").iterdir())) == 3


def test_the_report_holds_the_worst_cases_first_and_loads_nothing(pairs, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_CASES", 3)
    evaluate(pairs, ["none", Brighter()], output=tmp_path / "s.html")
    page = (tmp_path / "s.html").read_text("utf-8")
    assert re.findall("<h3>(.*?)</h3>", page) == ["b.png", "dive/d.png", "c.png"]
    assert re.findall('(?:src|href)="(.{10})', page) == ["data:image"] * 9


def test_names_stay_text_in_tables_sheets_and_pages(pairs, tmp_path):
    (pairs / "raw/a.png").rename(pairs / "raw/=1+1;@é.png")
    result = evaluate(pairs / "raw", Brighter("-<b>\x1b[2J|"), output=[tmp_path / "s.csv", tmp_path / "s.html"])
    line = read_csv(tmp_path / "s.csv")[0]
    assert (line["file"], line["method"]) == ("'=1+1;'@é.png", r"'-<b>\x1b[2J|")
    assert r"| -<b>\x1b[2J\| |" in str(result)
    assert "-<b>" not in (tmp_path / "s.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--protocol", "ccl"], "unknown protocol"),
        (["--uciqe", "matlab"], "unknown UCIQE variant"),
        (["--size", "620"], "620x460"),
        (["--size", "99999x1"], "between 1 and"),
        (["--limit", "0"], "at least 1"),
        (["-o", "photo.jpg"], ".csv, .json, .md, .tex or .html"),
        (["-m", "vividd"], "unknown method"),
        (["-m", "no/folder"], "no model file or folder"),
    ],
)
def test_a_wrong_call_gets_one_line(pairs, capsys, options, cause):
    assert main(["evaluate", str(pairs), "-m", "none", *options]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_the_inception_score_names_its_extra(pairs, monkeypatch):
    monkeypatch.delitem(sys.modules, "unmurk.nets.inception", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UnmurkError, match="'train' extra"):
        evaluate(pairs, "none", protocol="uw-cvgan")


def test_uw_cvgans_protocol_adds_its_two_measures(pairs, monkeypatch):
    inception = pytest.importorskip("unmurk.nets.inception")
    monkeypatch.setattr(
        inception, "pretrained_inception", lambda: inception.inception_v3().eval().requires_grad_(False)
    )
    result = evaluate(pairs, "none", protocol="uw-cvgan", limit=2)
    assert list(result.variants) == ["psnr", "ssim", "edge_distance", "uiqm", "uciqe", "inception_score"]
    assert result.rows["none"].scores["inception_score"].mean == pytest.approx(1)
    assert inception.WEIGHTS in str(result)


def test_raw_c60_gives_ccl_nets_published_row(data):
    result = evaluate(data / "unpaired" / "c60", "none", protocol="ccl-net")
    scores = result.rows["none"].scores
    assert (result.count, round(scores["uiqm"].mean, 3), round(scores["uciqe"].mean, 3)) == (60, 1.856, 0.359)
