"""The bundled look, as losses: clear water, and a neutral, lively subject. Shapes are as in `penalties`."""

import torch
from torch import Tensor

from unmurk.image import LUMA
from unmurk.nets.renderer import luma
from unmurk.training.natural.cues import mean_where, ramp, yellowness


def cleared(pictures: Tensor, hue: Tensor) -> Tensor:
    """As open water of about that `hue`, no redder and no less blue, at the same brightness."""
    brightness = luma(pictures)
    red, _, blue = pictures.split(1, 1)
    red = torch.minimum(red, brightness * (hue[:, :1] + 0.13))
    blue = torch.maximum(blue, (0.88 * brightness * hue[:, 2:]).clamp(max=0.92))
    without_green = torch.cat([red, torch.zeros_like(red), blue], 1)
    return torch.cat([red, (brightness - luma(without_green)) / float(LUMA[1]), blue], 1).clamp(0, 1)


def unclear_water(raw: Tensor, result: Tensor, hue: Tensor, water: Tensor) -> Tensor:
    """Open `water` (B x 1 x windows x 1) that is grey, mauve or yellow, or far from its own brightness."""
    result, before = result.mean(3, keepdim=True), luma(raw.mean(3, keepdim=True))
    stray = (result - cleared(result.detach(), hue)).abs().mean(1, keepdim=True)
    lift = luma(result) - before
    return (water * (stray + 0.3 * ((lift - 0.07).relu() + (-0.14 - lift).relu()))).mean((1, 2, 3))


def cast_left(raw: Tensor, result: Tensor, water: Tensor) -> Tensor:
    """A subject whose mean colour is still cyan, green, blue or yellow, or has been pushed on to red."""
    subject = (1 - water) ** 4
    before, after = ((subject * each).mean((2, 3)) / (subject.mean((2, 3)) + 1e-3) + 0.02 for each in (raw, result))
    red, blue = (after[:, ::2] / after[:, 1:2]).log().unbind(1)
    warmest = (before[:, 0] / before[:, 1]).log().clamp(min=0.12)
    casts = (-0.01 - red).relu() + (blue - 0.02).relu() + yellowness(raw) * (-0.25 - blue).relu()
    return (casts + (red - warmest).relu()) * ramp(subject.mean((1, 2, 3)), 0.05, 0.5)


def dullness(raw: Tensor, result: Tensor, water: Tensor) -> Tensor:
    """A subject that is dim or milky, or has less contrast, overall or close up, than a stretch would give it."""
    before, after, subject = luma(raw).flatten(1, 2), luma(result).flatten(1, 2), (1 - water).flatten(1)
    spread, share = before.std((1, 2)), subject.mean(1)
    gain = ((0.15 + 0.1 * share) / (spread + 0.01)).clamp(1, 4.5)
    gain = torch.minimum(gain, 1.2 + 8 * before.mean((1, 2)))  # More would burn out what a lamp has lit.
    flat = ((gain * spread).clamp(max=0.24) / (after.std((1, 2)) + 0.003)).log().relu()
    fine = [mean_where(subject, (each.var(2) + 1e-6).sqrt(), 0.01) + 0.001 for each in (before, after)]
    soft = (1.1 * gain * fine[0] / fine[1]).log().relu()
    lit = [mean_where(subject, each.mean(2), 0.01) + 0.02 for each in (before, after)]
    dim = (torch.minimum(lit[0].sqrt() * 0.76, 1.8 * lit[0]).clamp(max=0.46) / lit[1]).log().relu()
    darkest = before.mean(2).topk(10, largest=False)
    allowed = torch.maximum(darkest.values * 0.75, (darkest.values * 1.6).clamp(max=0.12))
    milky = 6 * (after.mean(2).gather(1, darkest.indices) - allowed).relu().mean(1)
    return (flat + soft + dim) * ramp(share, 0.1, 0.5) + milky * ramp(spread, 0.02, 0.06)


def faded(result: Tensor, target: Tensor, water: Tensor) -> Tensor:
    """Less contrast than the target has, or less colour in the subject. An error alone is least for a timid result."""
    tones = [luma(each).std((1, 2, 3)) + 0.01 for each in (result, target)]
    subject = (1 - water[..., 0]).square() + 0.01
    subject = subject / subject.sum(2, keepdim=True)
    colours = [(each - luma(each)).mean(3) for each in (result, target)]
    colours = [(subject * (each - (subject * each).sum(2, keepdim=True)).square()).sum((1, 2)) for each in colours]
    return (tones[1] / tones[0]).log().relu() + 0.3 * ((colours[1] + 3e-4) / (colours[0] + 3e-4)).log().relu()
