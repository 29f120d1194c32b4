"""The network behind `natural`, `tiny` and `vivid`: it reads a small copy of a picture and predicts a `Correction`."""

from contextlib import nullcontext
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmurk.correction.curves import CONTROL_POINTS
from unmurk.methods.predicted import QUANTILES
from unmurk.nets.mobilenet import WIDTHS, MobileNet
from unmurk.nets.renderer import Corrections

WATER_LOGITS = 6
"""The water test is 0.5 plus a logit over this: its smoothstep then tracks the logit's sigmoid."""
_GREY = 0.46
_STATISTICS = 3 * (3 + 2 * len(QUANTILES))
_POOLS = 4


class _Colours(NamedTuple):
    """Each channel's mean, spread and standardising gain (B x 3 x 1), and figures for a network to read."""

    mean: Tensor
    spread: Tensor
    stretch: Tensor
    statistics: Tensor


def _colours(small: Tensor, quantiles: Tensor) -> _Colours:
    mean = small.mean((2, 3), keepdim=True)
    spread = ((small - mean).square().mean((2, 3), keepdim=True) + 1e-8).sqrt()[..., 0]
    mean, stretch = mean[..., 0], 0.2 / (spread + 0.04)
    statistics = [4 * (mean - 0.45), 10 * spread - 1.5, stretch.log() * 2]
    statistics += [4 * (quantiles - 0.45), 2.5 * stretch * (quantiles - mean)]
    return _Colours(mean, spread, stretch, torch.cat(statistics, 2).flatten(1))


def _halving(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 4, stride=2, padding=1), nn.SiLU())


def _zero(*layers: nn.Module) -> None:
    for layer in layers:
        for parameter in layer.parameters():
            nn.init.zeros_(parameter)


class Recogniser(nn.Module):
    """What things are, from a backbone that is never trained, and from that whether the picture is under water."""

    centre: Tensor
    scale: Tensor

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.backbone = MobileNet().requires_grad_(False)
        self.register_buffer("centre", torch.zeros(sum(WIDTHS), 1, 1))
        self.register_buffer("scale", torch.ones(sum(WIDTHS), 1, 1))
        self.laterals = nn.ModuleList(nn.Conv2d(*sizes, 1) for sizes in zip(WIDTHS, widths, strict=False))
        self.gate = nn.Sequential(nn.Linear(sum(WIDTHS) + _STATISTICS, 64), nn.SiLU(), nn.Linear(64, 1))
        _zero(self.laterals, self.gate[-1])

    def calibrate(self, pictures: Tensor) -> None:
        """Standardise the backbone's channels, whose ranges differ a hundredfold, on typical pictures."""
        spreads, means = zip(*(torch.std_mean(each, (0, 2, 3)) for each in self.backbone(pictures)), strict=True)
        self.centre[:, 0, 0] = torch.cat(means)
        self.scale[:, 0, 0] = 1 / torch.cat([spread + 0.1 * spread.median() + 1e-6 for spread in spreads])

    def features(self, pictures: Tensor) -> list[Tensor]:
        parts = zip(self.backbone(pictures), self.centre.split(WIDTHS), self.scale.split(WIDTHS), strict=True)
        return [(features - centre.to(features)) * scale.to(features) for features, centre, scale in parts]

    def need(self, features: list[Tensor], statistics: Tensor) -> Tensor:
        pooled = functional.dropout(torch.cat([each.mean((2, 3)) for each in features], 1), 0.3, self.training)
        return self.gate(torch.cat([0.3 * pooled, statistics], 1))


