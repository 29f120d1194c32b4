"""Training `natural` and `tiny`."""

import math
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import onnx
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional

from unmurk.card import Card
from unmurk.image import Image
from unmurk.media.pairs import Pair
from unmurk.methods.catalogue import DEFAULT_METHOD, load
from unmurk.methods.predicted import first_correction, network_inputs
from unmurk.nets.mobilenet import CREDIT
from unmurk.nets.natural import NaturalNet
from unmurk.nets.renderer import Corrections
from unmurk.render.shrink import shrink
from unmurk.training.checkpoint import Checkpoint
from unmurk.training.export import count_multiply_adds, count_parameters, fill, read_weights, to_graph
from unmurk.training.natural.losses import correction_losses
from unmurk.training.natural.samples import Samples
from unmurk.training.natural.settings import NaturalSettings
from unmurk.training.natural.upgrades import upgrade_checkpoint, upgraded_weights
from unmurk.training.recipe import Batch, Losses, Recipe, Stage

_ONE_SIZE = ("recogniser.", "need_head.")


class NaturalRecipe(Recipe[NaturalSettings]):
    name: ClassVar[str] = "natural"
    keep_best: ClassVar[bool] = True
    network: NaturalNet

    def __init__(self, settings: NaturalSettings, pairs: Sequence[Pair], accelerator: Accelerator) -> None:
        super().__init__(settings, pairs, accelerator)
        self.network = NaturalNet(settings.width, settings.dropout, recognises=settings.size == "natural")
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.samples = Samples(pairs, settings, self.network.input_size)

    def start_from(self, name_or_path: str) -> None:
        stored = upgraded_weights(read_weights(name_or_path), load(name_or_path).card.recipe, self.network)
        # Either size can start from the other: what only this one has stays as it was made.
        own = self.network.state_dict()
        fill(self.network, {name: own[name] for name in own if name.startswith(_ONE_SIZE)} | stored, name_or_path)

    def upgrade(self, state: Checkpoint) -> None:
        upgrade_checkpoint(state, self.network)

    def stages(self) -> Iterator[Stage]:
        settings, network = self.settings, self.network
        yield Stage(
            self.name,
            settings.steps,
            self.samples,
            self._losses,
            [self._adam(network, settings.rate)],
            _one_cycle,
            0.995,
            clip=2.0,
            keep_best=self.keep_best and not settings.water,  # Clear water gives up PSNR on purpose.
            prepare=self._prepare,
        )
        adam = self._adam(network.recogniser.gate if network.recogniser else network.need_head, 2e-3)
        yield Stage("gate", settings.gate_steps, self.samples.for_gate, self._gate_losses, [adam], _one_cycle, 0.995)

    def _adam(self, part: nn.Module, rate: float) -> torch.optim.AdamW:
        trained = [parameter for parameter in part.parameters() if parameter.requires_grad]
        return torch.optim.AdamW(trained, rate, weight_decay=self.settings.weight_decay, foreach=True)

    def _prepare(self) -> None:
        """Give a new recogniser its backbone."""
        recogniser = self.network.recogniser
        if recogniser is None or recogniser.centre.any():
            return
        if self.settings.backbone_from == "hub":
            recogniser.backbone.pretrained()
            rng = np.random.default_rng(self.settings.seed)
            recogniser.calibrate(self.on_device(np.stack([self.samples(rng)["thumbnail"] for _ in range(128)])))
        else:
            bundled, frozen = read_weights(DEFAULT_METHOD), ("backbone", "centre", "scale")
            for name, weight in recogniser.state_dict().items():
                if name.startswith(frozen):
                    weight.copy_(bundled[f"recogniser.{name}"])

    def _losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        corrections, need = self.network.predict(*_inputs_of(batch))
        with torch.autocast(need.device.type, enabled=False):
            losses = self.compare(corrections, batch)
            # With no land to tell water from, the gate is left as it is.
            if self.settings.clear and not (self.network.recogniser and self.settings.gate_steps):
                losses["need"] = self._gate_loss(need, batch["land"])
        yield losses

    def _gate_losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        yield {"need": self._gate_loss(self.network.need(*_inputs_of(batch)).float(), batch["land"])}

    def _gate_loss(self, need: Tensor, land: Tensor) -> Tensor:
        """Land and water count alike, however few of a batch are land."""
        weights = torch.lerp(1 / (1.1 - land.mean()), 1 / (0.1 + land.mean()), land)
        return functional.binary_cross_entropy_with_logits(need, 1 - land, weights)

    def compare(self, corrections: Corrections, batch: Batch) -> Losses:
        return correction_losses(corrections, batch, self.settings)

    def restore(self, raw: Image) -> Image:
        corrections = self.network(**{name: self.on_device(each) for name, each in self._inputs(raw).items()})
        return first_correction({name: part.contiguous().cpu().numpy() for name, part in corrections.items()}).apply(
            raw
        )

    def _inputs(self, picture: Image) -> dict[str, Image]:
        side = self.network.input_size
        return {name: values[None] for name, values in network_inputs(shrink(picture, side, side)).items()}

    def export(self) -> tuple[onnx.ModelProto, Card]:
        network = self.network.eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        inputs = {name: torch.tensor(each) for name, each in self._inputs(np.zeros((1, 1, 3), np.uint8)).items()}
        card = Card(
            "tiny" if (self.name, self.settings.size) == ("natural", "tiny") else self.name,
            "A fast correction",
            "correction",
            data=CREDIT if network.recogniser else "",
            input_size=network.input_size,
            parameters=count_parameters(network),
            multiply_adds=count_multiply_adds(network, *inputs.values()),
        )
        return to_graph(network, inputs, list(network(**inputs))), card


def _inputs_of(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    return batch["thumbnail"].contiguous(memory_format=torch.channels_last), batch["quantiles"], batch["levels"]


def _one_cycle(progress: float) -> float:
    return min(0.05 + progress / 0.05, 0.5 + 0.5 * math.cos(math.pi * progress))
