"""What is undone pixel by pixel before a correction: the water over each distance, and then uneven light."""

from dataclasses import dataclass, replace

import numpy as np

from unmurk.adjustments import Adjustments
from unmurk.correction.grey import nearness
from unmurk.correction.lighting import even_planes, evened
from unmurk.correction.optics import Optics
from unmurk.image import Floats, Image
from unmurk.planes import Planes
from unmurk.scene.distance import Distance


@dataclass(frozen=True, eq=False)
class Preparation:
    """It covers the scene's box."""

    original: Floats
    """The thumbnail before it."""
    gains: Floats | None = None
    water: tuple[Optics, Distance] | None = None
    strength: float = 1

    def apply(self, image: Image, strength: float = 1, threads: int | None = None) -> Image:
        strength *= self.strength
        if self.water is not None:
            optics, distance = self.water
            image = optics.restore(image, distance.for_pixels(image, threads), strength, threads)
        return image if self.gains is None else evened(image, self.gains, strength, threads)

    def apply_to_planes(self, planes: Planes, strength: float, threads: int | None) -> None:
        if self.gains is not None:
            even_planes(planes, self.gains, strength * self.strength, threads)

    def times(self, gains: Floats) -> "Preparation":
        return replace(self, gains=gains if self.gains is None else self.gains * gains)


def with_grey_moved(adjustments: Adjustments, before: Floats, after: Floats, share: float = 1) -> Adjustments:
    """With the grey point as it looks once the pixels of `before` have gone `share` of the way to `after`."""
    if adjustments.grey is None:
        return adjustments
    colour = np.divide(adjustments.grey, 255)
    change = np.average((after - before).reshape(-1, 3), axis=0, weights=nearness(before, colour).ravel())
    return replace(adjustments, grey=tuple(255 * (colour + share * change).clip(0, 1)))
