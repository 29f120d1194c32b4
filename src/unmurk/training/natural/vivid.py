"""Training `vivid`: CCL-Net's cascade, with a fast model as the first stage and a copy of it as the second."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn import functional

from unmurk.image import Floats
from unmurk.media.pairs import Pair
from unmurk.methods import load
from unmurk.methods.catalogue import DEFAULT_METHOD
from unmurk.nets.renderer import Corrections, luma, render
from unmurk.nets.vgg import VggFeatures
from unmurk.training.losses import contrastive
from unmurk.training.natural.recipe import NaturalRecipe
from unmurk.training.natural.settings import VividSettings
from unmurk.training.recipe import Batch, Losses

_SIDE = 64  # Of the pictures that VGG compares.


class VividRecipe(NaturalRecipe):
    name = "vivid"
    keep_best = False  # It gives up PSNR on purpose.
    settings: VividSettings

    def __init__(self, settings: VividSettings, pairs: Sequence[Pair], accelerator: Accelerator) -> None:
        super().__init__(settings, pairs, accelerator)
        self.samples.whole = True
        self.features = VggFeatures(settings.backbone).pretrained().to(accelerator.device)
        self.first_stage = load(settings.start_from or DEFAULT_METHOD, threads=1)

    def compare(self, corrections: Corrections, batch: Batch) -> Losses:
        amount = 1 + (self.settings.saturation - 1) * (batch["paired"] + batch["simulated"])[:, None, None, None]
        batch = batch | {name: _saturated(batch[name], amount) for name in ("target", "whole_target")}
        losses = super().compare(corrections, batch)
        some = batch["paired"].nonzero()[: self.settings.contrastive_batch, 0]
        if not len(some):
            return losses
        small = batch["thumbnail"][some]
        earlier = np.stack([self._negative(each) for each in small.permute(0, 2, 3, 1).cpu().numpy()])
        pictures = small, batch["whole_target"][some], self.on_device(earlier).permute(0, 3, 1, 2)
        raw, positive, negative = (functional.adaptive_avg_pool2d(each, _SIDE) for each in pictures)
        anchor = render({name: part[some] for name, part in corrections.items()}, raw, batch["surround"][some])
        term = contrastive(self.features, *(2 * each - 1 for each in (anchor, positive, negative)))
        return losses | {"contrastive": self.settings.contrast * term}

    def _negative(self, raw: Floats) -> Floats:
        """Part of the way to the first stage's result: a negative on top of the anchor would have no direction."""
        return replace(self.first_stage.analyse(raw), strength=self.settings.negative).apply(raw, threads=1)


def _saturated(pictures: Tensor, amount: Tensor) -> Tensor:
    return torch.lerp(luma(pictures), pictures, amount).clamp(0, 1)
