"""A video frame as Y, Cb and Cr planes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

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

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.luma), self.width

    @property
    def step(self) -> int:
        """A crop's edges must lie on multiples of this, to cut through no chroma sample and swap no fields."""
        return 4 if self.interlaced else 2

    def windows(self, rows: slice, columns: slice) -> list[tuple[slice, slice]]:
        """Where a part of the picture lies in each plane."""
        tall, wide = 1 + (len(self.cb) < len(self.luma)), 1 + (self.chroma_width < self.width)
        chroma = (
            slice(rows.start // tall, -(-rows.stop // tall)),
            slice(columns.start // wide, -(-columns.stop // wide)),
        )
        return [(rows, columns), chroma, chroma]

    def cropped(self, rows: slice, columns: slice) -> "Planes":
        """A part of the picture. It may share memory with the whole."""
        if (rows.stop - rows.start, columns.stop - columns.start) == self.shape:
            return self
        parts = zip(self.arrays, self.windows(rows, columns), strict=True)
        luma, cb, cr = (np.ascontiguousarray(plane[window]) for plane, window in parts)
        return replace(self, luma=luma, cb=cb, cr=cr, width=luma.shape[1], chroma_width=cb.shape[1])

    @property
    def arrays(self) -> tuple[Image, Image, Image]:
        return self.luma, self.cb, self.cr
