import torch
from torch.nn import functional

from unmurk.nets.ccl_net import CCLNet
from unmurk.training.ccl_net.pointwise import pointwise_stage


def test_the_warm_up_measures_the_whole_networks_own_loss():
    torch.manual_seed(0)
    network = CCLNet().colour
    stage = pointwise_stage(network, None, 1, None)
    stage.prepare()
    raw, reference = torch.rand(2, 2, 3, 7, 7) - 0.5
    whole = functional.mse_loss((raw[:, 1:] + network(raw[:, 1:])).tanh(), reference[:, 1:])
    (losses,) = stage.losses({"raw": raw, "reference": reference}, 0)
    torch.testing.assert_close(losses["colour"], whole)
    losses["colour"].backward()
    gradient = network.widen[0].weight.grad
    assert gradient[..., 1, 1].any() and not gradient[..., 0, :].any()
