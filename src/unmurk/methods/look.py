"""What to do to the pixels: a method or a saved correction, with the user's adjustments."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from unmurk.correction import Correction
from unmurk.correction.value import check_strength, check_warmth
from unmurk.errors import UsageError
from unmurk.image import Image, as_stored, check_image, upright
from unmurk.methods.catalogue import DEFAULT_METHOD, load
from unmurk.methods.enhancer import Enhancer
from unmurk.threads import thread_count

Method = str | os.PathLike[str] | Enhancer
Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Look:
    """Every interface builds one of these, so photos, clips, feeds and the page all agree. It can be pickled."""

    method: Method = DEFAULT_METHOD
    strength: float = 1.0
    warmth: float = 0.0
    grey: Colour | None = None
    """A colour of the original (R, G, B in 0..255) that should come out grey."""
    correction: Correction | None = None
    """Applied to every picture, in place of the method."""
    device: str = "cpu"
    threads: int | None = None
    working_size: int | None = None

    def __post_init__(self) -> None:
        check_strength(self.strength)
        check_warmth(self.warmth)
        thread_count(self.threads)
        if self.grey is not None and not (len(self.grey) == 3 and all(0 <= level <= 255 for level in self.grey)):
            raise UsageError(f"grey must be three levels between 0 and 255, got {self.grey}")

    @classmethod
    def of(cls, *, correction: Correction | str | os.PathLike[str] | None = None, **options: Any) -> Self:
        """Build from a caller's keywords, where `correction` may also be the path of a saved one."""
        if correction is not None and not isinstance(correction, Correction):
            correction = Correction.load(correction)
        return cls(correction=correction, **options)

    @property
    def enhancer(self) -> Enhancer:
        if isinstance(self.method, Enhancer):
            return self.method
        return load(self.method, device=self.device, threads=self.threads, working_size=self.working_size)

    def analyse(self, shown: Image) -> Correction:
        """The correction for an upright picture, before the user's adjustments."""
        return self.correction or self.enhancer.analyse(shown)

    def adjust(self, correction: Correction, shown: Image) -> Correction:
        """Add the grey point, warmth and strength to a correction for the upright picture `shown`."""
        if self.grey is not None:
            # A locked correction must stay one correction, so it does not look at the picture.
            correction = correction.with_grey(np.divide(self.grey, 255), None if self.correction else shown)
        return correction.with_warmth(self.warmth).with_strength(self.strength)

    def apply(self, image: Image, orientation: int = 1) -> Image:
        """Enhance stored pixels, judging them the way up that their EXIF `orientation` shows them."""
        check_image(image)
        shown = upright(image, orientation)
        plain = self.correction is None and self.grey is None and self.warmth == 0
        if plain and (orientation == 1 or self.enhancer.is_exact_for(image)):
            return np.ascontiguousarray(as_stored(self.enhancer(shown, self.strength), orientation))
        correction = self.adjust(self.analyse(shown), shown)
        return correction.for_orientation(orientation).apply(image, threads=self.threads)


def enhance(
    image: Image,
    method: Method = DEFAULT_METHOD,
    strength: float = 1.0,
    *,
    warmth: float = 0.0,
    grey: Colour | None = None,
    device: str = "cpu",
    threads: int | None = None,
) -> Image:
    """Enhance an H x W x 3 RGB array (uint8, uint16, or float32 in 0..1); the result has its shape and dtype.

    `strength` runs from 0 (the input) to 1, `warmth` from -1 to 1. `grey` is a colour of the original, as R, G, B in
    0..255, that should come out grey.
    """
    return Look(method, strength, warmth, grey, device=device, threads=threads).apply(image)
