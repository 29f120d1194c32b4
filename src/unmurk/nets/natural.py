"""The network behind `natural` and `vivid`: it reads a thumbnail and predicts a `Correction`."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmurk.correction.curves import CONTROL_POINTS, STRAIGHT, TO_POLYNOMIAL
from unmurk.image import LUMA
from unmurk.methods.predicted import QUANTILES

_GREY = 0.46


class Corrections(NamedTuple):
    """A batch of `unmurk.Correction`: the same fields and shapes, behind a batch axis."""

    matrix: Tensor
    bias: Tensor
    curve: Tensor
    gain: Tensor
    offset: Tensor
    detail: Tensor
    strength: Tensor

    def render(self, pixels: Tensor, around: Tensor, positions: Tensor) -> Tensor:
        """The kernel's function, differentiably, on B x 3 x H x W `pixels` from anywhere in the pictures.

        `around` is the blurred luma at each pixel. `positions` is B x H x W x 2, or B x H x 1 x 2 when each row is
        one small window, and gives x and y from -1 to 1 across the picture.
        """
        return self.tone(pixels, self.level(pixels, around, positions))

    def level(self, pixels: Tensor, around: Tensor, positions: Tensor) -> Tensor:
        """The first half of `render`: what goes into the tone curves, before it is clipped."""
        maps = torch.cat([self.gain, self.offset, self.detail], 3).permute(0, 3, 1, 2)
        gain, offset, detail = sample_maps(maps, positions).split([3, 3, 1], 1)
        mixed = torch.baddbmm(self.bias[..., None], self.matrix, pixels.flatten(2)).view_as(pixels)
        return mixed * gain + offset + detail * (luma(pixels) - around)

    def tone(self, pixels: Tensor, level: Tensor) -> Tensor:
        """The second half of `render`."""
        level = level.clamp(0, 1)
        *lower, toned = (self.curve @ pixels.new_tensor(TO_POLYNOMIAL))[..., None, None].unbind(2)
        for coefficient in reversed(lower):
            toned = torch.addcmul(coefficient, toned, level)
        return torch.lerp(pixels, toned.clamp(0, 1), self.strength[:, None, None, None])

    def render_whole(self, pictures: Tensor, surround: Tensor) -> Tensor:
        """Correct whole pictures. `surround` is B x 1 x h x w, the blurred luma of their thumbnails."""
        identity = torch.eye(2, 3, device=pictures.device).expand(len(pictures), 2, 3)
        positions = functional.affine_grid(identity, list(pictures.shape), align_corners=False)
        return self.render(pictures, sample_maps(surround, positions), positions)


def sample_maps(maps: Tensor, positions: Tensor) -> Tensor:
    return functional.grid_sample(maps, positions, padding_mode="border", align_corners=False)


def luma(pictures: Tensor) -> Tensor:
    return torch.einsum("c,bchw->bhw", pictures.new_tensor(LUMA), pictures)[:, None]


def apply_levels(levels: Tensor, pixels: Tensor) -> Tensor:
    """B x 3 x 4 `levels` on B x 3 x N `pixels`."""
    return (levels[..., :3] @ pixels + levels[..., 3:]).clamp(0, 1)


def _halving(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 4, stride=2, padding=1), nn.SiLU())


def _levels_are_enough(small: Tensor, levels: Tensor) -> Tensor:
    """From 1 down to 0 where levels would leave a picture flat or dark, blow out a lamp's beam, or turn rock red."""
    raw = small[..., 1::4, 1::4].flatten(2)
    levelled = apply_levels(levels, raw)
    grey = functional.avg_pool2d(levelled.mean(1).view(-1, 1, 16, 16), 2)
    falloff = grey[..., ::7, ::7].mean((1, 2, 3)) / (grey[..., 2:6, 2:6].mean((1, 2, 3)) + 1e-3)
    reddened = ((10 * (raw[:, 1] - raw[:, 0])).clamp(0, 1) * (levelled[:, 0] - levelled[:, 1]).relu()).mean(1)
    cues = [6.4 * levelled.std((1, 2)) - 0.6, 6 * levelled.mean((1, 2)) - 0.8, 7 * falloff - 2.9, 2 - 25 * reddened]
    return torch.stack(cues).amin(0).clamp(0, 1)


