import numpy as np
import pytest
import torch

import unmurk
from unmurk.correction.value import MAPS, NEUTRAL
from unmurk.image import to_float
from unmurk.methods.predicted import network_inputs
from unmurk.nets.natural import NaturalNet
from unmurk.nets.renderer import render
from unmurk.render.shrink import shrink, surround, thumbnail
from unmurk.training.export import load_weights


@pytest.mark.parametrize("method", ["natural", "tiny"])
def test_the_network_and_its_exported_graph_predict_the_same(method, scene):
    network = NaturalNet(recognises=method == "natural").eval()
    load_weights(network, method)
    inputs = network_inputs(shrink(scene(), network.input_size, network.input_size))
    with torch.no_grad():
        predicted = network(**{name: torch.tensor(values[None]) for name, values in inputs.items()})
    exported = unmurk.load(method).analyse(scene())
    for name, values in predicted.items():
        assert values[0].numpy() == pytest.approx(getattr(exported, name), abs=1e-3)


@pytest.mark.parametrize("size", [(1, 1), (5, 300), (128, 128), (231, 517)])
@pytest.mark.parametrize("roll_off", [0, 0.2])
def test_the_differentiable_renderer_computes_what_the_kernel_does(size, roll_off, scene):
    rng = np.random.default_rng(size)
    shapes = {name: (5, 7, NEUTRAL[name].shape[2]) for name in MAPS}
    shapes |= {name: NEUTRAL[name].shape for name in ("matrix", "bias", "curve", "water_matrix", "water_bias")}
    parts = {name: NEUTRAL[name] + rng.normal(0, 0.1, shape) for name, shape in shapes.items()}
    parts["water_test"] *= 5
    correction = unmurk.Correction(**parts, strength=0.9, roll_off=roll_off, keep_white=0.8)
    picture = to_float(scene(*size))
    picture[: size[0] // 3] = 1 - 0.2 * picture[: size[0] // 3]
    batch = {name: torch.tensor(getattr(correction, name))[None] for name in NEUTRAL}
    planes, around = torch.tensor(picture).permute(2, 0, 1)[None], torch.tensor(surround(thumbnail(picture)))
    rendered = render(batch, planes, around[None, None])[0].permute(1, 2, 0).numpy()
    assert np.abs(rendered - correction.apply(picture)).max() < 2e-4
