"""Inception-v3 (Szegedy et al. 2016), for the Inception Score. Layers bear the names of the published weights."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmurk.nets.hub import fetch_weights

WEIGHTS = "timm/inception_v3.tv_in1k"
SIDE = 299

Kernel = int | tuple[int, int]
Step = tuple[int, Kernel]
"""A convolution's output channels and kernel."""
_WIDE, _TALL = (1, 7), (7, 1)


def _unit(inputs: int, outputs: int, kernel: Kernel, stride: int = 1, *, padded: bool = True) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, "same" if padded and stride == 1 else 0, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, bn=nn.BatchNorm2d(outputs, eps=0.001), relu=nn.ReLU(inplace=True)))


class _Mixed(nn.Module):
    """Chains of convolutions side by side, then a pooled branch. With no `pooled` channels, it halves the size."""

    def __init__(self, inputs: int, pooled: int | None, **branches: list[Step]) -> None:
        super().__init__()
        self.chains: list[list[list[str]]] = []
        for branch, steps in branches.items():
            chain, width = [], inputs
            for position, (outputs, kernel) in enumerate(steps, 1):
                name = f"branch{branch.removeprefix('k')}" + (f"_{position}" if len(steps) > 1 else "")
                stride = 2 if pooled is None and position == len(steps) else 1
                # In the last two blocks a chain ends in a 1 x 3 and a 3 x 1 convolution side by side.
                units = {f"{name}a": (1, 3), f"{name}b": (3, 1)} if kernel == (1, 3) else {name: kernel}
                for label, shape in units.items():
                    self.add_module(label, _unit(width, outputs, shape, stride))
                chain.append(list(units))
                width = outputs
            self.chains.append(chain)
        self.branch_pool = None if pooled is None else _unit(inputs, pooled, 1)

    def forward(self, features: Tensor) -> Tensor:
        results = []
        for chain in self.chains:
            result = features
            for names in chain:
                result = torch.cat([self.get_submodule(name)(result) for name in names], dim=1)
            results.append(result)
        if self.branch_pool is None:
            return torch.cat([*results, functional.max_pool2d(features, 3, 2)], dim=1)
        return torch.cat([*results, self.branch_pool(functional.avg_pool2d(features, 3, 1, 1))], dim=1)


def _at_35(inputs: int, pooled: int) -> _Mixed:
    return _Mixed(inputs, pooled, k1x1=[(64, 1)], k5x5=[(48, 1), (64, 5)], k3x3dbl=[(64, 1), (96, 3), (96, 3)])


def _at_17(width: int) -> _Mixed:
    single: list[Step] = [(width, 1), (width, _WIDE), (192, _TALL)]
    double: list[Step] = [(width, 1), (width, _TALL), (width, _WIDE), (width, _TALL), (192, _WIDE)]
    return _Mixed(768, 192, k1x1=[(192, 1)], k7x7=single, k7x7dbl=double)


def _at_8(inputs: int) -> _Mixed:
    fork = (384, (1, 3))
    return _Mixed(inputs, 192, k1x1=[(320, 1)], k3x3=[(384, 1), fork], k3x3dbl=[(448, 1), (384, 3), fork])


def inception_v3() -> nn.Sequential:
    """N x 3 x 299 x 299 in -1..1 to N x 1000 logits, untrained."""
    factored: list[Step] = [(192, 1), (192, _WIDE), (192, _TALL), (192, 3)]
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        Conv2d_1a_3x3=_unit(3, 32, 3, stride=2),
        Conv2d_2a_3x3=_unit(32, 32, 3, padded=False),
        Conv2d_2b_3x3=_unit(32, 64, 3),
        first_pool=nn.MaxPool2d(3, 2),
        Conv2d_3b_1x1=_unit(64, 80, 1),
        Conv2d_4a_3x3=_unit(80, 192, 3, padded=False),
        second_pool=nn.MaxPool2d(3, 2),
        Mixed_5b=_at_35(192, 32),
        Mixed_5c=_at_35(256, 64),
        Mixed_5d=_at_35(288, 64),
        Mixed_6a=_Mixed(288, None, k3x3=[(384, 3)], k3x3dbl=[(64, 1), (96, 3), (96, 3)]),
        Mixed_6b=_at_17(128),
        Mixed_6c=_at_17(160),
        Mixed_6d=_at_17(160),
        Mixed_6e=_at_17(192),
        Mixed_7a=_Mixed(768, None, k3x3=[(192, 1), (320, 3)], k7x7x3=factored),
        Mixed_7b=_at_8(1280),
        Mixed_7c=_at_8(2048),
        last_pool=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        fc=nn.Linear(2048, 1000),
    )
    return nn.Sequential(layers)


def pretrained_inception() -> nn.Sequential:
    """With its ImageNet weights (95 MB), which the Hugging Face client downloads once."""
    network = inception_v3()
    network.load_state_dict(fetch_weights(WEIGHTS, "the Inception Score"))
    return network.eval().requires_grad_(False)
