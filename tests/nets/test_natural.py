import numpy as np
import pytest
import torch

import unmurk
from unmurk.card import Card
from unmurk.image import to_float
from unmurk.methods.predicted import OUTPUTS, network_inputs
from unmurk.nets.natural import NaturalNet
from unmurk.render.shrink import surround, thumbnail
from unmurk.training.export import load_weights, to_graph, write_model


@pytest.mark.parametrize("size", [(1, 1), (5, 300), (128, 128), (231, 517)])
def test_training_and_inference_compute_the_same_function(size, scene):
    """PyTorch's network and renderer, against the exported graph and the compiled kernel."""
    network = NaturalNet(lean=unmurk.load("natural").card.recipe["lean"]).eval()
    load_weights(network, "natural")
    picture = to_float(scene(*size))
    small = thumbnail(picture)
    with torch.no_grad():
        corrections = network(**{name: torch.tensor(values[None]) for name, values in network_inputs(small).items()})
        planes, around = torch.tensor(picture).permute(2, 0, 1)[None], torch.tensor(surround(small))[None, None]
        trained = corrections.render_whole(planes, around)[0].permute(1, 2, 0).numpy()
    assert np.abs(trained - unmurk.enhance(picture)).max() < 2e-4


def test_a_model_file_without_the_levels_input_still_runs(tmp_path, scene):
    """Files from 0.1.0 take two inputs."""

    class TwoInputs(NaturalNet):
        def forward(self, thumbnail, quantiles):
            return super().forward(thumbnail, quantiles, torch.zeros(1, 3, 4))

    network = TwoInputs()
    load_weights(network, "natural")
    inputs = {name: torch.tensor(values[None]) for name, values in network_inputs(thumbnail(scene())).items()}
    del inputs["levels"]
    write_model(to_graph(network, inputs, OUTPUTS), Card("old", "", "correction"), tmp_path / "old.onnx")
    expected = network(**inputs).matrix[0].detach().numpy()
    assert unmurk.load(tmp_path / "old.onnx").analyse(scene()).matrix == pytest.approx(expected, abs=1e-4)


def test_levels_take_no_part_under_a_lamp():
    def enough(picture):
        inputs = {name: torch.tensor(values[None]) for name, values in network_inputs(thumbnail(picture)).items()}
        return NaturalNet(lean=0.8).predict(**inputs)[2].item()

    even = np.random.default_rng(0).random((15, 20, 3), np.float32).repeat(8, 0).repeat(8, 1)
    y, x = np.mgrid[-1:1:120j, -1:1:160j].astype(np.float32)
    assert enough(even) > 0.5
    assert enough(even * np.exp(-1.5 * (x * x + y * y))[..., None]) == 0
