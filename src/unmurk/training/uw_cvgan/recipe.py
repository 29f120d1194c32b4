"""UW-CVGAN's two phases: reconstruct any picture, then enhance."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from accelerate import Accelerator
from torch import Tensor

from unmurk.card import Card
from unmurk.filters import resample
from unmurk.image import Image, from_float
from unmurk.media.pairs import Pair, pictures_by_key
from unmurk.methods.ccl_net import signed_planes
from unmurk.methods.uw_cvgan import OVERVIEW, TILE
from unmurk.nets.uw_cvgan import SHAPES, Codebook, Generator, patch_discriminator
from unmurk.nets.vgg import VggFeatures
from unmurk.training.data import reference_of
from unmurk.training.recipe import Batch, Losses, Recipe, Stage
from unmurk.training.uw_cvgan import losses
from unmurk.training.uw_cvgan.export import export_uw_cvgan
from unmurk.training.uw_cvgan.linear_start import start_linear
from unmurk.training.uw_cvgan.muon import MuonAdam
from unmurk.training.uw_cvgan.samples import Tiles
from unmurk.training.uw_cvgan.settings import UwCvganSettings

_BETAS = (0.5, 0.9)
_STARTING_PICTURES = 48
_STEPS = (0.25, 2.5)
"""The finest and coarsest rounding in training: packets of about 1,000 and 250 bytes."""
_BITS_WEIGHT = 0.03


class UwCvganRecipe(Recipe[UwCvganSettings]):
    scored_size = (TILE, TILE)
    network: Generator

    def __init__(self, settings: UwCvganSettings, pairs: Sequence[Pair], accelerator: Accelerator) -> None:
        super().__init__(settings, pairs, accelerator)
        references = [reference_of(pair) for pair in pairs]
        others = pictures_by_key(Path(settings.pictures)).values() if settings.pictures else []
        self.alone = Tiles([(path, path) for path in (*references, *others)], settings.zoom)
        self.paired = Tiles([(pair.raw, reference_of(pair)) for pair in pairs], settings.zoom)
        self.network = Generator(SHAPES[settings.network], codebook=settings.ablation == "codebook")
        if SHAPES[settings.network].lean:
            rng = np.random.default_rng(settings.seed)
            tiles = np.stack([self.alone(rng)["tile"] for _ in range(_STARTING_PICTURES)])
            start_linear(self.network, torch.from_numpy(tiles))
        self.companions["discriminator"] = patch_discriminator(settings.discriminator_width)
        self.features = None
        if settings.perceptual_weight:
            self.features = VggFeatures("vgg16", last=True).pretrained().to(accelerator.device)
            del self.features.features[list(self.features.taps)[settings.perceptual_layers - 1] + 1 :]
        for module in filter(None, (self.network, self.features)):
            module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def stages(self) -> Iterator[Stage]:
        settings, first = self.settings, self.settings.reconstruction_steps
        yield self._stage("reconstruction", self.alone, 0, first)
        yield self._stage("enhancement", self.paired, first, settings.enhancement_steps)

    def _stage(self, name: str, tiles: Tiles, before: int, steps: int) -> Stage:
        settings, terms = self.settings, partial(self._losses, before)
        critic = torch.optim.Adam(self.companions["discriminator"].parameters(), settings.rate, betas=_BETAS)
        if settings.optimiser == "adam":
            adam = torch.optim.Adam(self.network.parameters(), settings.rate, betas=_BETAS)
            return Stage(name, steps, tiles, terms, [adam, critic])
        total = settings.reconstruction_steps + settings.enhancement_steps

        def rate(progress: float) -> float:
            """A short rise in each phase, and one straight fall over both."""
            return min(1, (progress * steps + 1) / 30) * (1 - (before + progress * steps) / total)

        optimisers = [MuonAdam(self.network, settings.rate), critic]
        return Stage(name, steps, tiles, terms, optimisers, rate, averaging=0.99, clip=1.0)

    def _losses(self, before: int, batch: Batch, step: int) -> Iterator[Losses]:
        settings, target = self.settings, batch["target"]
        result, terms = self._generate(batch)
        top, left = torch.randint(TILE - settings.judged_side + 1, (2,)).tolist()
        crop = np.s_[: settings.judged_batch, :, top : top + settings.judged_side, left : left + settings.judged_side]
        error = result - target
        reconstruction = {"l1": error.abs().mean()}
        if self.features is not None:
            distance = losses.perceptual(self.features, result[crop], target[crop])
            reconstruction["perceptual"] = settings.perceptual_weight * distance
        if settings.ssim_weight:
            # Windows that moved with the network's own grid would never see its seams.
            shifted = np.s_[..., top % 5 :, left % 5 :]
            reconstruction["structure"] = settings.ssim_weight * losses.dissimilarity(result[shifted], target[shifted])
        if settings.ablation != "no-gdl":
            terms["gdl"] = losses.gradient_difference(error)
        if before + step < settings.adversarial_start:
            yield reconstruction | terms
            return
        discriminator, last = self.companions["discriminator"], self.network.decoder[-1].get_parameter("weight")
        adversarial = -discriminator(result[crop]).float().mean()
        weight = losses.adaptive_weight(
            torch.stack([*reconstruction.values()]).sum(), adversarial, last, self.accelerator
        )
        yield reconstruction | terms | {"adversarial": settings.adversarial_weight * weight * adversarial}
        yield {"discriminator": losses.hinge(discriminator(target[crop]), discriminator(result[crop].detach()))}

    def _generate(self, batch: Batch) -> tuple[Tensor, Losses]:
        """The generator's pictures, and its bottleneck's own terms."""
        z, bottleneck = self.network.latent(batch["tile"], batch["overview"]), self.network.bottleneck
        code, terms = bottleneck(z), {}
        if isinstance(bottleneck, Codebook):
            terms["codebook"] = bottleneck.loss(z)
        elif self.settings.quantised:
            chance, coarseness = torch.rand(2, len(code), 1, 1, 1, device=code.device)
            chosen, step = chance < self.settings.quantised, _STEPS[0] * (_STEPS[1] / _STEPS[0]) ** coarseness
            terms["bits"] = _BITS_WEIGHT * (chosen * (1 + code.abs() / step).log2()).mean()
            code = code + chosen * ((code / step).round() * step - code).detach()
        return self.network.decode(code).float(), terms

    def restore(self, raw: Image) -> Image:
        inputs = (self.on_device(signed_planes(each)[None]) for each in (raw, resample(raw, OVERVIEW, OVERVIEW)))
        return from_float((self.network(*inputs)[0].permute(1, 2, 0).cpu().numpy() + 1) / 2, np.uint8)

    def export(self) -> tuple[onnx.ModelProto, Card]:
        return export_uw_cvgan(self.network)
