"""Running CCL-Net's graph."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from unmurk.filters import resample
from unmurk.image import Floats, Image, from_float, size_within
from unmurk.lab import to_lab8
from unmurk.methods.enhancer import ImageToImage, Runtime
from unmurk.methods.model_file import ModelFile, check_inputs, open_session

FAST_COLOUR_SIZE = 112
_COLOUR_MULTIPLY_ADDS = 1_634_640  # For each pixel that CC-Net reads.
_LOWEST, _SPAN = np.array([[0], [42], [20]]), np.array([[255], [184], [203]])
_SCALED = (255 * (np.arange(256) - _LOWEST) // _SPAN).clip(0, 255).astype(np.uint8)


def to_scaled_lab(rgb: Image) -> Image:
    """uint8 RGB to the authors' uint8 Lab, whose a and b are stretched to the sRGB gamut and truncated."""
    return np.dstack(list(map(np.take, _SCALED, to_lab8(rgb.transpose(2, 0, 1)))))


def signed_planes(levels: Image) -> Floats:
    """H x W x C in 0..255 to C x H x W in -1..1."""
    return np.ascontiguousarray(levels.transpose(2, 0, 1), np.float32) / np.float32(127.5) - 1


def network_inputs(rgb: Image, colour_size: int | None) -> dict[str, Floats]:
    """A batch of one: a uint8 picture in scaled Lab, and its a and b with a long side of at most `colour_size`."""
    lab = to_scaled_lab(rgb)
    chroma: Image = lab[..., 1:].astype(np.float32)
    if colour_size is not None:
        chroma = resample(chroma, *size_within(lab.shape[0], lab.shape[1], colour_size))
    return {"lab": signed_planes(lab)[None], "chroma": signed_planes(chroma)[None]}


class CclNet(ImageToImage):
    colour_size: ClassVar[int | None] = None

    def __init__(self, model: ModelFile, runtime: Runtime) -> None:
        super().__init__(model.card, runtime)
        self._session = open_session(model.content, runtime)
        self._inputs = check_inputs(self._session, "lab", "chroma")

    def restore(self, picture: Floats) -> Floats:
        inputs = network_inputs(from_float(picture, np.uint8), self.colour_size)
        (rgb,) = self._session.run(None, {name: inputs[name] for name in self._inputs})
        return np.ascontiguousarray(rgb[0].transpose(1, 2, 0) + 1) / 2


class CclNetFast(CclNet):
    """The colour stage is 99% of the arithmetic and changes slowly across a picture, so it reads a reduced copy."""

    colour_size = FAST_COLOUR_SIZE

    def __init__(self, model: ModelFile, runtime: Runtime) -> None:
        super().__init__(model, runtime)
        if self.card.kind == "ccl-net":  # The exact method's file, whose card counts the whole picture.
            height, width = size_within(460, 620, FAST_COLOUR_SIZE)
            saved = _COLOUR_MULTIPLY_ADDS * (460 * 620 - height * width)
            self.card = replace(self.card, kind="ccl-net-fast", multiply_adds=self.card.multiply_adds - saved)
