"""Put a clear picture under water, by the image-formation model that the UW-CVGAN paper starts from.

In linear light, each channel arrives as  scene * t + veil * (1 - t),  where  t = exp(-attenuation * distance).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from unmurk.image import Floats

_GAMMA = np.float32(2.2)
# Attenuation per metre and veiling light, as R, G, B, for kinds of water that `random` mixes.
_KINDS = np.array(
    [
        [[0.45, 0.08, 0.05], [0.005, 0.13, 0.42]],  # open ocean
        [[0.45, 0.10, 0.11], [0.010, 0.30, 0.36]],  # lagoon
        [[0.50, 0.18, 0.34], [0.040, 0.32, 0.14]],  # green coast
        [[0.42, 0.34, 0.52], [0.190, 0.26, 0.11]],  # silt
    ]
)


@dataclass(frozen=True)
class Water:
    attenuation: tuple[float, float, float] = (0.42, 0.13, 0.14)
    """Per metre."""
    veil: tuple[float, float, float] = (0.02, 0.24, 0.30)
    """The colour of open water, in linear light."""
    depth: float = 1.0
    """Metres of water that daylight crosses before it reaches the scene."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        attenuation, veil = np.tensordot(rng.dirichlet([0.4, 0.4, 0.3, 0.15]), _KINDS, 1)
        return cls(tuple(attenuation * rng.uniform(0.7, 1.4)), tuple(veil * rng.uniform(0.4, 1.3)), rng.uniform(0, 3))

    def submerge(self, clear: Floats, distance: ArrayLike) -> Floats:
        """`clear` (... x 3, in 0..1) as seen through `distance` metres, a number or one for each pixel."""
        attenuation = np.array(self.attenuation, np.float32)
        transmission = np.exp(-attenuation * np.asarray(distance, np.float32)[..., None])
        daylight = np.exp((attenuation.min() - attenuation) * np.float32(self.depth))
        seen = clear**_GAMMA * daylight * transmission + np.array(self.veil, np.float32) * (1 - transmission)
        return seen ** (1 / _GAMMA)
