"""A colour and contrast correction that fits a picture of any size."""

import os
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from unmurk.correction.compiled import over_bands
from unmurk.correction.curves import CONTROL_POINTS, STRAIGHT, TO_POLYNOMIAL
from unmurk.correction.kernel import Program, correct_rgb
from unmurk.correction.shrink import as_rows, shrink, surround, thumbnail
from unmurk.errors import UsageError
from unmurk.image import LUMA, Floats, Image, as_stored, check_image, peak

MAPS = ("gain", "offset", "detail")
_FULL_WARMTH = np.array([0.14, 0.01, -0.16], np.float32)


def check_strength(strength: float) -> None:
    if not 0 <= strength <= 1:
        raise UsageError(f"strength must be between 0 and 1, got {strength}")


def check_warmth(warmth: float) -> None:
    if not -1 <= warmth <= 1:
        raise UsageError(f"warmth must be between -1 and 1, got {warmth}")


@dataclass(frozen=True, eq=False)
class Correction:
    """A few global numbers and some coarse maps. `Correction()` changes nothing.

    For a pixel x in 0..1, with the maps stretched bilinearly over the picture:

        v = (matrix @ x + bias) * gain + offset + detail * (luma(x) - blurred luma around x)
        result = x + strength * (clip(curve(clip(v))) - x)
    """

    matrix: Floats = field(default_factory=lambda: np.eye(3, dtype=np.float32))
    """3 x 3."""
    bias: Floats = field(default_factory=lambda: np.zeros(3, np.float32))
    """3."""
    curve: Floats = field(default_factory=lambda: np.tile(STRAIGHT, (3, 1)))
    """3 x 6: each channel's Bezier control points."""
    gain: Floats = field(default_factory=lambda: np.ones((1, 1, 3), np.float32))
    """h x w x 3."""
    offset: Floats = field(default_factory=lambda: np.zeros((1, 1, 3), np.float32))
    """h x w x 3."""
    detail: Floats = field(default_factory=lambda: np.zeros((1, 1, 1), np.float32))
    """h x w x 1. The three maps share one size; a 1 x 1 map is spread to it."""
    strength: float = 1.0

    def __post_init__(self) -> None:
        check_strength(self.strength)
        grid = max(np.shape(getattr(self, name))[:2] for name in MAPS)
        shapes = {"matrix": (3, 3), "bias": (3,), "curve": (3, CONTROL_POINTS)}
        shapes |= {"gain": (*grid, 3), "offset": (*grid, 3), "detail": (*grid, 1)}
        for name, shape in shapes.items():
            values = np.asarray(getattr(self, name), np.float32)
            if name in MAPS and values.shape == (1, 1, shape[-1]) and len(grid) == 2:
                values = np.broadcast_to(values, shape)
            if values.shape != shape or values.size == 0 or (name in MAPS and values.ndim != 3):
                raise UsageError(f"a correction's {name} must have shape {shape}, got {values.shape}")
            if not np.isfinite(values).all():
                raise UsageError(f"a correction's {name} must be finite")
            object.__setattr__(self, name, values)

    def apply(self, image: Image, *, threads: int | None = None, small: Floats | None = None) -> Image:
        """A corrected copy of `image`, with its shape and dtype. `small` is its thumbnail, if you have it."""
        check_image(image)
        if self.strength == 0:
            return image.copy()
        if small is None and self.detail.any():
            small = thumbnail(image, threads)
        rows = as_rows(image)
        result = np.empty(rows.shape, image.dtype)
        white = np.float32(peak(image.dtype))
        over_bands(correct_rgb, len(rows), image.size // 3, threads, rows, result, self.program(small), white)
        return result.reshape(image.shape)

    def program(self, small: Floats | None) -> Program:
        """This correction as the kernel reads it, for the picture whose thumbnail is `small` (None: no detail)."""
        detail = self.detail if small is not None else np.zeros_like(self.detail)
        return Program(
            tuple(map(tuple, np.column_stack([self.matrix, self.bias]))),
            tuple(map(tuple, self.curve @ TO_POLYNOMIAL)),
            np.float32(self.strength),
            np.concatenate([self.gain, self.offset, detail], axis=2).transpose(2, 0, 1).copy(),
            np.zeros((1, 1, 1), np.float32) if small is None else surround(small)[None].copy(),
        )

    def with_strength(self, strength: float) -> Self:
        """Blend with the identity: 1 keeps this correction, 0 returns the input."""
        check_strength(strength)
        return self if strength == 1 else replace(self, strength=self.strength * strength)

    def with_warmth(self, warmth: float) -> Self:
        """Shift the result towards amber (up to 1) or blue (down to -1), at the same brightness."""
        check_warmth(warmth)
        gains = 1 + warmth * _FULL_WARMTH
        return self._balanced(gains / (gains @ LUMA)) if warmth else self

    def with_grey(self, colour: ArrayLike, image: Image | None = None) -> Self:
        """Make `colour` (R, G, B of the original, in 0..1) come out grey: where `image` shows it, if given."""
        side = 32
        flat = np.full((side, side, 3), colour, np.float32)
        weights = None
        if image is not None:
            distance = np.square(shrink(image, side, side) - flat).sum(axis=2).ravel()
            weights = np.exp((distance.min() - distance) / 0.002)
        shown = np.average(self._balanced(1).apply(flat, threads=1).reshape(-1, 3), axis=0, weights=weights)
        return self._balanced(np.clip((shown @ LUMA + 1e-3) / (shown + 1e-3), 0.25, 4))

    def _balanced(self, gains: ArrayLike) -> Self:
        # A gain on the curve reaches only the corrected share of the result, so the strength is folded in first.
        whole = self if self.strength == 1 else type(self)().blend(replace(self, strength=1), self.strength)
        return replace(whole, curve=whole.curve * np.reshape(gains, (-1, 1)))

    def blend(self, other: "Correction", share: float) -> Self:
        """Move `share` (0 to 1) of the way to `other`. Their maps must have one size, or be 1 x 1."""
        mixed = {f.name: (1 - share) * getattr(self, f.name) + share * getattr(other, f.name) for f in fields(self)}
        return type(self)(**{**mixed, "strength": min(1.0, float(mixed["strength"]))})

    def global_part(self) -> Self:
        """The same for every pixel: the maps averaged, and no detail."""
        gain, offset = (values.mean(axis=(0, 1), keepdims=True) for values in (self.gain, self.offset))
        return replace(self, gain=gain, offset=offset, detail=np.zeros((1, 1, 1), np.float32))

    def for_orientation(self, orientation: int) -> Self:
        """Turn a correction made for an upright picture to fit pixels stored with that EXIF orientation."""
        if orientation == 1:
            return self
        gain, offset, detail = (as_stored(getattr(self, name), orientation) for name in MAPS)
        return replace(self, gain=gain, offset=offset, detail=detail)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `.json`, which `load` reads back exactly, or the global part as a `.cube` LUT."""
        from unmurk.correction.files import save

        save(self, Path(path))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Correction":
        """Read a `.json` file that `save` wrote."""
        from unmurk.correction.files import load

        return load(Path(path))
