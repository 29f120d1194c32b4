"""Penalties on faults that many references share, and that a viewer minds more than a score does.

Pictures are B x 3 x windows x pixels.
"""

import torch
from torch import Tensor

from unmurk.nets.natural import Corrections


def false_colour(raw: Tensor, result: Tensor) -> Tensor:
    """Red, purple and brown where the scene has none."""
    red, green, blue = raw.mean(3).unbind(1)
    new_red, new_green, new_blue = result.mean(3).unbind(1)
    smooth = (1.5 - raw[:, 1].std(2) / 0.008).clamp(0, 1)
    open_water = smooth * ((torch.maximum(green, blue) - red) / 0.15).clamp(0, 1) * (green > red)
    purple = open_water * (new_red - new_green + 0.02).relu()
    brown = open_water * ((blue - green) / 0.08).clamp(0, 1) * (new_red - 0.7 * new_blue).relu()
    # Where next to no red reached the sensor, any that shows is made up.
    invented_red = (1 - 3 * red / (green + 0.01)).clamp(0, 1) * (new_red - 1.08 * new_green - 0.005).relu()
    # Taking out a green cast overshoots into pink and violet, most of all in shadows.
    pink = ((green - red + 0.03) / 0.06).clamp(0, 1) * (torch.minimum(new_red, new_blue) - new_green).relu()
    violet = ((green - blue) / 0.06).clamp(0, 1) * (new_blue - 1.1 * torch.maximum(new_red, new_green) - 0.01).relu()
    return (5 * purple + 3 * brown + 8 * invented_red + 5 * (pink + violet)).mean()


def lost_tones(raw: Tensor, level: Tensor, result: Tensor) -> Tensor:
    """Blown highlights, crushed shadows and dimness. `level` is unclipped, so a clipped pixel has a gradient."""
    brightest = raw.amax(1)
    blown = ((1 - brightest) / 0.05).clamp(max=1) * (level - 1).clamp(0, 0.5).mean(1)
    crushed = (brightest.clamp(max=0.06) - result.amax(1)).relu() + (-level.amax(1)).relu()
    dim = (0.3 - result.mean((1, 2, 3))).relu()
    return (8 * blown + 6 * crushed).mean() + 0.7 * dim.mean()


def uneven_colour(corrections: Corrections) -> Tensor:
    """Maps that tint one part of the picture and not another, which would give one object two colours."""
    tints = [maps - maps.mean(3, keepdim=True) for maps in (0.2 * corrections.gain, corrections.offset)]
    return 30 * torch.stack(tints).var((2, 3)).mean()
