"""Files that version 1's `train natural` wrote, with `--width 1`: a finished model, and a run stopped half-way."""

import shutil
from pathlib import Path

import pytest
import torch

import unmurk
from unmurk.training import loop
from unmurk.training.checkpoint import read_tensors
from unmurk.training.natural.settings import NaturalSettings

STORED = Path(__file__).with_name("stored")
MODEL = STORED / "version-1.onnx"
BEGUN = {"width": 1, "batch": 2, "check_every": 2, "validation": 0.2}


def test_a_model_file_runs_and_fine_tuning_starts_from_the_same_look(pairs, tmp_path, scene):
    before = unmurk.load(MODEL).analyse(scene())
    settings = NaturalSettings(start_from=str(MODEL), steps=1, rate=1e-9, **BEGUN)
    after = unmurk.load(loop.train(settings, pairs, tmp_path / "run"))
    assert after.card.name == "tiny"
    for name in ("matrix", "bias", "curve", "gain", "offset", "detail"):
        assert getattr(after.analyse(scene()), name) == pytest.approx(getattr(before, name), abs=0.02)


def test_a_checkpoint_resumes_with_its_weights_moments_and_settings(pairs, tmp_path, quick):
    before = read_tensors(shutil.copy(STORED / "version-1.pt", tmp_path / loop.CHECKPOINT))
    for _ in range(2):
        loop.train(NaturalSettings.gather("uieb", steps=4, **BEGUN), pairs, tmp_path, resume=True)
    after = read_tensors(tmp_path / loop.CHECKPOINT)
    assert (before["step"], after["step"], after["optimisers"][0]["state"][0]["step"]) == (2, 4, 4)
    assert after["optimisers"][0]["param_groups"][0]["base_lr"] == before["run"]["rate"]
    name = "network.stem.0.0.weight"
    torch.testing.assert_close(after["modules"][name], before["modules"][name], rtol=0, atol=0.01)


def test_resuming_a_finished_run_leaves_its_model_alone(pairs, tmp_path):
    torch.save(read_tensors(STORED / "version-1.pt") | {"step": 4}, tmp_path / loop.CHECKPOINT)
    shutil.copy(MODEL, tmp_path / "model.onnx")
    model = loop.train(NaturalSettings.gather("uieb", steps=4, **BEGUN), pairs, tmp_path, resume=True)
    assert model.read_bytes() == MODEL.read_bytes()
