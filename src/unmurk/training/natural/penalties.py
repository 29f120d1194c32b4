"""Penalties on faults that a viewer minds more than a score does. They need no reference, so any picture teaches them.

Pictures are B x 3 x windows x pixels, and each penalty is one number for each picture.
"""

import torch
from torch import Tensor

from unmurk.image import LUMA
from unmurk.nets.renderer import Corrections, luma


def false_colour(raw: Tensor, result: Tensor) -> Tensor:
    """Red, pink and violet where the scene has none."""
    red, green, blue = raw.mean(3).unbind(1)
    new_red, new_green, new_blue = result.mean(3).unbind(1)
    # Where next to no red reached the sensor, any that shows is made up.
    invented = _ramp(red / (green + 0.01), 0.4, 0.1) * (new_red - 1.18 * new_green - 0.005).relu()
    # Haze has no colour of its own to find: it must not turn brown.
    hazy = _ramp(raw[:, 1].std(2), 0.012, 0.004) * _ramp(green - red, 0, 0.08)
    invented = invented + hazy * (new_red - 1.03 * new_green).relu()
    # Taking out a green cast overshoots into mauve and violet, most of all in shadows.
    mauve = _ramp(green - red, -0.03, 0.03) * (torch.minimum(new_red, new_blue) - new_green + 0.003).relu()
    violet = _ramp(green - blue, 0, 0.06) * (new_blue - 1.25 * torch.maximum(new_red, new_green) - 0.02).relu()
    # What a lamp has lit to a pale grey has its colour already.
    warmed = (new_red - new_green - (red - green).relu() - 0.01).relu()
    warmed = warmed + 0.5 * (new_green - new_blue - (green - blue).relu() - 0.05).relu()
    pink = _mean_where(_lit(raw), warmed, 0.05)
    in_yellow = yellowness(raw)[:, None]
    yellow = in_yellow * _ramp(raw[:, 1].std(2), 0.02, 0.008) * (0.75 * new_green - new_blue).relu()
    violet = violet + in_yellow * (new_blue - 1.1 * new_green - 0.01).relu()
    return (4 * invented + 8 * mauve + 3 * violet + 3 * yellow).mean(1) + 4 * pink


def lost_tones(raw: Tensor, level: Tensor, result: Tensor, roll_off: Tensor) -> Tensor:
    """Blown or greyed highlights, and crushed or fogged shadows. `level` is unclipped, so it has a gradient."""
    brightest, highest = raw.amax(1), level.amax(1)
    blown = _ramp(brightest, 0.98, 0.92) * (highest - 0.97 - 0.3 * roll_off[:, None, None]).clamp(0, 0.5)
    crushed = (0.4 * brightest.clamp(max=0.13) - highest).relu()
    fogged = _ramp(brightest, 0.12, 0.07) * (result.mean(1) - 1.8 * raw.mean(1) - 0.02).relu()
    pale = _ramp(raw.amin(1), 0.5, 0.65) * _ramp(raw.mean(1) - raw.mean((1, 2, 3))[:, None, None], 0.05, 0.2)
    greyed = pale * (0.95 * raw.mean(1) - result.mean(1)).relu()
    return (8 * blown + 8 * crushed + 6 * fogged + 12 * greyed).mean((1, 2))


def bleached_reds(raw: Tensor, result: Tensor) -> Tensor:
    """Things that are redder than their surroundings, and come out less red than they are against them."""
    before, after = _redness(raw.mean(3)), _redness(result.mean(3))
    stands_out = before - before.median(1, keepdim=True).values
    # A grey thing stands out from blue water too, so the red that it has of its own sets a limit.
    wanted = torch.minimum(0.9 * stands_out, before + 0.25).clamp(max=1)
    red = _ramp(stands_out, 0.12, 0.3) * _ramp(before, -0.02, 0.12) * _ramp(raw[:, 0].mean(2), 0.1, 0.2)
    return _mean_where(red * (1 - _lit(raw)), (wanted - after).relu(), 0.03)


def uneven_colour(corrections: Corrections) -> Tensor:
    """Maps that tint one part of the picture and not another, which would give one object two colours."""
    tints = [maps - maps.mean(3, keepdim=True) for maps in (0.3 * corrections["gain"], corrections["offset"])]
    return 12 * torch.stack(tints).var((2, 3)).mean((0, 2))


def blotches(raw: Tensor, result: Tensor, positions: Tensor) -> Tensor:
    """Nearby windows of one colour that come out in two, as in a halo of false colour around a fish."""
    before, after = raw.mean(3).transpose(1, 2), (result - luma(result)).mean(3).transpose(1, 2)
    tolerance = 0.2 * before.std(1, keepdim=True).mean(2, keepdim=True) + 0.004
    places = torch.cat([before / tolerance, positions[:, :, 0] / 0.6], 2)
    likeness = (-torch.cdist(places, places).square()).clamp(min=-30).softmax(2)
    return (after - likeness @ after).abs().mean((1, 2))


