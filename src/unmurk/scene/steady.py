"""The scene of a clip or a feed, held steady from frame to frame."""

import numpy as np

from unmurk.image import Image
from unmurk.planes import Planes
from unmurk.scene.probe import Mask
from unmurk.scene.surround import find_scene


class SteadyScene:
    """Shown every frame in order, it says which pixels are the scene."""

    def __init__(self) -> None:
        self._mask: Mask | None = None

    def see(self, frame: Image | Planes, seconds: float) -> Mask | None:
        """True on the scene, or None when all is scene. It is the same array for as long as it does not change."""
        found = find_scene(frame)
        if found is None or self._mask is None or not np.array_equal(found, self._mask):
            self._mask = found
        return self._mask
