import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from PIL import Image

import unmurk
from unmurk.cli import main
from unmurk.media.pairs import find_pairs
from unmurk.nets.uw_cvgan import SHAPES, Generator
from unmurk.nets.vgg import VggFeatures
from unmurk.training.checkpoint import read_tensors
from unmurk.training.export import load_weights
from unmurk.training.steps import take_steps
from unmurk.training.uw_cvgan import losses
from unmurk.training.uw_cvgan.recipe import UwCvganRecipe
from unmurk.training.uw_cvgan.samples import Tiles
from unmurk.training.uw_cvgan.settings import UwCvganSettings


@pytest.fixture
def unequal(tmp_path, scene, monkeypatch):
    """Pairs whose reference is the raw picture at twice the size. Nothing is downloaded."""
    monkeypatch.setattr(VggFeatures, "pretrained", lambda self: self)
    for side, scale in (("raw", 1), ("reference", 2)):
        (tmp_path / "data" / side).mkdir(parents=True)
        for seed in range(3):
            Image.fromarray(scene(120 * scale, 160 * scale, seed)).save(tmp_path / "data" / side / f"{seed}.png")
    return tmp_path / "data"


def recipe_for(folder, **changes):
    torch.manual_seed(0)
    settings = UwCvganSettings.gather("small", **{"batch": 1, "perceptual_weight": 0} | changes)
    return UwCvganRecipe(settings, find_pairs(folder).pairs, Accelerator(cpu=True))


def test_gradient_difference_and_hinge_by_hand():
    assert losses.gradient_difference(torch.tensor([[[[0.0, 1.0], [3.0, 3.0]]]])) == (1 + 0 + 3 + 2) / 4
    assert losses.hinge(torch.tensor([2.0, 0.0]), torch.tensor([-3.0, 1.0])) == (0.5 + 1) / 2


def test_perceptual_and_structural_distances_grow_with_damage():
    torch.manual_seed(0)
    features, picture, noise = VggFeatures("vgg16", last=True), *torch.rand(2, 1, 3, 32, 32) - 0.5
    for distance in (lambda a, b: losses.perceptual(features, a, b), losses.dissimilarity):
        same, near, far = (distance(picture + amount * noise, picture) for amount in (0, 0.1, 1))
        assert abs(same) < 1e-6 < near < far


@pytest.mark.parametrize("zoom", [1, 2.5])
def test_pairs_of_unequal_size_stay_aligned(unequal, zoom):
    tiles = Tiles([(pair.raw, pair.reference) for pair in find_pairs(unequal).pairs], zoom)
    for seed in range(12):
        sample = tiles(np.random.default_rng(seed))
        assert np.abs(sample["tile"] - sample["target"]).mean() < 0.004


def test_the_small_network_starts_as_a_good_linear_code(unequal, scene):
    unseen = scene(256, 256, seed=9)
    with torch.no_grad():
        assert unmurk.metrics.psnr(recipe_for(unequal).restore(unseen), unseen) > 33


@pytest.mark.parametrize(
    ("ablation", "own"), [("none", {"gdl", "bits"}), ("no-gdl", {"bits"}), ("codebook", {"gdl", "codebook"})]
)
def test_each_ablation_trains_every_weight_on_its_own_terms(unequal, ablation, own):
    recipe = recipe_for(unequal, ablation=ablation, reconstruction_steps=3, adversarial_start=2)
    before = {name: weight.clone() for name, weight in recipe.network.named_parameters()}
    first, _, last = take_steps(recipe, next(recipe.stages()), 0)
    assert first.keys() == {"l1", "structure"} | own
    assert last.keys() - first.keys() == {"adversarial", "discriminator"}
    assert [name for name, weight in recipe.network.named_parameters() if weight.equal(before[name])] == []