class NaturalNet(nn.Module):
    """`tiny` is this network alone; `natural` gives it a `Recogniser` and a larger picture."""

    def __init__(self, width: int = 24, dropout: float = 0.0, *, recognises: bool = False) -> None:
        super().__init__()
        self.input_size = 192 if recognises else 128
        self.stem = nn.Sequential(_halving(6, width), _halving(width, 2 * width))
        self.middle = _halving(2 * width, 2 * width)
        self.deep = _halving(2 * width, 3 * width)
        self.summary = nn.Sequential(
            nn.Linear(7 * width + _STATISTICS, 8 * width),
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
        # Version 1's network ends here, and its checkpoints list parameters by position.
        self.start_head = nn.Linear(6 * width, 3 + 1)
        self.water_head = nn.Linear(6 * width, 9 + 3 + 1)
        self.water_maps = nn.Conv2d(2 * width, 4, 1)
        self.widen = nn.Conv2d(3 * width, 2 * width, 1)
        self.attention = nn.Conv2d(2 * width, _POOLS, 1)
        self.attended = nn.Linear(_POOLS * (2 * width + 6), 8 * width)
        _zero(self.global_head, self.need_head, self.steer, self.local_head, self.start_head, self.water_head)
        _zero(self.water_maps, self.widen, self.attended)
        self.recogniser = Recogniser((2 * width, 2 * width, 3 * width)) if recognises else None
        if recognises:
            del self.need_head

    def predict(self, thumbnail: Tensor, quantiles: Tensor, levels: Tensor) -> tuple[Corrections, Tensor]:
        """Full-strength corrections, and the logit that each picture is under water.

        `thumbnail` is B x 3 x `input_size` x `input_size` in 0..1; `quantiles` is B x 3 x 11; `levels` is B x 3 x 4.
        """
        small = functional.avg_pool2d(thumbnail, 2)
        colours = _colours(small, quantiles)
        standardised = 5 * colours.stretch[..., None] * (small - colours.mean[..., None])
        views = torch.cat([4 * (small - 0.45), standardised], 1)
        known = self.recogniser.features(thumbnail) if self.recogniser else []
        scales = [views]
        for index, layer in enumerate((self.stem, self.middle, self.deep)):
            features = layer(scales[-1])
            if self.recogniser:
                features = features + 0.3 * self.recogniser.laterals[index](known[index])
            scales.append(features)
        _, fine, middle, deep = scales

        context = _doubled(middle + _doubled(self.widen(deep)))
        coarse = functional.avg_pool2d(views, 4)
        local = self.local(torch.cat([fine, context, coarse], 1))
        # Pools that choose where to look can read the colour of the sand apart from that of the water.
        weights = self.attention(functional.silu(local)).flatten(2).softmax(2)
        attended = weights @ torch.cat([local, coarse], 1).flatten(2).transpose(1, 2)
        pooled = torch.cat([*(each.mean((2, 3)) for each in (fine, middle, deep)), colours.statistics], 1)
        summary = self.summary[1:](self.summary[0](pooled) + self.attended(attended.flatten(1)))
        scale, push = self.steer(summary)[..., None, None].chunk(2, 1)
        local = functional.silu(local * (1 + scale) + push)

        need = self.recogniser.need(known, colours.statistics) if self.recogniser else self.need_head(summary)
        maps = torch.cat([self.local_head(local), self.water_maps(local)], 1).float()
        # Half precision is too coarse for colours.
        with torch.autocast(maps.device.type, enabled=False) if self.training else nullcontext():
            corrections, pivot = self._global_part(summary.float(), colours, quantiles, levels)
            return corrections | self._maps(maps, colours, pivot), need[:, 0].float()

    def need(self, thumbnail: Tensor, quantiles: Tensor, levels: Tensor) -> Tensor:
        """The logit alone."""
        if self.recogniser is None:
            return self.predict(thumbnail, quantiles, levels)[1]
        colours = _colours(functional.avg_pool2d(thumbnail, 2), quantiles)
        return self.recogniser.need(self.recogniser.features(thumbnail), colours.statistics)[:, 0]

    def _global_part(
        self, summary: Tensor, colours: _Colours, quantiles: Tensor, levels: Tensor
    ) -> tuple[Corrections, Tensor]:
        """The colour maps, whose results are measured from a pivot (B x 1 x 1) that the gains leave where it is."""
        identity = torch.eye(3, 4, device=summary.device)
        constant = functional.pad(torch.ones_like(colours.mean), (3, 0))
        # Three starts: a grey-world stretch, the levels stretch, and a change of exposure that keeps black and hue.
        signal = (colours.spread + 0.002) / (colours.spread + 0.012)  # Stretching a flat channel would stretch noise.
        standardise = colours.stretch * signal * (identity - colours.mean * constant)
        expose = identity * 1.15 / (quantiles[:, :, -2:-1].amax(1, keepdim=True) + 0.15)
        shares, roll_off = self.start_head(summary).split([3, 1], 1)
        by_spread, by_levels, by_exposure = shares.softmax(1)[..., None, None].unbind(1)
        start = by_spread * standardise + by_levels * (levels - _GREY * constant) + by_exposure * expose
        pivot = _GREY * (1 - by_exposure)

        mixing, log_gain, shift, steps = self.global_head(summary).split([9, 3, 3, 3 * (CONTROL_POINTS - 1)], 1)
        mixing = (identity[:, :3] + 0.5 * mixing.reshape(-1, 3, 3)) * (0.5 * log_gain).exp()[:, None]
        subject = mixing @ start + 0.25 * shift[..., None] * constant
        change, untouched = self.water_head(summary).split([12, 1], 1)
        water = untouched[..., None] * (identity - pivot * constant - subject) + 0.3 * change.reshape(-1, 3, 4)
        full = torch.ones_like(roll_off[:, 0])
        corrections = {
            "matrix": subject[..., :3],
            "bias": subject[..., 3],
            "water_matrix": water[..., :3],
            "water_bias": water[..., 3],
            "curve": functional.pad(steps.reshape(-1, 3, CONTROL_POINTS - 1).softmax(2).cumsum(2), (1, 0)),
            "roll_off": 0.02 + 0.3 * roll_off[:, 0].sigmoid(),
            "keep_white": full,
            "strength": full,
        }
        return corrections, pivot

    def _maps(self, maps: Tensor, colours: _Colours, pivot: Tensor) -> Corrections:
        # Smooth maps cannot draw a halo around an object.
        for _ in range(2 if self.recogniser else 1):
            maps = functional.avg_pool2d(maps, 3, stride=1, padding=1, count_include_pad=False)
        gain, offset, detail, slopes, logit = maps.permute(0, 2, 3, 1).split([3, 3, 1, 3, 1], 3)
        mean, stretch = (each.transpose(1, 2)[:, None] for each in (colours.mean, colours.stretch))
        slopes = 5 * stretch * slopes
        logit = 3 * logit - (slopes * mean).sum(3, keepdim=True)
        return {
            "gain": (0.5 * gain).exp(),
            "offset": pivot[..., None] + 0.15 * offset,
            "detail": detail,
            "water_test": torch.cat([slopes / WATER_LOGITS, 0.5 + logit / WATER_LOGITS], 3),
        }

    def forward(self, thumbnail: Tensor, quantiles: Tensor, levels: Tensor) -> Corrections:
        """Corrections that fade out for pictures that are not under water, and for frames too flat to hold a scene."""
        corrections, need = self.predict(thumbnail, quantiles, levels)
        contrast = (quantiles[..., -2] - quantiles[..., 1]).amax(1)
        return corrections | {"strength": (need + 1).clamp(0, 1) * ((contrast - 0.015) / 0.025).clamp(0, 1)}


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")