def faded(result: Tensor, target: Tensor) -> Tensor:
    """Less contrast or colour than the target has. An error alone is least for a timid result."""
    tones = [luma(each).std((1, 2, 3)) + 0.01 for each in (result, target)]
    colours = [((each - luma(each)).mean(3).var(2).mean(1) + 1e-4).sqrt() for each in (result, target)]
    return (tones[1] / tones[0]).log().relu() + 0.4 * (0.9 * colours[1] / colours[0]).log().relu()


def cleared(pictures: Tensor, hue: Tensor) -> Tensor:
    """As open water of about that `hue`, no redder and no less blue, at the same brightness."""
    brightness = luma(pictures)
    red, _, blue = pictures.split(1, 1)
    red = torch.minimum(red, brightness * (hue[:, :1] + 0.1))
    blue = torch.maximum(blue, (0.92 * brightness * hue[:, 2:]).clamp(max=1))
    without_green = torch.cat([red, torch.zeros_like(red), blue], 1)
    return torch.cat([red, (brightness - luma(without_green)) / float(LUMA[1]), blue], 1).clamp(0, 1)


def unclear_water(raw: Tensor, result: Tensor, hue: Tensor, water: Tensor) -> Tensor:
    """Open `water` (B x 1 x windows x 1) that is grey, mauve or yellow, or far from its own brightness."""
    result, before = result.mean(3, keepdim=True), luma(raw.mean(3, keepdim=True))
    stray = (result - cleared(result.detach(), hue)).abs().mean(1, keepdim=True)
    return (water * (stray + 0.3 * ((luma(result) - before).abs() - 0.12).relu())).mean((1, 2, 3))


def dullness(raw: Tensor, result: Tensor, water: Tensor) -> Tensor:
    """A subject that is dim or milky, or has less contrast, overall or close up, than a stretch would give it."""
    before, after, subject = luma(raw).flatten(1, 2), luma(result).flatten(1, 2), (1 - water).flatten(1)
    spread, share = before.std((1, 2)), subject.mean(1)
    gain = ((0.15 + 0.1 * share) / (spread + 0.01)).clamp(1, 4.5)
    flat = ((gain * spread).clamp(max=0.24) / (after.std((1, 2)) + 0.003)).log().relu()
    fine = [_mean_where(subject, (each.var(2) + 1e-6).sqrt(), 0.01) + 0.001 for each in (before, after)]
    soft = (1.1 * gain * fine[0] / fine[1]).log().relu()
    lit = [_mean_where(subject, each.mean(2), 0.01) + 0.02 for each in (before, after)]
    dim = ((lit[0].sqrt() * 0.76).clamp(max=0.46) / lit[1]).log().relu()
    darkest = before.mean(2).topk(10, largest=False)
    allowed = torch.maximum(darkest.values * 0.75, (darkest.values * 1.6).clamp(max=0.12))
    milky = 4 * (after.mean(2).gather(1, darkest.indices) - allowed).relu().mean(1)
    return (flat + soft + dim) * _ramp(share, 0.1, 0.5) + milky * _ramp(spread, 0.02, 0.06)


def cast_left(raw: Tensor, result: Tensor, water: Tensor) -> Tensor:
    """A subject whose mean colour is still cyan, green, blue or yellow, or has been pushed on to red."""
    subject = (1 - water) ** 4
    before, after = ((subject * each).mean((2, 3)) / (subject.mean((2, 3)) + 1e-3) + 0.02 for each in (raw, result))
    red, blue = (after[:, ::2] / after[:, 1:2]).log().unbind(1)
    warmest = (before[:, 0] / before[:, 1]).log().clamp(min=0.12)
    casts = (-0.1 - red).relu() + (blue - 0.07).relu() + yellowness(raw) * (-0.25 - blue).relu()
    return (casts + (red - warmest).relu()) * _ramp(subject.mean((1, 2, 3)), 0.05, 0.5)


def yellowness(raw: Tensor) -> Tensor:
    """1 in yellow water, where nearly everything lacks blue, and 0 where only some things do."""
    _, green, blue = raw.mean(3).unbind(1)
    return _ramp(((blue + 0.01) / (green + 0.01)).quantile(0.8, 1), 0.92, 0.72)


def _lit(raw: Tensor) -> Tensor:
    red, green, blue = raw.mean(3).unbind(1)
    return _ramp(torch.minimum(red, blue), 0.42, 0.58) * _ramp((green - red).abs(), 0.15, 0.06)


def _redness(colours: Tensor) -> Tensor:
    return ((colours[:, 0] + 0.05) / (colours[:, 1] + 0.05)).log()


def _ramp(values: Tensor, zero: float, one: float) -> Tensor:
    return ((values - zero) / (one - zero)).clamp(0, 1)


def _mean_where(weights: Tensor, values: Tensor, least: float) -> Tensor:
    """A weighted mean along the last axis, which fades out where the weights cover under `least` of it."""
    return (weights * values).mean(1) / (weights.mean(1) + least)
