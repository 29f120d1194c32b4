"""What to do to the pixels."""

import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from unmurk.adjustments import Adjustments
from unmurk.card import Card
from unmurk.correction import Correction
from unmurk.correction.look import NEEDS_DISTANCE
from unmurk.errors import UsageError
from unmurk.image import Image, Mask, as_stored, stretched, upright
from unmurk.methods.catalogue import CATALOGUE, DEFAULT_METHOD, Method, load
from unmurk.methods.enhancer import Enhancer, Runtime, SavedLook
from unmurk.options import take
from unmurk.pipeline.arguments import AnyPath
from unmurk.pipeline.distances import Distances
from unmurk.pipeline.evening import Evening
from unmurk.pipeline.framing import Framing
from unmurk.scene.distance import Distance

_SHAPE_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Treatment:
    """Every interface builds one of these, so photos, clips, feeds and the page all agree. It can be pickled."""

    method: Method | Correction = DEFAULT_METHOD
    adjustments: Adjustments = field(default_factory=Adjustments)
    runtime: Runtime = field(default_factory=Runtime)
    framing: Framing = field(default_factory=Framing)
    mask: Mask | None = None
    """The user's, the way up that pictures are shown."""
    evening: Evening = field(default_factory=Evening)
    distances: Distances | None = None

    @classmethod
    def of(
        cls,
        method: Method = DEFAULT_METHOD,
        *,
        correction: Correction | AnyPath | None = None,
        mask: Image | AnyPath | None = None,
        distance: ArrayLike | AnyPath | None = None,
        altitudes: AnyPath | None = None,
        **keywords: Any,
    ) -> Self:
        """From a caller's keywords. The method is loaded now, so that a wrong one is refused before any work."""
        adjustments, runtime, framing = take(Adjustments, keywords), take(Runtime, keywords), take(Framing, keywords)
        evening = take(Evening, keywords)
        if keywords:
            raise TypeError(f"unexpected keyword argument {next(iter(keywords))!r}")
        if correction is not None and not isinstance(correction, Correction):
            correction = Correction.load(correction)
        distances = Distances.of(distance, altitudes)
        if distances and isinstance(method, str) and method == DEFAULT_METHOD:
            method = "sea-thru"
        mask = None if mask is None else _as_mask(mask)
        treatment = cls(correction or method, adjustments, runtime, framing, mask, evening, distances)
        if treatment.enhancer.needs_distance != bool(distances):
            unused = "only sea-thru, and a look that was fitted with distances, can use them"
            raise UsageError(unused if distances else NEEDS_DISTANCE)
        if not correction and isinstance(method, str | os.PathLike) and str(method).lower() not in CATALOGUE:
            return replace(treatment, method=Path(method).absolute())  # A cluster's workers start elsewhere.
        return treatment

    @property
    def enhancer(self) -> Enhancer:
        if isinstance(self.method, Correction):
            return SavedLook(Card("look", "A saved look"), self.runtime, self.method)
        return self.method if isinstance(self.method, Enhancer) else load(self.method, **asdict(self.runtime))

    def on_threads(self, threads: int) -> Self:
        return replace(self, runtime=replace(self.runtime, threads=threads))

    def distance_for(self, source: Path | None, shape: tuple[int, ...], orientation: int = 1) -> Distance | None:
        return None if self.distances is None else self.distances.for_picture(source, shape, orientation)

    def mask_for(self, shape: tuple[int, ...], orientation: int = 1) -> Mask | None:
        """The user's mask, laid over stored pixels. It may be of any size, but must have their proportions."""
        if self.mask is None:
            return None
        mask, (height, width) = as_stored(self.mask, orientation), shape[:2]
        if abs(len(mask) * width / (mask.shape[1] * height) - 1) > _SHAPE_TOLERANCE:
            sizes = [
                f"{size[1]} x {size[0]}" for size in (self.mask.shape, (width, height) if orientation > 4 else shape)
            ]
            raise UsageError("the mask, at {}, does not have the proportions of the picture, at {}".format(*sizes))
        return stretched(mask, height, width)


def _as_mask(given: Image | AnyPath) -> Mask:
    """True where a picture or an array is nearer its brightest than black, and not transparent."""
    if isinstance(given, str | os.PathLike):
        from unmurk.media.photo import read_photo

        photo = read_photo(Path(given))
        levels = photo.pixels.max(axis=2)
        if photo.alpha is not None:
            levels = np.where(photo.alpha > photo.alpha.max() / 2, levels, 0)
        levels = upright(levels, photo.orientation)
    else:
        levels = np.asarray(given)
        if levels.ndim != 2 or levels.size == 0 or levels.dtype.kind not in "buif":
            raise UsageError(f"a mask must be an H x W array that is true on the scene, got shape {levels.shape}")
    mask = levels.copy() if levels.dtype == np.bool_ else levels > levels.max() / 2
    if not mask.any():
        raise UsageError("the mask leaves no scene: it must be white, or true, on what is to be corrected")
    return mask
