"""Tone curves: Bezier curves of degree five, which never turn back while their control points rise."""

from math import comb

import numpy as np

from unmurk.image import Floats

CONTROL_POINTS = 6
STRAIGHT = np.linspace(0, 1, CONTROL_POINTS, dtype=np.float32)

# Control points times this matrix give polynomial coefficients, constant first.
TO_POLYNOMIAL = np.array(
    [
        [(-1) ** (power + point) * comb(5, power) * comb(power, point) for power in range(CONTROL_POINTS)]
        for point in range(CONTROL_POINTS)
    ],
    np.float32,
)


def basis(levels: Floats) -> Floats:
    """Each control point's weight at `levels` in 0..1, along a new last axis."""
    powers: Floats = np.power(levels[..., None], np.arange(CONTROL_POINTS, dtype=np.float32))
    return powers @ TO_POLYNOMIAL.T
