"""How much noise a picture holds, from a sample of it, and how much of that to remove."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log2

import numpy as np

from unmurk.clean.pyramid import BANDS, CELL, MEASURED_BANDS, measure, new_pyramids
from unmurk.clean.windows import as_matrix, each_plane, load
from unmurk.image import Floats, Image, from_float, peak, to_float
from unmurk.planes import Planes
from unmurk.render.kernel import correct_rgb
from unmurk.render.shrink import as_rows
from unmurk.render.tiles import Program

USUAL = 0.5
"""The `denoise` that automatic gives to noise that shows."""

_LEVEL = 1 / 255
_STRIPS, _STRIP_WIDTH, _ROWS_PER_STRIP = (3, 12), 24 * CELL, 100
_QUIET_SHARE, _FEWEST_QUIET = 0.12, 4
_BLANK = (0.03 * _LEVEL) ** 2
# Columns are for the axis that holds most of the detail, which is near brightness, and for the two of colour.
_FALL_OF_TEXTURE, _FALL_OF_GRAIN = np.array([2.4, 1.4, 1.4]), np.array([6.0, 3.5, 3.5])
_FAINT = np.square(np.array([0.6, 0.75, 0.75]) * _LEVEL)
"""Detail up to this, in the quietest parts, is taken for blocks, bands and blotches."""
_BUSY = (1.5 * _LEVEL) ** 2
_STEPS = 6
"""Blocks and bands hold their variance in their edges, which cover few pixels."""
_PROMINENCE = np.array([0.3, 1, 1])
"""Blotches and blocks catch the eye more than fine grain does."""
_UNSEEN = np.array([0.28, 0.1, 0.1]) * _LEVEL
"""Noise up to this in the result is left alone. Twice as much is removed in full."""
_LIMIT = np.array([2.0, 3.2, 3.2])
"""Detail of this many times the noise's variance is halved."""
_GRAIN = np.array([[1], [0.45], [0.13], [0.035], [0.01]])
"""The most that a demosaiced sensor's noise leaves in each band, as a share of the finest."""
_BLOCKS = np.array([[1, 1, 1], [1, 1, 1], [0.6, 1, 1], [0.1, 1, 1], [0, 0.5, 0.5]])
"""The share of it in each band. Broad changes of brightness are the scene's, however faint."""
_ALIASED = 2
"""A reduced copy keeps this many times as much noise as the bands of its own scale held."""
_PROBE = 6 * _LEVEL
_PLANES_AS_RGB = np.array([[1.16, 0, 1.79], [1.16, -0.21, -0.53], [1.16, 2.11, 0]]) / np.sqrt(3)


