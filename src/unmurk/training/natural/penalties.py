"""Penalties on faults that a viewer minds more than a score does. They need no reference, so any picture teaches them.

Pictures are B x 3 x windows x pixels, and each penalty is one number for each picture.
"""

import torch
from torch import Tensor

from unmurk.nets.renderer import Corrections, luma
from unmurk.training.natural.cues import lamp_lit, mean_where, ramp, redness, yellowness


def false_colour(raw: Tensor, result: Tensor) -> Tensor:
    """Red, pink and violet where the scene has none."""
    red, green, blue = raw.mean(3).unbind(1)
    new_red, new_green, new_blue = result.mean(3).unbind(1)
    # Where next to no red reached the sensor, any that shows is made up.
    invented = ramp(red / (green + 0.01), 0.4, 0.1) * (new_red - 1.18 * new_green - 0.005).relu()
    # Haze and dark water have no colour of their own to find: they must not turn brown.
    hazy = ramp(raw[:, 1].std(2), 0.012, 0.004) * ramp(green - red, 0, 0.08)
    murk = ramp(raw.amax(1).mean(2), 0.25, 0.15) * ramp(raw[:, 1].std(2), 0.008, 0.003) * ramp(green - red, -0.03, 0)
    invented = invented + (hazy + 2 * murk) * (new_red - 1.03 * new_green).relu()
    # Taking out a green cast overshoots into mauve and violet, most of all in shadows.
    mauve = ramp(green - red, -0.03, 0.03) * (torch.minimum(new_red, new_blue) - new_green + 0.003).relu()
    violet = ramp(green - blue, 0, 0.06) * (new_blue - 1.25 * torch.maximum(new_red, new_green) - 0.02).relu()
    # What a lamp has lit to a pale grey has its colour already.
    warmed = (new_red - new_green - (red - green).relu() - 0.01).relu()
    warmed = warmed + 0.5 * (new_green - new_blue - (green - blue).relu() - 0.07).relu()
    # Nor may it turn green, unless it is smooth, like pale haze.
    warmed = warmed + ramp(raw[:, 1].std(2), 0.01, 0.02) * (new_green - new_red - (green - red).relu()).relu()
    pink = mean_where(lamp_lit(raw), warmed, 0.05)
    in_yellow = yellowness(raw)[:, None]
    yellow = in_yellow * ramp(raw[:, 1].std(2), 0.02, 0.008) * (0.75 * new_green - new_blue).relu()
    violet = violet + in_yellow * (new_blue - 1.1 * new_green - 0.01).relu()
    return (4 * invented + 8 * mauve + 3 * violet + 3 * yellow).mean(1) + 3 * pink


def lost_tones(raw: Tensor, level: Tensor, result: Tensor, roll_off: Tensor) -> Tensor:
    """Blown or greyed highlights, and crushed or fogged shadows. `level` is unclipped, so it has a gradient."""
    brightest, highest = raw.amax(1), level.amax(1)
    blown = ramp(brightest, 0.98, 0.92) * (highest - 0.97 - 0.3 * roll_off[:, None, None]).clamp(0, 0.5)
    crushed = (0.4 * brightest.clamp(max=0.13) - highest).relu()
    fogged = ramp(brightest, 0.12, 0.07) * (result.mean(1) - 1.8 * raw.mean(1) - 0.02).relu()
    pale = ramp(raw.amin(1), 0.5, 0.65) * ramp(raw.mean(1) - raw.mean((1, 2, 3))[:, None, None], 0.05, 0.2)
    greyed = pale * (0.95 * raw.mean(1) - result.mean(1)).relu()
    # The few bright things in a dark picture are its subject.
    standing_out = ramp(brightest / (brightest.mean((1, 2), keepdim=True) + 0.02), 2, 3).flatten(1)
    burnt = mean_where(standing_out, blown.flatten(1), 0.02)
    return (8 * blown + 8 * crushed + 6 * fogged + 12 * greyed).mean((1, 2)) + 1.5 * burnt


def bleached_reds(raw: Tensor, result: Tensor) -> Tensor:
    """Things that are redder than their surroundings, and come out less red than they are against them, or pinker."""
    before, after = redness(raw.mean(3)), redness(result.mean(3))
    stands_out = before - before.median(1, keepdim=True).values
    # A grey thing stands out from blue water too, so the red that it has of its own sets a limit.
    wanted = torch.minimum(0.9 * stands_out, before + 0.25).clamp(max=1)
    red = ramp(stands_out, 0.12, 0.3) * ramp(before, -0.02, 0.12) * ramp(raw[:, 0].mean(2), 0.1, 0.2)
    blue_before, blue_after = ((p[:, 2] - p[:, 1]).mean(2) / (p[:, 0].mean(2) + 0.05) for p in (raw, result))
    pinker = (blue_after - blue_before.clamp(min=-0.08)).relu()
    return mean_where(red * (1 - lamp_lit(raw)), (wanted - after).relu() + pinker, 0.03)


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
    # Against the whole picture's range of colour, or the cheapest cure would be to drain it.
    return (after - likeness @ after).abs().mean((1, 2)) / (after.std(1).mean(1) + 0.02)
