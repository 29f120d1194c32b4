import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from PIL import Image

import unmurk
from unmurk.cli import main
from unmurk.media.pairs import find_pairs
from unmurk.methods.catalogue import model_path
from unmurk.training import loop
from unmurk.training.ccl_net.settings import CclNetSettings
from unmurk.training.checkpoint import Checkpoint, read_tensors
from unmurk.training.data import split
from unmurk.training.natural.settings import NaturalSettings, VividSettings

TINY = {"batch": 2, "check_every": 2, "validation": 0.2}
TINY_CCL = TINY | {"colour_steps": 3, "haze_steps": 3, "colour_size": 16, "haze_size": 16, "backbone": "vgg16"}


def kept(out):
    return read_tensors(out / loop.CHECKPOINT)["kept"]


def test_fine_tuning_gives_a_usable_model_and_names_strays(pairs, tmp_path, capsys, scene):
    Image.fromarray(scene()).save(pairs / "raw" / "stray.png")
    (tmp_path / "settings.toml").write_text("steps = 99\nbatch = 2\nstart-from = 'natural'\nrate = 1e-6\n")
    out = tmp_path / "run"
    paths = ["--data", str(pairs), "--out", str(out), "--config", str(tmp_path / "settings.toml")]
    assert main(["train", "natural", *paths, "--steps", "2"]) == 0
    assert "stray.png" in capsys.readouterr().err
    enhancer = unmurk.load(out / "model.onnx")
    assert (enhancer.card.recipe["steps"], enhancer.card.recipe["batch"]) == (2, 2)
    assert unmurk.metrics.psnr(enhancer(scene()), unmurk.enhance(scene())) > 40
    logged = json.loads((out / "log.jsonl").read_text())
    assert logged["validation"]["psnr"] == enhancer.card.scores["validation"]["psnr"]
    assert len(list((out / "samples").iterdir())) == 1
    assert not any(str(folder).encode() in (out / "model.onnx").read_bytes() for folder in (tmp_path, sys.prefix))
    assert main(["train", "natural", *paths]) == 2
    assert "--resume" in capsys.readouterr().err


def test_a_fine_tuned_model_carries_the_data_and_terms_of_its_starting_weights(pairs, tmp_path):
    start = shutil.copy(model_path("tiny"), tmp_path / "start.onnx")
    inherited = unmurk.load(start).card
    settings = NaturalSettings(steps=1, start_from=str(start), credit="My dives", terms="CC0.", **TINY)
    card = unmurk.load(loop.train(settings, pairs, tmp_path / "run")).card
    assert card.data.startswith("My dives") and card.data.endswith(inherited.data)
    assert card.terms.startswith("CC0.") and card.terms.endswith(inherited.terms)
    start.unlink()
    (tmp_path / "run" / "model.onnx").unlink()
    resumed = unmurk.load(loop.train(settings, pairs, tmp_path / "run", resume=True)).card
    assert "start.onnx" in resumed.terms and str(tmp_path) not in resumed.to_json()


@pytest.mark.parametrize(
    ("settings", "saves"),
    [(NaturalSettings.gather("uieb", steps=5, **TINY), 1), (VividSettings.gather("uieb", steps=3, **TINY), 1)]
    + [(CclNetSettings(**TINY_CCL), saves) for saves in (2, 3)]
    + [(CclNetSettings(**TINY_CCL, colour_warm_up=3), 1)],
)
def test_a_resumed_run_equals_an_unbroken_one(settings, saves, pairs, tmp_path, quick, monkeypatch):
    loop.train(settings, pairs, tmp_path / "whole")
    save, countdown = Checkpoint.save, iter(range(saves - 1, -99, -1))

    def save_then_stop(self, path):
        save(self, path)
        if next(countdown) == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        loop.train(settings, pairs, tmp_path / "broken")
    loop.train(settings, pairs, tmp_path / "broken", resume=True)
    whole, broken = (read_tensors(tmp_path / name / loop.CHECKPOINT) for name in ("whole", "broken"))
    for part in ("modules", "kept"):
        torch.testing.assert_close(broken[part], whole[part], rtol=0, atol=0)


