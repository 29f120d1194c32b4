"""Training `vivid`: CCL-Net's cascade, with a fast model as the first stage and a copy of it as the second."""

from collections.abc import Sequence

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn import functional

from unmurk.media.pairs import Pair
from unmurk.methods import load
from unmurk.methods.catalogue import DEFAULT_METHOD
from unmurk.nets.natural import Corrections, NaturalNet, luma
from unmurk.nets.vgg import VggFeatures
from unmurk.training.export import load_weights
from unmurk.training.losses import contrastive
from unmurk.training.natural.recipe import NaturalRecipe
from unmurk.training.natural.samples import Samples
from unmurk.training.natural.settings import VividSettings
from unmurk.training.recipe import Batch, Losses

_REFERENCES = ("reference", "whole_reference")


class VividRecipe(NaturalRecipe):
    name = "vivid"
    keep_best = False  # It gives up PSNR on purpose.
    settings: VividSettings

    def __init__(self, settings: VividSettings, pairs: Sequence[Pair], accelerator: Accelerator) -> None:
        super().__init__(settings, pairs, accelerator)
        self.samples = Samples(pairs, settings, whole=True)
        self.features = VggFeatures(settings.backbone).pretrained().to(accelerator.device)
        first = settings.start_from or DEFAULT_METHOD
        self.first_stage = NaturalNet(settings.width, lean=load(first).card.recipe.get("lean", 0.0))
        load_weights(self.first_stage.requires_grad_(False).to(accelerator.device), first)

    def compare(self, corrections: Corrections, batch: Batch) -> Losses:
        batch = batch | {key: _saturated(batch[key], self.settings.saturation) for key in _REFERENCES}
        some = batch["paired"].nonzero()[: self.settings.contrastive_batch, 0]
        small, surround = batch["thumbnail"][some], batch["surround"][some]
        raw, positive = (functional.avg_pool2d(each, 2) for each in (small, batch["whole_reference"][some]))
        anchor = Corrections(*(part[some] for part in corrections)).render_whole(raw, surround)
        earlier, _, _ = self.first_stage.predict(small, batch["quantiles"][some], batch["levels"][some])
        # Part of the way to the first stage's result: a negative on top of the anchor would have no direction.
        negative = torch.lerp(raw, earlier.render_whole(raw, surround), self.settings.negative)
        term = contrastive(self.features, *(2 * each - 1 for each in (anchor, positive, negative)))
        return super().compare(corrections, batch) | {"contrastive": self.settings.contrast * term}


def _saturated(pictures: Tensor, amount: float) -> Tensor:
    return torch.lerp(luma(pictures), pictures, amount).clamp(0, 1)
