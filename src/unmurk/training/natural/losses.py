"""What each kind of example teaches the fast models."""

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.nets.natural import WATER_LOGITS
from unmurk.nets.renderer import Corrections, affine, levelled, luma, sample_maps, toned
from unmurk.training.losses import ssim_of_windows
from unmurk.training.natural import aims, penalties
from unmurk.training.natural.cues import levels_are_enough, yellowness
from unmurk.training.natural.settings import NaturalSettings
from unmurk.training.natural.views import WINDOW
from unmurk.training.recipe import Batch, Losses


def _rendered(corrections: Corrections, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """The batch's windows: their result, their level before clipping, and the logit that they are open water."""
    raw, positions = batch["raw"], batch["positions"]
    # A simulated picture is too small to say how much detail a real one wants.
    around = torch.lerp(sample_maps(batch["surround"], positions), luma(raw), batch["simulated"][:, None, None, None])
    level, test = levelled(corrections, raw, around, positions[:, :, WINDOW**2 // 2, None])
    return toned(corrections, raw, level), level, WATER_LOGITS * (test - 0.5)


def correction_losses(corrections: Corrections, batch: Batch, settings: NaturalSettings) -> Losses:
    raw, target, hue, levels = batch["raw"], batch["target"], batch["hue"], batch["levels"]
    paired, simulated, unpaired = batch["paired"], batch["simulated"], batch["unpaired"]
    result, level, logit = _rendered(corrections, batch)
    known = batch["water"] >= 0
    water = torch.where(known, batch["water"], logit.detach().sigmoid()).mean(3, keepdim=True)
    real = paired + unpaired

    def cleared(picture: Tensor, among: Tensor) -> Tensor:
        return torch.lerp(picture, aims.cleared(picture, hue), settings.water * water * among[:, None, None, None])

    def distance(goal: Tensor) -> Tensor:
        # The logarithm makes this each picture's PSNR, so that no one bad pair can dominate.
        error = ((result - goal).square().mean((1, 2, 3)) / 1e-3).log1p()
        return error + settings.structure * (1 - 0.7 * simulated) * (1 - ssim_of_windows(result, goal).mean((1, 2)))

    weight = 1.3 * paired + simulated + 0.5 * batch["well_lit"] + 0.2 * batch["land"]
    harm = penalties.false_colour(raw, result) + penalties.lost_tones(raw, level, result, corrections["roll_off"])
    harm = harm + penalties.uneven_colour(corrections) + 0.7 * penalties.bleached_reds(raw, result)
    harm = harm + 0.45 * real * penalties.blotches(raw, result, batch["positions"])
    misjudged = functional.binary_cross_entropy_with_logits(logit, batch["water"].relu(), reduction="none")
    losses = {
        "target": weight * distance(cleared(target, paired)),
        "hue": 15 * simulated * (_chromaticity(result) - _chromaticity(target)).abs().mean((1, 2, 3)),
        "guard": settings.guard * harm,
        "mask": 5 * (known * misjudged).mean((1, 2, 3)),
    }
    stretched = affine(levels[..., :3], levels[..., 3], raw).clamp(0, 1)
    anchor = settings.anchor * levels_are_enough(stretched, raw)
    if settings.anchor:
        # Which look a reference has is partly chance. Counting the levels stretch as a second reference says so,
        # where the network would otherwise learn each pair's luck by heart.
        losses["levels"] = anchor * real * distance(cleared(stretched, real))
    if settings.water:
        losses["water"] = 33 * settings.water * real * aims.unclear_water(raw, result, hue, water)
    if settings.neutral:
        losses["cast"] = settings.neutral * unpaired * (1 - 0.5 * anchor) * aims.cast_left(raw, result, water)
    if settings.lively:
        losses["dullness"] = settings.lively * unpaired * (1 - anchor) * aims.dullness(raw, result, water)
        among = paired + 0.5 * simulated + 0.6 * unpaired * (1 - yellowness(raw))
        at_least = torch.lerp(target, stretched, unpaired[:, None, None, None])
        losses["faded"] = settings.lively * among * aims.faded(result, at_least, water)
    return {name: each.mean() for name, each in losses.items()}


def _chromaticity(pictures: Tensor) -> Tensor:
    means = pictures.mean(3, keepdim=True)
    return means / (means.sum(1, keepdim=True) + 0.15)