@dataclass(frozen=True, eq=False)
class Noise:
    """Covariances of a picture's detail, on a scale of 0 to 1: of R, G and B, or of a frame's three planes."""

    quiet: Image
    """For each measured band, in the picture's quietest parts."""
    detail: Image | None
    """Over all of the sample. None for planes, which are cleaned each on its own."""

    @classmethod
    def of_image(cls, image: Image, inside: Image | None) -> "Noise":
        moments = _sampled(image, 3, peak(image.dtype), inside)
        return cls(_quiet(moments), moments[:, 1:].sum(axis=(0, 1)) / max(len(moments), 1))

    @classmethod
    def of_planes(cls, planes: Planes, inside: Image | None) -> "Noise":
        quiet = np.zeros((MEASURED_BANDS, 3, 3))
        for index, (plane, known) in enumerate(each_plane(planes, inside)):
            # A step in one plane moves all three channels.
            quiet[:, index, index] = 3 * _quiet(_sampled(plane, 1, 2**planes.coding.bits - 1, known))[:, 0, 0]
        return cls(quiet, None)

    def blend(self, other: "Noise", share: float) -> "Noise":
        if self.detail is None or other.detail is None:
            return replace(other, quiet=self.quiet + share * (other.quiet - self.quiet))
        return Noise(
            self.quiet + share * (other.quiet - self.quiet), self.detail + share * (other.detail - self.detail)
        )

    @cached_property
    def axes(self) -> Image:
        """Three colours at right angles, as unit columns. The first holds most of the picture's detail."""
        return np.eye(3) if self.detail is None else np.linalg.eigh(self.detail)[1][:, ::-1]

    @cached_property
    def _found(self) -> Image:
        return np.sum(self.quiet @ self.axes * self.axes, axis=1).clip(0)

    @cached_property
    def variances(self) -> Image:
        """Bands x axes. Texture is about as strong in every band, whereas grain falls steeply from the finest."""
        found = self._found
        fall = found[0] / (found[-1] + _BLANK)
        trust = ((fall - _FALL_OF_TEXTURE) / (_FALL_OF_GRAIN - _FALL_OF_TEXTURE)).clip(0, 1)
        grain = (trust * (found[0] - found[-1])).max()
        grainy = grain * _GRAIN + self._faintest
        blocky = np.minimum(found.max(axis=0) * _BLOCKS, self._faintest)
        return np.maximum(np.minimum(found[np.arange(BANDS).clip(max=MEASURED_BANDS - 1)], grainy), blocky)

    @cached_property
    def _faintest(self) -> Image:
        """Bands x axes: the most that is taken for blocks. None show in a picture whose quietest parts are busy."""
        return _FAINT * _BLOCKS * (2 - self._found[1, 0] / _BUSY).clip(0, 1)

    def amounts(self, program: Program, small: Floats) -> Image:
        """For each axis, the automatic `denoise`: it follows what `program` would make of the noise.

        `small` is the picture's thumbnail.
        """
        colours = small[4::8, 4::8, None].clip(_PROBE, 1 - _PROBE)
        steps = _PROBE * (_PLANES_AS_RGB if self.detail is None else self.axes).T
        probes = from_float(np.concatenate([colours + steps, colours - steps]), np.uint8).reshape(
            2, len(colours), -1, 3
        )
        up, down = (to_float(correct_rgb(probe, program, 1)) for probe in probes)
        gains = np.sqrt(np.square(up - down).reshape(-1, 3, 3).mean(axis=(0, 2))) / (2 * _PROBE)
        shown = gains * np.sqrt(_PROMINENCE @ np.minimum(self._found, self.variances[:MEASURED_BANDS]))
        return USUAL * (shown / _UNSEEN - 1).clip(0, 1)

    def limits(self, amounts: Image, reduction: float = 1) -> Floats:
        """Axes x bands: the mean square of the detail that is halved, in a copy that is `reduction` times smaller."""
        more = (amounts / USUAL - 1).clip(0)  # What is asked beyond the usual acts on a clean picture too.
        strongest = np.maximum(self.variances, np.minimum(_STEPS * self.variances, self._faintest))
        limits = (strongest + more * _FAINT * _BLOCKS) * _LIMIT * amounts / USUAL
        limits *= min(max(reduction, 1), _ALIASED)
        bands = np.arange(BANDS) + log2(max(reduction, 1))
        return np.array([np.interp(bands, range(BANDS + 1), [*axis, 0]) for axis in limits.T], np.float32)


def _sampled(picture: Image, channels: int, white: float, inside: Image | None) -> Floats:
    """The moments of the cells along some strips, but for those that are blank or hold little scene."""
    tall, wide = min(len(picture), CELL), min(picture.shape[1], _STRIP_WIDTH)
    count = min(max(len(picture) // _ROWS_PER_STRIP, _STRIPS[0]), _STRIPS[1], len(picture) // tall)
    pyramids, spare = new_pyramids(channels, tall, wide)
    moments = np.empty((count, max(wide // CELL, 1), MEASURED_BANDS, channels, channels), np.float32)
    usable, to_axes = np.ones(moments.shape[:2], np.bool_), as_matrix(np.eye(3) / white)
    for strip in range(count):
        top = (len(picture) - tall) * (2 * strip + 1) // (2 * count)
        left = int((picture.shape[1] - wide) * (strip * 0.618 % 1))
        part = np.s_[top : top + tall, left : left + wide]
        known = None if inside is None else inside[part]
        load(as_rows(picture[part]), (0, 0, tall, wide), to_axes, known, pyramids)
        measure(pyramids, tall, wide, moments[strip], spare)
        if known is not None:
            shares = known[:, : usable.shape[1] * CELL].reshape(tall, usable.shape[1], -1).mean(axis=(0, 2))
            usable[strip] = shares > 0.8
    return moments[usable & (moments[:, :, -1].trace(axis1=2, axis2=3) > _BLANK)]


def _quiet(moments: Floats) -> Image:
    """The mean of the cells with least coarse detail. To choose by the finest band would find too little in it."""
    order = np.argsort(moments[:, 1:].trace(axis1=2, axis2=3).sum(axis=1))
    chosen = moments[order[: max(round(_QUIET_SHARE * len(order)), _FEWEST_QUIET)]]
    return chosen.sum(axis=0, dtype=np.float64) / max(len(chosen), 1)