def test_a_gpu_that_is_not_there_is_refused(pairs, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert main(["train", "tiny", "--data", str(pairs), "--out", str(tmp_path / "run"), "--device", "cuda"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "GPU" in line and not (tmp_path / "run").exists()


def test_resuming_with_other_settings_is_refused(pairs, tmp_path, quick):
    loop.train(NaturalSettings(steps=1, **TINY), pairs, tmp_path / "run")
    with pytest.raises(unmurk.UnmurkError, match="steps was 1 and is now 2"):
        loop.train(NaturalSettings(steps=2, **TINY), pairs, tmp_path / "run", resume=True)


@pytest.mark.parametrize(
    ("begun", "now", "lacking"),
    [
        (
            CclNetSettings.gather("cpu", **TINY_CCL, colour_warm_up=0, warm_up=1, cached_size=16),
            CclNetSettings.gather("cpu", **TINY_CCL),
            ["colour_warm_up"],
        ),
    ],
)
def test_an_earlier_releases_run_goes_on_with_its_own_settings(
    begun, now, lacking, pairs, tmp_path, quick, monkeypatch
):
    loop.train(begun, pairs, tmp_path)
    stored = read_tensors(tmp_path / loop.CHECKPOINT)
    for name in lacking:
        del stored["run"][name]
    torch.save(stored, tmp_path / loop.CHECKPOINT)
    published = []
    monkeypatch.setattr(loop, "_publish", lambda recipe, *rest: published.append(recipe.settings))
    loop.train(now, pairs, tmp_path, resume=True)
    assert published == [begun]
    with pytest.raises(unmurk.UnmurkError, match="seed was 0 and is now 7"):
        loop.train(replace(now, seed=7), pairs, tmp_path, resume=True)


@pytest.mark.parametrize(
    ("ablation", "terms"),
    [
        ("no-cc", {"haze": {"structure", "contrastive"}}),
        ("no-hr", {"colour": {"colour", "contrastive"}}),
        ("no-cl", {"colour": {"colour"}, "haze": {"structure"}}),
        ("raw-negative", {"colour": {"colour", "contrastive"}, "haze": {"structure", "contrastive"}}),
    ],
)
def test_ablations_train_what_they_say(ablation, terms, pairs, tmp_path, quick):
    loop.train(CclNetSettings(**TINY_CCL | {"colour_steps": 1, "haze_steps": 1}, ablation=ablation), pairs, tmp_path)
    lines = map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())
    assert {line["stage"]: set(line["losses"]) for line in lines} == terms


TWO_PROCESSES = """
import os, sys, torch
from unmurk.training import loop
from unmurk.training.natural.settings import NaturalSettings

finish = loop._Run.finish
def finish_and_save(self):
    finish(self)
    torch.save(self.modules.state_dict(), f"{sys.argv[2]}/rank{os.environ['RANK']}.pt")
loop._Run.finish, loop._publish = finish_and_save, lambda *arguments: None
loop.train(NaturalSettings(size="tiny", steps=3, batch=2, validation=0.2, device="cpu"), *sys.argv[1:])
"""


def test_two_processes_learn_from_both_shares_and_agree(pairs, tmp_path, monkeypatch):
    (tmp_path / "run.py").write_text(TWO_PROCESSES)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    local = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*launch, *local, tmp_path / "run.py", pairs, tmp_path / "two"], check=True, timeout=300)
    first, second = (read_tensors(tmp_path / "two" / f"rank{rank}.pt") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    monkeypatch.setattr(loop, "_publish", lambda *arguments: None)
    loop.train(NaturalSettings(size="tiny", steps=3, batch=2, validation=0.2), pairs, tmp_path / "one")
    alone, together = (kept(tmp_path / name)["global_head.weight"] for name in ("one", "two"))
    assert not torch.allclose(alone, together, atol=1e-5)


def test_folds_cover_the_pairs_and_keep_a_scene_together(pairs, scene):
    for folder in ("raw", "reference"):
        Image.fromarray(scene(48, 64, 0) + 3).save(pairs / folder / "0-next-frame.png")
    every = find_pairs(pairs).pairs
    folds = [split(every, 0.25, seed=1, fold=fold)[1] for fold in range(4)]
    assert sorted(pair.name for fold in folds for pair in fold) == sorted(pair.name for pair in every)
    assert all(sum(pair.name.startswith("0") for pair in fold) in (0, 2) for fold in folds)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("stepz = 1", "stepz"), ("steps = 'many'", "must be int"), ("steps = 0", "between"), ("steps =", "cannot read")],
)
def test_a_wrong_settings_file_names_its_fault(text, cause, tmp_path):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(unmurk.UnmurkError, match=cause):
        NaturalSettings.gather(config=tmp_path / "settings.toml")
