"""What a camera does to the light that reaches it."""

from dataclasses import dataclass

import numpy as np
from typing_extensions import Self

from unmurk.image import LUMA, Floats

GAMMA = np.float32(2.2)
# From a typical sensor's colours to sRGB's. Its negative terms are what drive red to zero in real photos.
_TYPICAL = np.array([[1.65, -0.53, -0.12], [-0.2, 1.5, -0.3], [0.02, -0.5, 1.48]])
_SHOULDER = 0.7


def mixed(matrix: Floats, pixels: Floats) -> Floats:
    """`matrix` times each pixel. The result lies in memory as planes, on which NumPy's arithmetic is far quicker."""
    return np.moveaxis(np.tensordot(matrix.astype(np.float32), np.moveaxis(pixels, -1, 0), 1), 0, -1)


@dataclass(frozen=True)
class Camera:
    mixing: float = 1.0
    """How strong its colour matrix is: 0 has none, and 1 is typical."""
    white_balance: float = 0.0
    """The share of the way to grey-world that it goes."""
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """Gains after that: a red filter, an underwater mode or a plain error."""
    grey: float = 0.18
    """The mean linear brightness that its auto-exposure aims at."""
    contrast: float = 0.0
    """The share of an S-curve."""
    flare: float = 0.0
    """The level to which black is lifted, as by a flat profile or a misty port."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        balance, tint = 0.9 * rng.random() ** 2.5, rng.lognormal(0, 0.04, 3)
        if rng.random() < 0.14:  # A red filter, made for deeper water than this.
            balance, tint = rng.uniform(0.6, 1), tint * np.array([1.9, 1, 1.1]) ** rng.uniform(0.3, 1.6)
        grey = rng.uniform(0.1, 0.33) if rng.random() < 0.8 else 0.1 * 0.12 ** rng.random()
        flare = rng.uniform(0, 0.12) if rng.random() < 0.15 else 0
        return cls(rng.uniform(0.2, 1.15), balance, tuple(tint), grey, rng.uniform(-0.1, 0.4), flare)

    @property
    def matrix(self) -> Floats:
        return np.eye(3) + self.mixing * (_TYPICAL - np.eye(3))

    def sensed(self, clear: Floats) -> Floats:
        """A picture (... x 3, in 0..1) as linear light in the sensor's own colours."""
        return mixed(np.linalg.inv(self.matrix), clear**GAMMA)

    def develop(self, light: Floats) -> Floats:
        """The picture, in 0..1, that it makes of H x W x 3 linear `light`."""
        metered = light[:: 1 + len(light) // 40, :: 1 + light.shape[1] // 40].reshape(-1, 3)
        gains = (metered.mean(0) + 1e-5) ** -self.white_balance * self.tint
        matrix = self.matrix * gains
        metered = (metered @ matrix.T).clip(0)
        # Highlights set the exposure of a scene that is mostly dark.
        exposure = self.grey / max((metered @ LUMA).mean(), 0.2 * np.quantile(metered.max(1), 0.96), 1e-6)
        level = np.maximum(mixed(matrix * exposure, light), 1e-7) ** (1 / GAMMA)
        level = np.minimum(level, 2 - _SHOULDER)
        level -= np.square(np.maximum(level - _SHOULDER, 0)) / (4 - 4 * _SHOULDER)
        level += float(self.contrast) * level * (1 - level) * (2 * level - 1)
        return (level * float(1 - self.flare) + float(self.flare)).clip(0, 1)
