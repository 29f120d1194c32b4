"""VQ-GAN's blocks. Their lean forms have no normalisation, and start as the identity."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def norm(channels: int, lean: bool) -> nn.Module:
    return nn.Identity() if lean else nn.GroupNorm(32, channels, eps=1e-6)


def zeroed(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, lean: bool) -> None:
        super().__init__()
        first, last = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
        self.branch = nn.Sequential(
            norm(inputs, lean), nn.SiLU(), first, norm(outputs, lean), nn.SiLU(), zeroed(last) if lean else last
        )
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.shortcut(x) + self.branch(x)


class Attention(nn.Module):
    """One head over all positions."""

    def __init__(self, channels: int, lean: bool) -> None:
        super().__init__()
        self.norm = norm(channels, lean)
        self.qkv = nn.Linear(channels, 3 * channels)
        self.out = zeroed(nn.Linear(channels, channels)) if lean else nn.Linear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm(x).flatten(2).mT[:, None]).chunk(3, -1)
        return x + self.out(functional.scaled_dot_product_attention(q, k, v)[:, 0]).mT.reshape(x.shape)


def middle(channels: int, lean: bool) -> list[nn.Module]:
    return [Residual(channels, channels, lean), Attention(channels, lean), Residual(channels, channels, lean)]


def down(channels: int) -> nn.Module:
    return nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(channels, channels, 3, stride=2))


def up(channels: int) -> nn.Module:
    return nn.Sequential(nn.Upsample(scale_factor=2.0), nn.Conv2d(channels, channels, 3, padding=1))


class Gather(nn.Conv2d):
    """The lean way down: each output reads its own block of inputs, and half of each neighbour."""

    def __init__(self, inputs: int, outputs: int, stride: int = 2) -> None:
        super().__init__(inputs, outputs, 2 * stride, stride, stride // 2)


class Scatter(nn.ConvTranspose2d):
    """The transpose of `Gather`. Unlike `up`, it can unpack channels into positions."""

    def __init__(self, inputs: int, outputs: int, stride: int = 2) -> None:
        super().__init__(inputs, outputs, 2 * stride, stride, stride // 2)


class Resize(nn.Module):
    """Antialiased bicubic resampling of a square, as two matrix products: several times quicker to train through."""

    matrix: Tensor

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        matrix = functional.interpolate(torch.eye(before)[None, None], (before, after), mode="bicubic", antialias=True)
        self.register_buffer("matrix", matrix[0, 0], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.matrix.T @ (x.contiguous() @ self.matrix)