def test_both_phases_give_a_model_file_that_runs_as_the_network_does(unequal, tmp_path, scene):
    flags = "--preset small --batch 1 --reconstruction-steps 2 --enhancement-steps 2 --adversarial-start 3"
    folders = ["--data", str(unequal), "--pictures", str(unequal / "raw"), "--out", str(tmp_path / "run")]
    assert main(["train", "uw-cvgan", *flags.split(), *folders, "--start-from", "uw-cvgan"]) == 0
    first, second = map(json.loads, (tmp_path / "run" / "log.jsonl").read_text().splitlines())
    assert (first["stage"], second["stage"]) == ("reconstruction", "enhancement")
    assert "perceptual" in first["losses"]
    assert second["losses"].keys() - first["losses"].keys() == {"adversarial", "discriminator"}

    model, image = tmp_path / "run" / "model.onnx", scene(256, 256)
    recipe = recipe_for(unequal)
    recipe.network = Generator(SHAPES["small"])
    load_weights(recipe.network, str(model))
    with torch.no_grad():
        assert unmurk.metrics.psnr(unmurk.enhance(image, model), recipe.restore(image)) > 48
    assert unmurk.codec.decode(unmurk.codec.encode(image, method=model), method=model).shape == image.shape


def test_the_bundled_weights_came_from_the_small_preset():
    recorded = unmurk.load("uw-cvgan").card.recipe
    preset = UwCvganSettings.gather("small").defining()
    assert {name for name, value in preset.items() if recorded.get(name) != value} == {"pictures", "terms"}


TWO_PROCESSES = """
import sys, torch
from accelerate import Accelerator
from unmurk.media.pairs import find_pairs
from unmurk.training.steps import take_steps
from unmurk.training.uw_cvgan import losses
from unmurk.training.uw_cvgan.recipe import UwCvganRecipe, UwCvganSettings

accelerator = Accelerator(cpu=True)
rank = accelerator.process_index
last = torch.ones(2, requires_grad=True)
reconstruction, adversarial = torch.tensor([[[6.0, 0], [1, 3]], [[0, 8], [3, -3]]])[rank] @ last
weight = losses.adaptive_weight(reconstruction, adversarial, last, accelerator)

torch.manual_seed(0)
settings = UwCvganSettings.gather("small", batch=1, perceptual_weight=0, reconstruction_steps=2, adversarial_start=0)
recipe = UwCvganRecipe(settings, find_pairs(sys.argv[1]).pairs, accelerator)
logged = list(take_steps(recipe, next(recipe.stages()), 0))
trained = [each.detach() for module in (recipe.network, recipe.companions) for each in module.parameters()]
torch.save({"weight": weight, "logged": logged[-1], "trained": trained}, f"{sys.argv[2]}/{rank}.pt")
accelerator.end_training()
"""


def test_two_processes_share_one_adaptive_weight_and_stay_in_step(unequal, tmp_path):
    (tmp_path / "two.py").write_text(TWO_PROCESSES)
    launch = "-m torch.distributed.run --nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
    command = [sys.executable, *launch.split(), "--local-addr=127.0.0.1", tmp_path / "two.py", unequal, tmp_path]
    subprocess.run(command, check=True, timeout=300)
    first, second = (read_tensors(tmp_path / f"{rank}.pt") for rank in (0, 1))
    # The mean gradients are (3, 4) and (2, 0).
    assert first["weight"].item() == second["weight"].item() == pytest.approx(5 / 2)
    assert first["logged"]["adversarial"] != second["logged"]["adversarial"]
    torch.testing.assert_close(first["trained"], second["trained"], rtol=0, atol=0)


def test_samples_can_be_sent_to_spawned_workers(unequal):
    tiles = Tiles([(pair.raw, pair.reference) for pair in find_pairs(unequal).pairs], zoom=2)
    here, there = (each(np.random.default_rng(0)) for each in (tiles, pickle.loads(pickle.dumps(tiles))))
    assert all(np.array_equal(here[name], there[name]) for name in here)
