"""A glance at a picture's rim, which shows for most pictures that there is nothing to look for."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from unmurk.image import Floats
from unmurk.scene.probe import EDGES, Indices, Probe, Side, Window, spread

SAMPLES = 32
"""On each side."""


class Rim(NamedTuple):
    window: Window
    colours: Floats
    """Edge x sample x 3, from left to right or from top to bottom."""


def rim_of(probe: Probe, window: Window) -> Rim:
    return Rim(window, probe.at(*_places(window)))


@lru_cache(32)
def _places(window: Window) -> tuple[Indices, Indices]:
    sides = [Side(window, edge) for edge in EDGES]
    rows, columns = zip(
        *(np.broadcast_arrays(*side.locate(spread(side.length, SAMPLES), 0)) for side in sides), strict=True
    )
    return np.array(rows), np.array(columns)
