"""A warm-up for CC-Net at a thousandth of the paper's cost a picture.

Chroma changes slowly across a picture, and on even chroma a 3 x 3 convolution acts as its taps' sum. So the centre taps
alone can learn the mapping, from a scatter of single pixels. Small crops cannot: nearly all their pixels see the
zero padding, and a network that has learnt from them acts differently at full size.
"""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.nn import functional

from unmurk.nets.ccl_net import CCNet
from unmurk.training.recipe import Batch, Losses, Sample, Stage


def pointwise_stage(
    network: CCNet, scatter: Callable[[np.random.Generator], Sample], steps: int, rate: Callable[[float], float]
) -> Stage:
    """Train the centre taps of `network` on the colour loss. `scatter` gives pixels from all over one picture."""
    with torch.device("meta"):
        twin = CCNet(kernel=1)
    kernels = {name: value for name, value in network.named_parameters() if value.shape[2:] == (3, 3)}

    @torch.no_grad()
    def gather_taps() -> None:
        for kernel in kernels.values():
            kernel.copy_(functional.pad(kernel.sum((2, 3), keepdim=True), (1, 1, 1, 1)))

    def losses(batch: Batch, step: int) -> Iterator[Losses]:
        centres = {name: kernel[..., 1:2, 1:2].contiguous() for name, kernel in kernels.items()}
        raw = batch["raw"][:, 1:].contiguous(memory_format=torch.channels_last)
        shift = torch.func.functional_call(twin, dict(network.named_parameters()) | centres, raw)
        yield {"colour": functional.mse_loss((raw + shift).tanh(), batch["reference"][:, 1:])}

    adam = torch.optim.Adam(network.parameters(), 3e-3, betas=(0.9, 0.99), fused=True)
    return Stage("colour-warm-up", steps, scatter, losses, [adam], rate, clip=1.0, batch=16, prepare=gather_taps)
