"""Training `natural`."""

import math
from collections.abc import Iterator, Sequence
from typing import ClassVar

import onnx
import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn import functional

from unmurk.card import Card
from unmurk.correction.shrink import THUMBNAIL_SIDE, thumbnail
from unmurk.image import Image
from unmurk.media.pairs import Pair
from unmurk.methods.predicted import OUTPUTS, QUANTILES, first_correction, network_inputs
from unmurk.nets.natural import Corrections, NaturalNet, sample_maps
from unmurk.training.export import count_multiply_adds, count_parameters, to_graph
from unmurk.training.losses import window_ssim
from unmurk.training.natural.samples import WINDOW, Samples
from unmurk.training.natural.settings import NaturalSettings
from unmurk.training.recipe import Batch, Losses, Recipe, Stage


class NaturalRecipe(Recipe[NaturalSettings]):
    name: ClassVar[str] = "natural"
    keep_best: ClassVar[bool] = True
    network: NaturalNet

    def __init__(self, settings: NaturalSettings, pairs: Sequence[Pair], accelerator: Accelerator) -> None:
        super().__init__(settings, pairs, accelerator)
        self.network = NaturalNet(settings.width, settings.dropout)
        self.samples = Samples(pairs, settings)

    def stages(self) -> Iterator[Stage]:
        settings = self.settings
        adam = torch.optim.AdamW(self.network.parameters(), settings.rate, weight_decay=settings.weight_decay)
        yield Stage(
            self.name,
            settings.steps,
            self.samples,
            self._losses,
            [adam],
            _one_cycle,
            0.995,
            clip=2.0,
            keep_best=self.keep_best,
        )

    def _losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        corrections, need = self.network.predict(batch["thumbnail"], batch["quantiles"])
        losses = {"need": functional.binary_cross_entropy_with_logits(need, batch["needed"])}
        # Pictures that need nothing teach only the gate, so they cannot water down the corrections.
        needed = batch["needed"].bool()
        if batch["paired"].any():
            corrections = Corrections(*(part[needed].float() for part in corrections))
            with torch.autocast(need.device.type, enabled=False):
                losses |= self.compare(corrections, {name: values[needed] for name, values in batch.items()})
        yield losses

    def compare(self, corrections: Corrections, batch: Batch) -> Losses:
        raw, reference, positions = batch["raw"], batch["reference"], batch["positions"]
        centres = positions[:, :, WINDOW**2 // 2, None]
        result = corrections.render(raw, sample_maps(batch["surround"], positions), centres)
        guard = self.settings.guard * _harm(raw, result)
        paired = batch["paired"].bool()
        result, reference = result[paired], reference[paired]
        return {
            # The logarithm makes this the mean PSNR, which no one bad pair can dominate.
            "error": ((result - reference).square().mean((1, 2, 3)) + 5e-4).log().mean(),
            "structure": self.settings.structure * (1 - window_ssim(result, reference)),
            "guard": guard,
        }

    def restore(self, raw: Image) -> Image:
        inputs = {name: self.on_device(values[None]) for name, values in network_inputs(thumbnail(raw)).items()}
        return first_correction([part.cpu().numpy() for part in self.network(**inputs)]).apply(raw)

    def export(self) -> tuple[onnx.ModelProto, Card]:
        inputs = {
            "thumbnail": torch.zeros(1, 3, THUMBNAIL_SIDE, THUMBNAIL_SIDE),
            "quantiles": torch.zeros(1, 3, len(QUANTILES)),
        }
        sizes = count_parameters(self.network), count_multiply_adds(self.network, *inputs.values())
        card = Card(self.name, "A fast correction", "correction", parameters=sizes[0], multiply_adds=sizes[1])
        return to_graph(self.network, inputs, OUTPUTS), card


def _harm(raw: Tensor, result: Tensor) -> Tensor:
    """Faults that many references share, and that a viewer minds more than a score does."""
    red, green, blue = raw.mean(3).unbind(1)
    new_red, new_green, new_blue = result.mean(3).unbind(1)
    smooth = (1.5 - raw[:, 1].std(2) / 0.008).clamp(0, 1)
    open_water = smooth * ((torch.maximum(green, blue) - red) / 0.15).clamp(0, 1) * (green > red)
    purple = open_water * (new_red - new_green + 0.02).relu()
    brown = open_water * ((blue - green) / 0.08).clamp(0, 1) * (new_red - 0.7 * new_blue).relu()
    # Where next to no red reached the sensor, any that shows is made up.
    invented_red = (1 - 4 * red / (green + 0.01)).clamp(0, 1) * (new_red - 1.1 * new_green - 0.01).relu()
    blown = (result.amax(1) - raw.amax(1).clamp(min=0.93)).relu()
    crushed = (raw.amax(1).clamp(max=0.06) - result.amax(1)).relu()
    dim = (0.3 - result.mean((1, 2, 3))).relu()
    return (5 * (purple + invented_red) + 3 * brown).mean() + 4 * (blown + crushed).mean() + 0.7 * dim.mean()


def _one_cycle(progress: float) -> float:
    return min(0.05 + progress / 0.05, 0.5 + 0.5 * math.cos(math.pi * progress))