class NaturalNet(nn.Module):
    """A blend of the levels stretch and a learnt correction, which starts as a grey-world stretch.

    `lean` is the most of the blend that the levels stretch may take.
    """

    def __init__(self, width: int = 24, dropout: float = 0.0, lean: float = 0.0) -> None:
        super().__init__()
        self.lean = lean
        self.stem = nn.Sequential(_halving(6, width), _halving(width, 2 * width))
        self.middle = _halving(2 * width, 2 * width)
        self.deep = _halving(2 * width, 3 * width)
        statistics = 3 * (3 + 2 * len(QUANTILES))
        self.summary = nn.Sequential(
            nn.Linear(7 * width + statistics, 8 * width),
            nn.SiLU(),
            nn.Dropout(dropout),
            nn.Linear(8 * width, 6 * width),
            nn.SiLU(),
        )
        self.global_head = nn.Linear(6 * width, 9 + 3 + 3 + 3 * (CONTROL_POINTS - 1))
        self.need_head = nn.Linear(6 * width, 1)
        self.steer = nn.Linear(6 * width, 4 * width)
        self.local = nn.Conv2d(4 * width + 6, 2 * width, 1)
        self.local_head = nn.Conv2d(2 * width, 7, 3, padding=1, padding_mode="replicate")
        for head in (self.global_head, self.local_head, self.steer):
            for parameter in head.parameters():
                nn.init.zeros_(parameter)

    def predict(self, thumbnail: Tensor, quantiles: Tensor, levels: Tensor) -> tuple[Corrections, Tensor, Tensor]:
        """Full-strength corrections, the logit that each picture needs one, and how far levels alone are enough.

        `thumbnail` is B x 3 x 128 x 128 in 0..1; `quantiles` is B x 3 x 11; `levels` is B x 3 x 4.
        """
        small = functional.avg_pool2d(thumbnail, 2)
        learnt, need = self._learnt(small, quantiles)
        enough = _levels_are_enough(small, levels)
        share = self.lean * enough
        straight = small.new_tensor(STRAIGHT)
        plain: list[Tensor | float] = [levels[..., :3], levels[..., 3] - _GREY, straight, 1, _GREY, 0, 1]
        parts = zip(learnt, plain, strict=True)
        blend = (own + share.view(-1, *[1] * (own.ndim - 1)) * (other - own) for own, other in parts)
        return Corrections(*blend), need, enough

    def _learnt(self, small: Tensor, quantiles: Tensor) -> tuple[Corrections, Tensor]:
        mean = small.mean((2, 3), keepdim=True)
        spread = ((small - mean).square().mean((2, 3), keepdim=True) + 1e-8).sqrt()
        stretch = 0.2 / (spread + 0.04)
        views = torch.cat([4 * (small - 0.45), 5 * stretch * (small - mean)], 1)
        mean, spread, stretch = mean[..., 0], spread[..., 0], stretch[..., 0]
        statistics = [4 * (mean - 0.45), 10 * spread - 1.5, stretch.log() * 2]
        statistics += [4 * (quantiles - 0.45), 2.5 * stretch * (quantiles - mean)]

        fine = self.stem(views)
        middle = self.middle(fine)
        pooled = [features.mean((2, 3)) for features in (fine, middle, self.deep(middle))]
        summary = self.summary(torch.cat([*pooled, torch.cat(statistics, 2).flatten(1)], 1))

        mixing, log_gain, shift, steps = self.global_head(summary).split([9, 3, 3, 3 * (CONTROL_POINTS - 1)], 1)
        matrix = torch.eye(3, device=small.device) + 0.5 * mixing.reshape(-1, 3, 3)
        signal = (spread + 0.002) / (spread + 0.012)  # Stretching a channel that is nearly flat would stretch noise.
        matrix = matrix * ((stretch * signal)[..., 0] * (0.5 * log_gain).exp())[:, None]
        bias = 0.25 * shift - (matrix @ mean)[..., 0]
        curve = functional.pad(steps.reshape(-1, 3, CONTROL_POINTS - 1).softmax(2).cumsum(2), (1, 0))

        context = functional.interpolate(middle, scale_factor=2.0, mode="bilinear")
        scale, push = self.steer(summary)[..., None, None].chunk(2, 1)
        local = self.local(torch.cat([fine, context, functional.avg_pool2d(views, 4)], 1))
        maps = self.local_head(functional.silu(local * (1 + scale) + push))
        # Smooth maps cannot draw a halo around an object.
        maps = functional.avg_pool2d(maps, 3, stride=1, padding=1, count_include_pad=False)
        gain, offset, detail = maps.permute(0, 2, 3, 1).split([3, 3, 1], 3)
        need = self.need_head(summary)[:, 0]
        full = torch.ones_like(need)
        return Corrections(matrix, bias, curve, (0.5 * gain).exp(), _GREY + 0.15 * offset, detail, full), need

    def forward(self, thumbnail: Tensor, quantiles: Tensor, levels: Tensor) -> Corrections:
        """Corrections that fade out for pictures that need none, and for frames too flat to hold a scene."""
        corrections, need, _ = self.predict(thumbnail, quantiles, levels)
        contrast = (quantiles[..., -2] - quantiles[..., 1]).amax(1)
        strength = (2 * need.sigmoid() - 0.2).clamp(0, 1) * ((contrast - 0.02) / 0.06).clamp(0, 1)
        return corrections._replace(strength=strength)
