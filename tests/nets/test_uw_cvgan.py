import pytest
import torch

from unmurk.nets.uw_cvgan import SHAPES, Capsules, Codebook, Generator, patch_discriminator
from unmurk.nets.uw_cvgan.bottlenecks import route, squash
from unmurk.training.export import count_parameters


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_paper_preset_has_the_papers_shapes_and_counts():
    with torch.device("meta"):
        network, picture = Generator(SHAPES["paper"]), torch.empty(1, 3, 256, 256)
        discriminator = patch_discriminator()
    z = network.latent(picture, None)
    u, v = network.bottleneck.vectors(z)
    lengths = network.bottleneck(z)
    shapes = [tuple(each.shape[1:]) for each in (z, u, v, lengths, network.bottleneck.expand(lengths))]
    assert shapes == [(256, 16, 16), (32, 16, 9, 9), (32, 64, 9, 9), (32, 9, 9), (256, 16, 16)]
    assert network.decode(lengths).shape == picture.shape
    assert discriminator(picture).shape == (1, 1, 30, 30)
    counts = [count_parameters(each) for each in (network.encoder, network.decoder, network, discriminator)]
    assert counts == [29_298_176, 42_449_795, 75_746_947, 2_765_633]


def test_squash_keeps_direction_and_bounds_length():
    torch.testing.assert_close(squash(torch.tensor([3.0, 4.0])), torch.tensor([0.6, 0.8]) * 25 / 26)
    assert not squash(torch.zeros(2)).any()


def test_routing_favours_predictions_that_agree():
    couplings = route(torch.tensor([[[2.0, 0.0], [2.0, 0.1], [0.0, 2.0], [-2.0, 0.0]]]))[0, :, 0]
    assert couplings.sum() == pytest.approx(1)
    assert couplings[0] > couplings[2] > couplings[3]


@pytest.mark.parametrize("size", SHAPES)
def test_lengths_do_not_depend_on_the_rest_of_the_batch(size):
    shape = SHAPES[size]
    side = 18 if shape.lean else 16
    capsules, z = Capsules(shape), torch.randn(2, shape.latent, side, side)
    torch.testing.assert_close(capsules(z)[:1], capsules(z[:1]), atol=1e-4, rtol=1e-4)


def test_the_codebook_picks_the_nearest_entry_and_passes_gradients_straight_through():
    codebook = Codebook(SHAPES["small"])
    torch.nn.init.normal_(codebook.entries)
    z = (codebook.entries[[7, 900]].detach() + 0.01)[..., None, None].requires_grad_()
    chosen = codebook(z)
    torch.testing.assert_close(chosen[..., 0, 0], codebook.entries[[7, 900]])
    assert torch.autograd.grad(chosen.sum(), z)[0].eq(1).all()
    assert codebook.loss(z).item() == pytest.approx(1.25e-4, rel=1e-3)
