"""What water does to light, by the image-formation model that the UW-CVGAN paper starts from.

In linear light, each channel arrives as  scene * light * t + veil * (1 - t),  where  t = exp(-attenuation * distance).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from unmurk.image import LUMA, Floats
from unmurk.water.camera import GAMMA

# Attenuation per metre and veiling light, as a sensor's R, G, B, for kinds of water that `random` mixes.
_KINDS = np.array(
    [
        [[0.45, 0.09, 0.05], [0.04, 0.30, 0.85]],  # open ocean
        [[0.45, 0.08, 0.09], [0.07, 0.50, 0.62]],  # lagoon
        [[0.42, 0.14, 0.26], [0.17, 0.52, 0.32]],  # green coast
        [[0.34, 0.24, 0.62], [0.38, 0.46, 0.07]],  # yellow lake or river
        [[0.30, 0.27, 0.33], [0.36, 0.42, 0.34]],  # silt
    ]
)
_COMMONNESS = (0.26, 0.26, 0.24, 0.11, 0.13)

# How far blue leads green in open water, and the colour that it should have then: from yellow water to deep blue.
_BLUENESS = (-0.55, -0.15, 0.0, 0.2, 0.5, 0.8)
_CLEAR = np.array([(0.7, 1, 0.8), (0.44, 1, 1.0), (0.28, 1, 1.25), (0.18, 1, 1.75), (0.15, 1, 2.8), (0.2, 1, 5)])
_CLEAR_GREY = np.array([0.78, 1, 1.1], np.float32)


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
        """A mix of ocean, lagoon, green, yellow and silty water, usually led by one of them."""
        shares = rng.dirichlet(np.multiply(_COMMONNESS, 0.9))
        attenuation, veil = np.tensordot(shares, _KINDS, 1) * rng.lognormal(0, 0.15, (2, 3))
        return cls(tuple(attenuation), tuple(veil * rng.uniform(0.3, 0.8)), 7 * rng.random() ** 1.6)

    @property
    def daylight(self) -> Floats:
        """The colour of the light that reaches the scene, with its strongest channel at 1."""
        attenuation = np.array(self.attenuation, np.float32)
        return np.exp((attenuation.min() - attenuation) * np.float32(self.depth))

    def transmission(self, distance: ArrayLike) -> Floats:
        """The share of each channel that crosses `distance` metres, along a new last axis."""
        losses = np.multiply.outer(np.array(self.attenuation, np.float32), np.asarray(distance, np.float32))
        return np.moveaxis(np.exp(-losses), 0, -1)

    def carry(self, light: Floats, distance: ArrayLike, glow: ArrayLike = 1) -> Floats:
        """Linear `light` (... x 3) after `distance` metres of water, whose veil is `glow` times as bright."""
        transmission = self.transmission(distance)
        veiled = (1 - transmission) * np.array(self.veil, np.float32)
        return light * transmission + veiled * np.asarray(glow, np.float32)[..., None]

    def submerge(self, clear: Floats, distance: ArrayLike) -> Floats:
        """`clear` (... x 3, in 0..1) as seen through `distance` metres, a number or one for each pixel."""
        return self.carry(clear**GAMMA * self.daylight, distance) ** (1 / GAMMA)


def clear_hue(seen: Floats) -> Floats:
    """The colour, at a luma of 1, that open water should have where a camera saw `seen` (... x 3).

    Blue water stays blue, green becomes teal, yellow becomes a dull green, and grey gains a little blue.
    """
    red, green, blue = np.moveaxis(seen, -1, 0) + np.float32(0.01)
    blueness = (blue - green) / (blue + green)
    hue = np.stack([np.interp(blueness, _BLUENESS, channel) for channel in _CLEAR.T], -1).astype(np.float32)
    tinted = (2.2 * (1 - np.minimum(red, blue) / np.maximum(green, blue))).clip(0, 1)
    hue = _CLEAR_GREY + tinted[..., None] * (hue - _CLEAR_GREY)
    return hue / (hue @ LUMA)[..., None]
