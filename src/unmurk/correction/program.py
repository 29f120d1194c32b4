"""Putting a correction into the form that the kernel reads."""

from typing import TYPE_CHECKING

import numpy as np

from unmurk.correction.curves import TO_POLYNOMIAL
from unmurk.filters import blurred, box
from unmurk.image import LUMA, Floats
from unmurk.render.shrink import surround
from unmurk.render.tiles import Grade, Numbers, Program

if TYPE_CHECKING:
    from unmurk.correction.value import Correction

_SRGB_POWER, _SRGB_OFFSET = 2.4, 0.055
_EDGE, _EDGE_WINDOW = 0.07, box(5)  # Where the result varies by more than this, clarity would draw a halo.


def as_program(correction: "Correction", small: Floats | None) -> Program:
    """For the picture whose thumbnail is `small`. With None, there is no local contrast."""
    c = correction
    detail, around = np.zeros_like(c.detail), np.zeros((1, 1, 1), np.float32)
    if small is not None:
        detail, around = c.detail, np.stack([surround(small), *([_clarity(c, small)] if c.clarity else [])])
    balances = _rows(c.balance), _rows(c.water_balance)
    return Program(
        _rows(np.column_stack([c.matrix, c.bias])),
        _rows(np.column_stack([c.water_matrix, c.water_bias])),
        _rows(c.curve @ TO_POLYNOMIAL),
        np.float32(c.strength),
        np.float32(c.roll_off),
        np.float32(c.keep_white),
        np.concatenate([c.gain, c.offset, detail, c.water_test], axis=2).transpose(2, 0, 1).copy(),
        np.ascontiguousarray(around, np.float32),
        Grade(c.is_graded, np.float32(c.recovery), *balances, _exposure(c.exposure), np.ascontiguousarray(c.tones)),
    )


def _rows(matrix: Floats) -> tuple[Numbers, ...]:
    return tuple(map(tuple, matrix))


def _exposure(stops: float) -> Numbers:
    """A gain on linear light is two straight lines on sRGB's levels: one along its toe, and one along its power."""
    gain, slope = 2**stops, 2 ** (stops / _SRGB_POWER)
    meeting = _SRGB_OFFSET * (slope - 1) / (gain - slope) if gain != slope else 0
    return tuple(np.array([slope, gain - slope, meeting], np.float32))


def _clarity(correction: "Correction", small: Floats) -> Floats:
    """How much of the original's detail to add at each place: as in a guided filter, none beside a strong edge."""
    stretch = np.clip(LUMA @ correction.matrix.sum(axis=1) * correction.gain.mean(), 1, 4)
    stretch = (1 + correction.strength * (stretch - 1)) * 2 ** (correction.exposure / _SRGB_POWER)
    luma = stretch * (small @ LUMA).astype(np.float32)
    mean, square = blurred(np.stack([luma, luma * luma]), _EDGE_WINDOW, repeat_edge=True)
    return correction.clarity * stretch / (1 + np.square((square - mean * mean) / _EDGE**2))
