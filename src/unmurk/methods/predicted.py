"""Methods whose network reads a thumbnail and predicts a correction: `natural` and `vivid`."""

from dataclasses import replace

import numpy as np

from unmurk.correction import Correction
from unmurk.image import Floats, Image, check_image
from unmurk.methods.enhancer import Enhancer, Runtime
from unmurk.methods.levels import levels
from unmurk.methods.model_file import ModelFile, check_inputs, open_session
from unmurk.render.shrink import THUMBNAIL_SIDE, thumbnail

QUANTILES = np.array([0.0005, 0.005, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.995, 0.9995])
OUTPUTS = ["matrix", "bias", "curve", "gain", "offset", "detail", "strength"]
_RANKS = np.rint(QUANTILES * (THUMBNAIL_SIDE**2 - 1)).astype(np.intp)


def network_inputs(small: Floats) -> dict[str, Floats]:
    """A thumbnail as planes, with what follows from their sorted values: NumPy sorts far faster than a graph does."""
    planes = np.ascontiguousarray(small.transpose(2, 0, 1)).clip(0, 1)
    flat = planes.reshape(3, -1)
    ranked = np.sort(flat)
    return {"thumbnail": planes, "quantiles": ranked[:, _RANKS], "levels": levels(flat, ranked)}


def first_correction(outputs: list[Floats]) -> Correction:
    """The first of a network's batch of results."""
    matrix, bias, curve, gain, offset, detail, strength = (batch[0] for batch in outputs)
    return Correction(matrix, bias, curve, gain, offset, detail, float(strength.clip(0, 1)))


class Predicted(Enhancer):
    def __init__(self, model: ModelFile, runtime: Runtime) -> None:
        super().__init__(model.card, runtime)
        # The network is too small to gain from a second thread.
        self._session = open_session(model.content, replace(runtime, threads=1))
        self._inputs = check_inputs(self._session, "thumbnail", "quantiles", "levels")

    def analyse(self, image: Image) -> Correction:
        check_image(image)
        return self._predict(thumbnail(image, self.runtime.threads))

    def _predict(self, small: Floats) -> Correction:
        inputs = network_inputs(small)
        return first_correction(self._session.run(OUTPUTS, {name: inputs[name][None] for name in self._inputs}))
