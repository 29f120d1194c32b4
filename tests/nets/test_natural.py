import numpy as np
import pytest
import torch

import unmurk
from unmurk.correction.shrink import surround, thumbnail
from unmurk.image import to_float
from unmurk.methods.predicted import network_inputs
from unmurk.nets.natural import NaturalNet
from unmurk.training.export import load_weights


@pytest.mark.parametrize("size", [(1, 1), (5, 300), (128, 128), (231, 517)])
def test_training_and_inference_compute_the_same_function(size, scene):
    """PyTorch's network and renderer, against the exported graph and the compiled kernel."""
    network = NaturalNet().eval()
    load_weights(network, "natural")
    picture = to_float(scene(*size))
    small = thumbnail(picture)
    with torch.no_grad():
        corrections = network(**{name: torch.tensor(values[None]) for name, values in network_inputs(small).items()})
        planes, around = torch.tensor(picture).permute(2, 0, 1)[None], torch.tensor(surround(small))[None, None]
        trained = corrections.render_whole(planes, around)[0].permute(1, 2, 0).numpy()
    assert np.abs(trained - unmurk.enhance(picture)).max() < 2e-4
