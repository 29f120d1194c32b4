"""CCL-Net's two stages and their cascaded contrastive losses."""

from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np
import onnx
import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn import functional

from unmurk.card import Card
from unmurk.evaluation.protocol import resized
from unmurk.image import Floats, Image, from_float
from unmurk.media.pairs import Pair
from unmurk.methods.ccl_net import FAST_COLOUR_SIZE, network_inputs, signed_planes, to_scaled_lab
from unmurk.nets.ccl_net import CCLNet, lab_to_rgb, shift_chroma
from unmurk.nets.vgg import VggFeatures
from unmurk.training.ccl_net.export import export_ccl_net
from unmurk.training.ccl_net.pointwise import pointwise_stage
from unmurk.training.ccl_net.settings import CclNetSettings
from unmurk.training.data import Pictures, reference_of
from unmurk.training.losses import contrastive, gaussian_ssim
from unmurk.training.recipe import Batch, Losses, Recipe, Sample, Stage


def _lab_square(picture: Image, side: int) -> Image:
    return resized(to_scaled_lab(picture), side, side)


class Crops:
    """The authors' geometry: resize in Lab to 286/256 of the side, crop at random, and flip.

    With several `patches` a side, the crop is a mosaic from all over a picture at the paper's scale. A small one then
    shows both what the network sees of a large one: its fine texture, and its mean colour.
    """

    def __init__(self, pairs: Sequence[Pair], side: int, patches: int = 1) -> None:
        self.pairs, self.side, self.patches = list(pairs), side, patches
        self.whole = round((side if patches == 1 else max(side, 256)) * 286 / 256)
        self.pictures = Pictures(partial(_lab_square, side=self.whole))
        self.shifts: list[Image] = []
        """What the trained CC-Net adds to each raw picture."""

    def __call__(self, rng: np.random.Generator) -> Sample:
        index = rng.integers(len(self.pairs))
        pair = self.pairs[index]
        length, span = -(-self.side // self.patches), self.whole // self.patches
        starts = np.arange(self.patches) * span + rng.integers(span - length + 1, size=2)[:, None]
        rows, columns = (starts[..., None] + np.arange(length)).reshape(2, -1)[:, : self.side]
        window = np.ix_(rows, columns[:: rng.choice([1, -1])])
        sample = {"raw": signed_planes(self.pictures[pair.raw][window])}
        sample["reference"] = signed_planes(self.pictures[reference_of(pair)][window])
        if self.shifts:
            shift = cv2.resize(self.shifts[index].astype(np.float32), (self.whole, self.whole))
            sample["shift"] = shift[window].transpose(2, 0, 1).copy()
        return sample


class CclNetRecipe(Recipe[CclNetSettings]):
    network: CCLNet

    def __init__(self, settings: CclNetSettings, pairs: Sequence[Pair], accelerator: Accelerator) -> None:
        super().__init__(settings, pairs, accelerator)
        self.network = CCLNet(colour=settings.ablation != "no-cc", haze=settings.ablation != "no-hr")
        self.features = None
        self._haze_started = False
        if settings.ablation != "no-cl":
            self.features = VggFeatures(settings.backbone).pretrained().to(accelerator.device)
        for module in filter(None, (self.network, self.features)):
            module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def stages(self) -> Iterator[Stage]:
        settings, network = self.settings, self.network
        if network.colour is not None:
            yield pointwise_stage(network.colour, Crops(self.pairs, 7, 7), settings.colour_warm_up, _hold_then_fall)
            adam = torch.optim.Adam(network.colour.parameters(), settings.colour_rate, betas=(0.5, 0.999))
            crops = Crops(self.pairs, settings.colour_size)
            steps, batch = settings.colour_steps, settings.colour_batch
            yield Stage("colour", steps, crops, self._colour_losses, [adam], _hold_then_fall, batch=batch)
        if network.haze is not None:
            crops = Crops(self.pairs, settings.haze_size // 4 * 4, settings.haze_patches)
            prepare = partial(self._correct_colours, crops)
            adam = torch.optim.Adam(network.haze.parameters(), 3e-3, betas=(0.9, 0.99))
            losses = partial(self._haze_losses, warming=True)
            yield Stage("warm-up", settings.warm_up, crops, losses, [adam], _hold_then_fall, clip=1.0, prepare=prepare)
            adam = torch.optim.Adam(network.haze.parameters(), settings.haze_rate, betas=(0.5, 0.999))
            yield Stage("haze", settings.haze_steps, crops, self._haze_losses, [adam], _hold_then_fall, prepare=prepare)

    def _colour_losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        assert self.network.colour is not None
        raw, reference = batch["raw"], batch["reference"]
        result = shift_chroma(raw, self.network.colour(raw[:, 1:]))
        positive = torch.cat([raw[:, :1], reference[:, 1:]], 1) if self.settings.positive == "chroma" else reference
        samples = [(lab_to_rgb(lab) + 1) / 2 for lab in (result, positive, raw)]
        colour = functional.mse_loss(result[:, 1:], reference[:, 1:])
        yield {"colour": colour} | self._contrast(self.settings.colour_contrast, samples)

    @torch.no_grad()
    def _correct_colours(self, crops: Crops) -> None:
        """Run the frozen CC-Net once a picture, as the paper does, rather than on every batch."""
        self._haze_started = True
        if self.network.colour is None or crops.shifts:
            return
        side = self.settings.cached_size or crops.whole
        for pair in self.pairs:
            lab: Floats = signed_planes(resized(crops.pictures[pair.raw], side, side))
            shift = self.network.colour(self.on_device(lab[None, 1:]))
            crops.shifts.append(shift[0].permute(1, 2, 0).half().cpu().numpy())

    def _haze_losses(self, batch: Batch, step: int, warming: bool = False) -> Iterator[Losses]:
        assert self.network.haze is not None
        raw, reference = lab_to_rgb(batch["raw"]), lab_to_rgb(batch["reference"])
        corrected = lab_to_rgb(shift_chroma(batch["raw"], batch["shift"])) if "shift" in batch else raw
        result = self.network.haze(corrected)
        negative = raw if self.settings.ablation == "raw-negative" else corrected
        structure = 1 - gaussian_ssim(result, reference)
        if warming:
            # On -1..1 values SSIM alone also rewards an inverted channel, and a run that starts that way stays so.
            yield {"structure": structure, "error": 4 * functional.mse_loss(result, reference)}
            return
        yield {"structure": structure} | self._contrast(self.settings.haze_contrast, [result, reference, negative])

    def _contrast(self, weight: float, samples: list[Tensor]) -> Losses:
        if self.features is None:
            return {}
        samples = [each[: self.settings.contrastive_batch] for each in samples]
        return {"contrastive": weight * contrastive(self.features, *samples)}

    def restore(self, raw: Image) -> Image:
        # The exact colour stage would make each check take minutes on a CPU.
        inputs = network_inputs(raw, FAST_COLOUR_SIZE if self.accelerator.device.type == "cpu" else None)
        stages = self.network if self._haze_started else self.network.correct_colour
        rgb = stages(**{name: self.on_device(values) for name, values in inputs.items()})
        return from_float((rgb[0].permute(1, 2, 0).cpu().numpy() + 1) / 2, np.uint8)

    def export(self) -> tuple[onnx.ModelProto, Card]:
        return export_ccl_net(self.network, fast=self.settings.fast)


def _hold_then_fall(progress: float) -> float:
    """Constant for 75 of 150 epochs, then a straight line down."""
    return 1 - max(0, int(150 * progress) + 1 - 75) / 76
