import numpy as np
import pytest
import torch

import unmurk
from unmurk import metrics
from unmurk.image import from_float
from unmurk.methods.ccl_net import network_inputs
from unmurk.nets.ccl_net import CCLNet, lab_to_rgb
from unmurk.pipeline.light import read_rgb8
from unmurk.training.ccl_net.official import official_network
from unmurk.training.export import count_multiply_adds, count_parameters, load_weights


def lab_of(rgb):
    return torch.tensor(network_inputs(rgb, None)["lab"])


def picture_of(rgb):
    return from_float((rgb[0].permute(1, 2, 0).detach().numpy() + 1) / 2, np.uint8)


def test_sizes_are_the_papers():
    network = CCLNet()
    assert (count_parameters(network.colour), count_parameters(network.haze)) == (451_507, 101_315)
    assert count_multiply_adds(network, torch.empty(1, 3, 460, 620)) == pytest.approx(470.6e9, rel=0.005)


def test_the_fast_method_counts_its_own_arithmetic():
    work = count_multiply_adds(CCLNet(), torch.empty(1, 3, 460, 620), torch.empty(1, 2, 83, 112))
    assert unmurk.load("ccl-net-fast").card.multiply_adds == work


def test_scaled_lab(pattern):
    assert lab_of(pattern).mean((0, 2, 3)).tolist() == pytest.approx([-0.0216, -0.2861, -0.0467], abs=1e-4)
    assert metrics.psnr(picture_of(lab_to_rgb(lab_of(pattern))), pattern) > 35


def test_lab_decoding_has_finite_gradients_at_black():
    lab = torch.full((1, 3, 2, 2), -1.0, requires_grad=True)
    lab_to_rgb(lab).sum().backward()
    assert lab.grad.isfinite().all()


@pytest.mark.parametrize("size", [(1, 1), (6, 9), (31, 42), (32, 48)])
def test_graph_matches_pytorch(size, scene):
    network, image = CCLNet(), scene(*size)
    load_weights(network, "ccl-net")
    assert np.abs(picture_of(network(lab_of(image))).astype(int) - unmurk.enhance(image, "ccl-net")).max() <= 1


def test_official_weights_give_the_authors_values(data, pattern):
    network, lab = official_network(sorted((data / "ccl-net-official").glob("*.pth"))), lab_of(pattern)
    assert network.correct_colour(lab).mean((0, 2, 3)).tolist() == pytest.approx([-0.1676, -0.0959, 0.0058], abs=2e-4)
    assert network(lab)[0, :, 10, 20].tolist() == pytest.approx([-0.8739, -0.5687, 0.1095], abs=2e-4)


def test_imported_weights_match_the_authors_output(data, tmp_path):
    from unmurk.cli import main

    folder, model = data / "ccl-net-official", tmp_path / "ccl.onnx"
    assert main(["import-weights", *map(str, folder.glob("*.pth")), "-o", str(model)]) == 0
    result = unmurk.enhance(read_rgb8(folder / "input" / "8010.png"), model)
    assert metrics.psnr(result, read_rgb8(folder / "output" / "8010.png")) > 40


def test_wrong_checkpoints_are_refused_without_running_them(tmp_path):
    class Runs:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"weights": Runs()}, tmp_path / "code.pth")
    torch.save({"other": torch.zeros(1)}, tmp_path / "other.pth")
    with pytest.raises(unmurk.UnmurkError, match="plain tensors"):
        official_network([tmp_path / "code.pth"])
    assert not (tmp_path / "ran").exists()
    with pytest.raises(unmurk.UnmurkError, match="do not hold CC-Net"):
        official_network([tmp_path / "other.pth"])
