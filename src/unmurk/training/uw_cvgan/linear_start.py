"""Starting the lean generator as the best linear code for blocks of real pictures."""

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.nets.uw_cvgan import Codebook, Generator
from unmurk.nets.uw_cvgan.blocks import Gather, Scatter, zeroed

_LEAST_VARIANCE = 0.01


@torch.no_grad()
def start_linear(network: Generator, pictures: Tensor) -> None:
    """Give each resampling layer the principal components of its input, and its mirror in the decoder their inverse.

    The residual blocks start as the identity, so training begins where a linear code ends.
    """
    gathers = [layer for layer in network.modules() if isinstance(layer, Gather)]
    gathers = [layer for layer in gathers if network.colour is None or layer not in network.colour.features]
    scatters = [layer for layer in network.modules() if isinstance(layer, Scatter)]
    x, unit = network.reduce(pictures), torch.ones(3)
    for gather, scatter in zip(gathers, reversed(scatters), strict=True):
        x, unit = _fit_pair(gather, scatter, x, unit)
    z, bottleneck = network.encoder(network.reduce(pictures)), network.bottleneck
    if isinstance(bottleneck, Codebook):
        vectors = z.movedim(1, -1).flatten(0, 2)
        bottleneck.entries.copy_(vectors[torch.randperm(len(vectors))[: len(bottleneck.entries)]])
    else:
        lengths = bottleneck(z)
        slope = (lengths * x).sum((0, 2, 3)) / (x.square().sum((0, 2, 3)) + 1e-12)
        bottleneck.gain /= torch.where(x.std((0, 2, 3)) > 1e-3, slope, 1)[:, None, None]
        bottleneck.unit.copy_(unit[:, None, None])


def _fit_pair(gather: Gather, scatter: Scatter, x: Tensor, unit: Tensor) -> tuple[Tensor, Tensor]:
    """`x` is in orthonormal coordinates; the network holds `x / unit`. Returns both for the next level."""
    stride, kept = gather.stride[0], scatter.in_channels
    blocks = functional.pixel_unshuffle(x, stride).movedim(1, -1).flatten(0, 2)
    variances, directions = torch.linalg.eigh(blocks.T @ blocks / len(blocks))
    basis = directions.T.flip(0)[:kept].reshape(kept, -1, stride, stride)
    # Half-way to whitening: the mean colour does not drown the detail, nor is noise blown up.
    next_unit = (variances.flip(0)[:kept] + _LEAST_VARIANCE) ** 0.25
    scale = unit[:, None, None] / next_unit[:, None, None, None]
    margins = [stride // 2] * 4
    zeroed(gather), zeroed(scatter)
    gather.weight[:kept] = functional.pad(basis * scale, margins)
    scatter.weight.copy_(functional.pad(basis / scale, margins))
    return functional.conv2d(x, basis, stride=stride), next_unit
