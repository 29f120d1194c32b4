"""Muon for the convolutions and Adam for the rest, as one optimiser."""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9


def orthogonalised(matrix: Tensor) -> Tensor:
    """Bring every singular value of a wide matrix near 1, by the Newton-Schulz steps of Jordan et al. (2024)."""
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class MuonAdam(torch.optim.Adam):
    """PyTorch's own Muon takes no convolutions, and computes in bf16, which most CPUs only emulate."""

    def __init__(self, network: nn.Module, rate: float) -> None:
        kernels = [each for each in network.parameters() if each.ndim == 4]
        others = [each for each in network.parameters() if each.ndim < 3]
        # A capsule's matrix sees one position of each picture, so its gradient is mostly noise.
        capsules: dict[str, Any] = {"params": [p for p in network.parameters() if p.ndim == 3], "lr": rate / 10}
        super().__init__([{"params": kernels}, {"params": others}, capsules], rate, betas=(0.9, 0.99), fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for kernel in group["params"]:
            state = self.state[kernel]
            if not state:  # Adam expects a step count in whatever state it loads.
                state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(kernel))
            direction = kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
            # This factor gives the update the size that Adam's would have.
            kernel.sub_(
                orthogonalised(direction).view(kernel.shape), alpha=group["lr"] * 0.2 * direction.size(1) ** 0.5
            )
            kernel.grad = None  # Adam passes over it.
        super().step()
