"""Soft tests of B x 3 x windows x pixels pictures, which say where a loss applies."""

import torch
from torch import Tensor

from unmurk.nets.renderer import luma


def levels_are_enough(stretched: Tensor, raw: Tensor) -> Tensor:
    """From 1 down to 0 where the levels stretch leaves a picture flat, dark, yellow or red."""
    red, green, _ = raw.mean((2, 3)).unbind(1)
    lively = ramp(luma(stretched).std((1, 2, 3)), 0.15, 0.21) * ramp(stretched.mean((1, 2, 3)), 0.2, 0.32)
    return lively * ramp(red / (green + 0.01), 1.2, 1.05) * (1 - yellowness(raw))


def yellowness(raw: Tensor) -> Tensor:
    """1 in yellow water, where nearly everything lacks blue, and 0 where only some things do."""
    _, green, blue = raw.mean(3).unbind(1)
    return ramp(((blue + 0.01) / (green + 0.01)).quantile(0.8, 1), 0.92, 0.72)


def lamp_lit(raw: Tensor) -> Tensor:
    """1 for windows that are pale and nearly grey already."""
    red, green, blue = raw.mean(3).unbind(1)
    return ramp(torch.minimum(red, blue), 0.42, 0.58) * ramp((green - red).abs(), 0.15, 0.06)


def redness(colours: Tensor) -> Tensor:
    return ((colours[:, 0] + 0.05) / (colours[:, 1] + 0.05)).log()


def ramp(values: Tensor, zero: float, one: float) -> Tensor:
    """0 at `zero` and 1 at `one`, in either order, and level beyond them."""
    return ((values - zero) / (one - zero)).clamp(0, 1)


def mean_where(weights: Tensor, values: Tensor, least: float) -> Tensor:
    """A weighted mean along the last axis, which fades out where the weights cover under `least` of it."""
    return (weights * values).mean(1) / (weights.mean(1) + least)
