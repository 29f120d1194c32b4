import json

import numpy as np
import pytest
import torch
from PIL import Image

from unmurk import UnmurkError
from unmurk.media.pairs import find_pairs
from unmurk.training import loop
from unmurk.training.checkpoint import read_tensors
from unmurk.training.export import read_weights
from unmurk.training.natural import aims
from unmurk.training.natural.samples import KINDS, Samples
from unmurk.training.natural.settings import NaturalSettings


@pytest.fixture
def folders(tmp_path, scene):
    """The left half of the murky picture is black, and its mask calls that half water."""
    murky, mask = scene(), np.zeros((60, 80), np.uint8)
    murky[:, :80], mask[:, :40] = 0, 255
    for name, picture in {"clear": 255 - scene(), "murky": murky, "well_lit": scene(9, 5), "masks": mask}.items():
        (tmp_path / name).mkdir()
        Image.fromarray(picture).save(tmp_path / name / "one.png")
    return {name: str(tmp_path / name) for name in ("clear", "murky", "well_lit", "masks")}


def test_every_kind_of_example_is_drawn_and_masks_follow_crops_and_mirrors(pairs, folders):
    samples = Samples(
        find_pairs(pairs).pairs, NaturalSettings.gather("uieb", jitter=0.0, unchanged=0.1, **folders), 128
    )
    rng = np.random.default_rng(0)
    drawn = [samples(rng) for _ in range(80)]
    assert all(any(sample[kind] for sample in drawn) for kind in KINDS)
    for sample in drawn:
        assert all(values.dtype == np.float32 and np.isfinite(values).all() for values in sample.values())
        if sample["unpaired"]:
            assert np.mean((sample["water"][0] > 0.5) == (sample["raw"][1] < 0.15)) > 0.95


def test_simulation_alone_reads_no_pair(folders):
    samples = Samples([], NaturalSettings(simulated=0.9, unchanged=0.1, clear=folders["clear"]), 128)
    rng = np.random.default_rng(0)
    assert not any(samples(rng)["paired"] for _ in range(20))
    assert {int(samples.for_gate(rng)["land"]) for _ in range(20)} == {0, 1}


def test_a_new_network_takes_the_bundled_backbone_and_never_changes_it(pairs, folders, tmp_path, quick):
    loop.train(
        NaturalSettings.gather("uieb", steps=2, gate_steps=2, batch=4, validation=0.2, **folders), pairs, tmp_path
    )
    kept, bundled = read_tensors(tmp_path / loop.CHECKPOINT)["kept"], read_weights("natural")
    for name in ("recogniser.backbone.last.weight", "recogniser.scale"):
        assert torch.equal(kept[name], bundled[name])
    assert kept["recogniser.gate.2.weight"].any() and kept["water_maps.weight"].any()
    assert [json.loads(line)["stage"] for line in (tmp_path / "log.jsonl").read_text().splitlines()] == [
        "natural",
        "gate",
    ]


def test_without_land_photos_fine_tuning_leaves_the_gate_alone(pairs, tmp_path, quick):
    loop.train(NaturalSettings(start_from="natural", steps=2, batch=2, validation=0.2), pairs, tmp_path)
    kept, bundled = read_tensors(tmp_path / loop.CHECKPOINT)["kept"], read_weights("natural")
    assert torch.equal(kept["recogniser.gate.0.weight"], bundled["recogniser.gate.0.weight"])
    assert not torch.equal(kept["global_head.weight"], bundled["global_head.weight"])
    with pytest.raises(UnmurkError, match="land photos"):
        NaturalSettings(gate_steps=1)


def test_clearing_water_keeps_its_brightness_and_leaves_clear_water_alone():
    hue = torch.tensor([0.3, 1.17, 1.95])[None, :, None, None]
    grey, blue = torch.full((1, 3, 1, 1), 0.4), torch.tensor([0.02, 0.3, 0.7])[None, :, None, None]
    cleared = aims.cleared(grey, hue)
    assert cleared[0, 0] < cleared[0, 1] < cleared[0, 2]
    assert aims.luma(cleared).item() == pytest.approx(0.4)
    torch.testing.assert_close(aims.cleared(blue, hue), blue)
