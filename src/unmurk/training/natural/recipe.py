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
from unmurk.image import Image
from unmurk.media.pairs import Pair
from unmurk.methods.predicted import OUTPUTS, QUANTILES, first_correction, network_inputs
from unmurk.nets.natural import Corrections, NaturalNet, apply_levels, sample_maps
from unmurk.render.shrink import THUMBNAIL_SIDE, thumbnail
from unmurk.training.export import count_multiply_adds, count_parameters, to_graph
from unmurk.training.losses import ssim_of_windows
from unmurk.training.natural.harm import false_colour, lost_tones, uneven_colour
from unmurk.training.natural.samples import WINDOW, Samples
from unmurk.training.natural.settings import NaturalSettings
from unmurk.training.recipe import Batch, Losses, Recipe, Stage


class NaturalRecipe(Recipe[NaturalSettings]):
    name: ClassVar[str] = "natural"
    keep_best: ClassVar[bool] = True
    network: NaturalNet

    def __init__(self, settings: NaturalSettings, pairs: Sequence[Pair], accelerator: Accelerator) -> None:
        super().__init__(settings, pairs, accelerator)
        self.network = NaturalNet(settings.width, settings.dropout, settings.lean or 0.0)
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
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
        small = batch["thumbnail"].contiguous(memory_format=torch.channels_last)
        corrections, need, batch["enough"] = self.network.predict(small, batch["quantiles"], batch["levels"])
        losses = {"need": functional.binary_cross_entropy_with_logits(need, batch["needed"])}
        # Pictures that need nothing teach only the gate, so they cannot water down the corrections.
        needed = batch["needed"].bool()
        if batch["paired"].any():
            corrections = Corrections(*(part[needed].float() for part in corrections))
            with torch.autocast(need.device.type, enabled=False):
                losses |= self.compare(corrections, {name: values[needed] for name, values in batch.items()})
        yield losses

    def compare(self, corrections: Corrections, batch: Batch) -> Losses:
        raw, positions, levels = batch["raw"], batch["positions"], batch["levels"]
        level = corrections.level(raw, sample_maps(batch["surround"], positions), positions[:, :, WINDOW**2 // 2, None])
        result = corrections.tone(raw, level)
        harm = false_colour(raw, result) + lost_tones(raw, level, result) + uneven_colour(corrections)
        levelled = apply_levels(levels, raw.flatten(2)).view_as(raw)
        # Which look a reference has is partly chance. Counting the levels stretch as a second reference says so,
        # where the network would otherwise learn each pair's luck by heart.
        anchor = self.settings.anchor * batch["enough"]
        paired = batch["paired"] * (1 - anchor)
        losses = {
            "reference": (paired * self._distance(result, batch["reference"], 3e-3)).mean(),
            "levels": (anchor * self._distance(result, levelled, 1e-3)).mean(),
            "guard": self.settings.guard * harm,
        }
        if self.settings.teacher:
            weight = self.settings.teacher * (1 - batch["enough"])
            losses["teacher"] = (weight * self._distance(result, batch["taught"], 3e-3)).mean()
        if self.settings.caution:
            before, after = ((_squared_error(each, batch["reference"]) + 1e-4).log() for each in (raw, result))
            losses["caution"] = self.settings.caution * (batch["paired"] * (after - before + 0.1).relu()).mean()
        return losses

    def _distance(self, result: Tensor, target: Tensor, floor: float) -> Tensor:
        # The logarithm makes this each picture's PSNR, so that no one bad pair can dominate.
        error = (_squared_error(result, target) / floor).log1p()
        return error + self.settings.structure * (1 - ssim_of_windows(result, target).mean((1, 2)))

    def restore(self, raw: Image) -> Image:
        inputs = {name: self.on_device(values[None]) for name, values in network_inputs(thumbnail(raw)).items()}
        return first_correction([part.contiguous().cpu().numpy() for part in self.network(**inputs)]).apply(raw)

    def export(self) -> tuple[onnx.ModelProto, Card]:
        self.network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        inputs = {
            "thumbnail": torch.zeros(1, 3, THUMBNAIL_SIDE, THUMBNAIL_SIDE),
            "quantiles": torch.zeros(1, 3, len(QUANTILES)),
            "levels": torch.zeros(1, 3, 4),
        }
        sizes = count_parameters(self.network), count_multiply_adds(self.network, *inputs.values())
        card = Card(self.name, "A fast correction", "correction", parameters=sizes[0], multiply_adds=sizes[1])
        return to_graph(self.network, inputs, OUTPUTS), card


def _squared_error(result: Tensor, target: Tensor) -> Tensor:
    return (result - target).square().mean((1, 2, 3))


def _one_cycle(progress: float) -> float:
    return min(0.05 + progress / 0.05, 0.5 + 0.5 * math.cos(math.pi * progress))
