"""`Correction`'s formula up to grading, in PyTorch, so that gradients pass through it."""

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.correction.curves import TO_POLYNOMIAL
from unmurk.image import LUMA

Corrections = dict[str, Tensor]
"""A batch of `unmurk.Correction`: its fields by name, behind a batch axis. Those of grading are not read."""


def render(corrections: Corrections, pictures: Tensor, surround: Tensor) -> Tensor:
    """Correct B x 3 x H x W `pictures`. `surround` is B x 1 x h x w, the blurred luma of their thumbnails."""
    identity = torch.eye(2, 3, device=pictures.device).expand(len(pictures), 2, 3)
    positions = functional.affine_grid(identity, list(pictures.shape), align_corners=False)
    level, _ = levelled(corrections, pictures, sample_maps(surround, positions), positions)
    return toned(corrections, pictures, level)


def levelled(corrections: Corrections, pixels: Tensor, around: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    """The formula's `level`, before any clipping, and its water test, for B x 3 x H x W `pixels` from anywhere.

    `around` is the blurred luma at each pixel. `positions` is B x H x W x 2, or B x H x 1 x 2 when each row is one
    small window, and gives x and y from -1 to 1 across the picture.
    """
    maps = torch.cat([corrections[name] for name in ("gain", "offset", "detail", "water_test")], 3)
    gain, offset, detail, slopes, test = sample_maps(maps.permute(0, 3, 1, 2), positions).split([3, 3, 1, 3, 1], 1)
    test = test + (slopes * pixels).sum(1, keepdim=True)
    subject = affine(corrections["matrix"], corrections["bias"], pixels)
    water = affine(corrections["water_matrix"], corrections["water_bias"], pixels)
    level = torch.addcmul(subject, smoothstep(test), water) * gain + offset + detail * (luma(pixels) - around)
    white = _each(corrections["keep_white"]) * (10 * pixels.amin(1, keepdim=True) - 9).clamp(0, 1).square()
    return torch.lerp(level, 1 + _each(corrections["roll_off"]), white), test


def toned(corrections: Corrections, pixels: Tensor, level: Tensor) -> Tensor:
    """The rest of the formula."""
    roll_off = _each(corrections["roll_off"])
    level = torch.minimum(level.relu(), 1 + roll_off)
    level = level - (level - (1 - roll_off)).relu().square() / (4 * roll_off).clamp(min=1e-6)
    *lower, curved = (corrections["curve"] @ pixels.new_tensor(TO_POLYNOMIAL))[..., None, None].unbind(2)
    for coefficient in reversed(lower):
        curved = torch.addcmul(coefficient, curved, level)
    return torch.lerp(pixels, curved.clamp(0, 1), _each(corrections["strength"]))


def affine(matrix: Tensor, bias: Tensor, pixels: Tensor) -> Tensor:
    return torch.baddbmm(bias[..., None], matrix, pixels.flatten(2)).view_as(pixels)


def smoothstep(values: Tensor) -> Tensor:
    values = values.clamp(0, 1)
    return values * values * (3 - 2 * values)


def sample_maps(maps: Tensor, positions: Tensor) -> Tensor:
    return functional.grid_sample(maps, positions, padding_mode="border", align_corners=False)


def luma(pictures: Tensor) -> Tensor:
    return (pictures.new_tensor(LUMA)[:, None, None] * pictures).sum(1, keepdim=True)


def _each(values: Tensor) -> Tensor:
    return values[:, None, None, None]
