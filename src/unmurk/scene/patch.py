"""One piece of a surround, and the mask that several make."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from unmurk.image import Mask
from unmurk.scene.ground import Ground
from unmurk.scene.probe import LEFT, Indices, Side, Window


class Patch(NamedTuple):
    """What lies between a side and the scene: a bar, a panel, a box, or part of a curved border."""

    side: Side
    depths: Indices
    """How far it reaches along each of the side's rays."""
    ground: Ground

    @classmethod
    def straight(cls, side: Side, depth: int, ground: Ground) -> "Patch":
        return cls(side, np.full(side.length, depth), ground)


def mask_without(patches: Iterable[Patch], whole: Window) -> Mask:
    """True wherever no patch lies."""
    mask = np.ones((whole.height, whole.width), bool)
    for side, depths, _ in patches:
        view, least, most = side.view(mask), depths.min(), depths.max()
        view[:least] = False
        # Both loops write along the mask's rows, which is many times quicker than down its columns.
        if side.edge < LEFT:
            short = depths.astype(np.int32)
            for depth in range(least, most):
                view[depth] &= short <= depth
        else:
            for ray in np.flatnonzero(depths > least):
                view[: depths[ray], ray] = False
    return mask
