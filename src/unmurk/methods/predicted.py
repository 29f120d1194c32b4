"""Methods whose network reads a small copy of a picture and predicts a correction: `natural` and `tiny`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unmurk.correction import Correction
from unmurk.correction.value import NEUTRAL
from unmurk.image import Floats, Image, check_image
from unmurk.methods.enhancer import Enhancer, Runtime
from unmurk.methods.levels import levels
from unmurk.methods.model_file import ModelFile, check_inputs, open_session
from unmurk.render.shrink import THUMBNAIL_SIDE, shrink, thumbnail

QUANTILES = np.array([0.0005, 0.005, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.995, 0.9995])
_RANKS = np.rint(QUANTILES * (THUMBNAIL_SIDE**2 - 1)).astype(np.intp)


def network_inputs(square: Floats, small: Floats | None = None) -> dict[str, Floats]:
    """A square copy as planes, with what follows from its sorted values: NumPy sorts far faster than a graph does.

    `small` is its thumbnail, if you have it.
    """
    planes = flat = _planes(square)
    if len(square) != THUMBNAIL_SIDE:
        flat = _planes(thumbnail(square, threads=1) if small is None else small)
    flat = flat.reshape(3, -1)
    ranked = np.sort(flat)
    return {"thumbnail": planes, "quantiles": ranked[:, _RANKS], "levels": levels(flat, ranked)}


def _planes(picture: Floats) -> Floats:
    return np.ascontiguousarray(picture.transpose(2, 0, 1)).clip(0, 1)


def first_correction(outputs: Mapping[str, Floats]) -> Correction:
    """The first of a network's batch of results, which are named after the fields that it predicts."""
    parts: dict[str, Any] = {name: batch[0] for name, batch in outputs.items()}
    return Correction(**{name: part if part.ndim else part.clip(0, 1) for name, part in parts.items()})


class Predicted(Enhancer):
    def __init__(self, model: ModelFile, runtime: Runtime) -> None:
        super().__init__(model.card, runtime)
        # The network is too small to gain from a second thread.
        self._session = open_session(model.content, replace(runtime, threads=1))
        self._inputs = check_inputs(self._session, "thumbnail", "quantiles", "levels")
        self._side = model.card.input_size or THUMBNAIL_SIDE
        self._outputs = [output.name for output in self._session.get_outputs() if output.name in NEUTRAL]

    def analyse(self, image: Image) -> Correction:
        check_image(image)
        inputs = network_inputs(shrink(image, self._side, self._side, self.runtime.threads))
        outputs = self._session.run(self._outputs, {name: inputs[name][None] for name in self._inputs})
        return first_correction(dict(zip(self._outputs, outputs, strict=True)))
