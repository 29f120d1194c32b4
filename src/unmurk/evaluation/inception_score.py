"""The Inception Score (Salimans et al. 2016), which describes a set of pictures rather than one."""

import numpy as np

from unmurk.errors import needs_extra
from unmurk.evaluation.estimates import Estimate
from unmurk.image import Floats, Image, to_float

PARTS = 10
_CLASSES = 1000
_SEED = 2020


class Classifier:
    """Inception-v3 on the CPU."""

    def __init__(self) -> None:
        with needs_extra("train", "the Inception Score"):
            from unmurk.nets.inception import WEIGHTS, pretrained_inception

        self.variant = f"{WEIGHTS}, {PARTS} parts"
        self._network = pretrained_inception()

    def __call__(self, image: Image) -> Floats:
        """The probability of each ImageNet class for a uint8 RGB picture."""
        import torch

        from unmurk.nets.inception import SIDE

        batch = torch.from_numpy(to_float(image) * 2 - 1).permute(2, 0, 1)[None]
        return self._network(torch.nn.functional.interpolate(batch, SIDE, mode="bilinear")).softmax(1)[0].numpy()


class InceptionScore:
    """Keeps a few sums for each part of the set, in place of every picture's probabilities."""

    def __init__(self) -> None:
        self._sums = np.zeros((PARTS, _CLASSES))
        self._entropies = np.zeros(PARTS)
        self._counts = np.zeros(PARTS, int)
        self._random = np.random.default_rng(_SEED)

    def add(self, probabilities: Floats) -> None:
        # Dealing at random among the smallest parts shuffles the set without knowing its size.
        part = self._random.choice(np.flatnonzero(self._counts == self._counts.min()))
        self._sums[part] += probabilities
        self._entropies[part] += _entropy(probabilities.astype(float))
        self._counts[part] += 1

    def estimate(self) -> Estimate:
        """The mean over the parts. The margin is their standard deviation, as is the custom for this score."""
        used = self._counts > 0
        counts = self._counts[used]
        scores = np.exp(_entropy(self._sums[used] / counts[:, None]) - self._entropies[used] / counts)
        return Estimate(float(scores.mean()), float(scores.std()))


def _entropy(probabilities: Image) -> Image:
    return -(probabilities * np.log(np.maximum(probabilities, 1e-300))).sum(axis=-1)
