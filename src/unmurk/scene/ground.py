"""The flat background of a border or a panel."""

from typing import NamedTuple

import numpy as np

from unmurk.image import Floats
from unmurk.scene.probe import distance, middle

_MOST_NOISE = 6
"""Levels of 255."""


def is_grey(colour: Floats, within: float) -> bool:
    return bool(abs(colour[1]) + abs(colour[2]) <= within)


class Ground(NamedTuple):
    colour: Floats
    noise: float = 0.0
    """How far its own pixels commonly stray, as an analogue recording's or a sensor's do."""

    @classmethod
    def of(cls, samples: Floats) -> "Ground":
        """From a run of N x 3 samples, most of which lie on it."""
        colour = middle(samples)
        # Smooth water has noise too, so only greys are allowed any.
        if not is_grey(colour, 2):
            return cls(colour)
        # A gradient strays from its middle, but not from one sample to the next.
        strays = np.sort([distance(samples[1:], colour), distance(samples[1:], samples[:-1])])
        noise = float(strays[:, len(samples) * 2 // 3].min())
        return cls(colour, 1.25 * noise if noise < _MOST_NOISE else 0)

    def off(self, colours: Floats) -> Floats:
        """By how many levels colours differ from it, beyond its noise."""
        apart = distance(colours, self.colour)
        return np.maximum(apart - self.noise, 0) if self.noise else apart
