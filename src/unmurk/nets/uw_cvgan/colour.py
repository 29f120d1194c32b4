"""The lean encoder's first step: one colour transform, chosen from the whole picture."""

import torch
from torch import Tensor, nn

from unmurk.nets.uw_cvgan.blocks import Gather, zeroed


class ColourContext(nn.Module):
    """Stands in for the reach of the paper's depth, and gives all tiles of a picture one look. Starts as identity."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.features = nn.Sequential(Gather(6, width), nn.SiLU(), Gather(width, width), nn.SiLU())
        self.summary = nn.Sequential(nn.Linear(width + 12, 3 * width), nn.SiLU())
        self.head = zeroed(nn.Linear(3 * width, 3 * 7))

    def forward(self, x: Tensor, overview: Tensor) -> Tensor:
        mean = overview.mean((2, 3), keepdim=True)
        spread = ((overview - mean).square().mean((2, 3), keepdim=True) + 1e-6).sqrt()
        stretch = 0.4 / (spread + 0.08)
        views = torch.cat([2 * overview, 2.5 * stretch * (overview - mean)], 1)
        ends = overview.amin((2, 3), keepdim=True), overview.amax((2, 3), keepdim=True)
        statistics = 2 * torch.cat([mean, stretch.log(), *ends], 1).flatten(1)
        summary = self.summary(torch.cat([self.features(views).mean((2, 3)), statistics], 1))
        mixing, towards, shift = self.head(summary).reshape(-1, 3, 7).split([3, 3, 1], 2)
        # x + towards (grey-world stretch of x - x) + mixing (that stretch) + shift, folded into one affine map.
        identity, standardise = torch.eye(3, device=x.device), (towards + 0.3 * mixing) * stretch.flatten(1)[:, None]
        bias = 0.3 * shift - standardise @ mean[..., 0]
        return torch.baddbmm(bias, identity - towards + standardise, x.flatten(2)).reshape(x.shape).clamp(-1, 1)
