"""A video frame as Y, Cb and Cr planes."""

from dataclasses import dataclass
from typing import NamedTuple

from unmurk.image import Image


class Coding(NamedTuple):
    """What a frame's numbers mean."""

    red_weight: float = 0.2126
    blue_weight: float = 0.0722
    bits: int = 8
    full_range: bool = False
    hdr: str | None = None
    """ "hlg", "pq", or None for SDR."""
    wide_gamut: bool = False


@dataclass(frozen=True)
class Planes:
    """A frame's planes, as contiguous arrays whose rows may run on past the picture."""

    luma: Image
    cb: Image
    cr: Image
    width: int
    chroma_width: int
    """The whole width or half of it, rounded up; so too for the height."""
    coding: Coding
    interlaced: bool = False
