"""A colour and contrast correction that fits a picture of any size."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from unmurk.adjustments import Adjustments
from unmurk.correction.curves import STRAIGHT
from unmurk.correction.program import as_program
from unmurk.errors import UsageError
from unmurk.image import LUMA, Floats, Image, as_stored, check_image
from unmurk.options import check_range
from unmurk.render.grade import BRIGHTEST_TONE
from unmurk.render.kernel import correct_rgb
from unmurk.render.shrink import thumbnail
from unmurk.render.tiles import Program

_FULL_WARMTH = np.array([0.14, 0.01, -0.16], np.float32)


def _part(neutral: ArrayLike, *, since: int = 1, between: tuple[float, float] = (0, 1)) -> Any:
    """A field, given by the value that changes nothing: one number lies `between` two others, and 1 x 1 x n is a map.

    `since` is the first version of a saved look that has it.
    """
    values = np.asarray(neutral, np.float32)
    values.flags.writeable = False
    return field(default_factory=lambda: values, metadata={"neutral": values, "since": since, "between": between})


@dataclass(frozen=True, eq=False)
class Correction:
    """A few global numbers and some coarse maps. `Correction()` changes nothing.

    For a pixel x in 0..1, with the maps stretched bilinearly over the picture:

        water  = smoothstep(water_test . (x, 1))
        mixed  = matrix @ x + bias + water * (water_matrix @ x + water_bias)
        level  = mixed * gain + offset + detail * (luma(x) - blurred luma around x)
        level += keep_white * clip(10 * min(x) - 9) ** 2 * (1 + roll_off - level)
        toned  = clip(curve(rolled(level)))
        result = graded(x + strength * (toned - x))

    smoothstep(t) is 3 t^2 - 2 t^3 for t clipped to 0..1. With r for `roll_off`, and v clipped to 0..1 + r,
    rolled(v) is v - max(v - 1 + r, 0) ** 2 / (4 r). Grading applies the fields from `recovery` on, in their order,
    and then moves a colour that is out of range towards grey.
    """

    matrix: Floats = _part(np.eye(3))
    bias: Floats = _part(np.zeros(3))
    curve: Floats = _part(np.tile(STRAIGHT, (3, 1)))
    """Each channel's six Bezier control points."""
    gain: Floats = _part(np.ones((1, 1, 3)))
    """The maps share one size, h x w; a 1 x 1 map is spread to it."""
    offset: Floats = _part(np.zeros((1, 1, 3)))
    detail: Floats = _part(np.zeros((1, 1, 1)))
    strength: float = _part(1)
    water_test: Floats = _part(np.zeros((1, 1, 4)), since=2)
    """It reads each pixel's own colour, so the share of open water follows edges that the maps are too coarse for."""
    water_matrix: Floats = _part(np.zeros((3, 3)), since=2)
    """Open water's colour map, as a difference from the subject's."""
    water_bias: Floats = _part(np.zeros(3), since=2)
    roll_off: float = _part(0, since=2)
    """Levels bend from this far below white, and reach it this far above. 0 clips."""
    keep_white: float = _part(0, since=2)
    """How firmly the original's white stays white, whatever the colour map would make of it."""
    recovery: float = _part(0, since=2)
    """The share that is given back of what rolling off and clipping took."""
    water_balance: Floats = _part(np.zeros((3, 3)), since=2)
    """Open water gains this matrix times its colour."""
    balance: Floats = _part(np.eye(3), since=2)
    exposure: float = _part(0, since=2, between=(-8, 8))
    """In stops of linear light."""
    tones: Floats = _part(np.linspace(0, BRIGHTEST_TONE, 129), since=2)
    """What brightness, from black to twice white, becomes."""
    clarity: float = _part(0, since=2, between=(-2, 2))

    def __post_init__(self) -> None:
        grid = max(np.shape(getattr(self, name))[:2] for name in MAPS)
        for name, neutral in NEUTRAL.items():
            values, shape = np.asarray(getattr(self, name), np.float32), neutral.shape
            if name in MAPS:
                shape = (*grid, shape[2])
                if values.shape == neutral.shape and len(grid) == 2:
                    values = np.broadcast_to(values, shape)
            if values.shape != shape or values.ndim != neutral.ndim or values.size == 0:
                raise UsageError(f"a correction's {name} must have shape {shape}, got {values.shape}")
            if not shape:
                check_range(self, name, getattr(self, name))
            if not np.isfinite(values).all():
                raise UsageError(f"a correction's {name} must be finite")
            object.__setattr__(self, name, values if shape else float(getattr(self, name)))

    def apply(self, image: Image, *, threads: int | None = None, small: Floats | None = None) -> Image:
        """A corrected copy of `image`, with its shape and dtype. `small` is its thumbnail, if you have it."""
        check_image(image)
        if self.strength == 0 and not self.is_graded:
            return image.copy()
        if small is None and (self.clarity or self.detail.any()):
            small = thumbnail(image, threads)
        return correct_rgb(image, self.program(small), threads)

    @property
    def is_graded(self) -> bool:
        return any((getattr(self, name) != NEUTRAL[name]).any() for name in _GRADE)

    def program(self, small: Floats | None) -> Program:
        """This correction as the kernel reads it, for the picture whose thumbnail is `small` (None: no detail)."""
        return as_program(self, small)

    def with_strength(self, strength: float) -> Self:
        """Blend with the identity: 1 keeps this correction, 0 returns the input."""
        check_range(Adjustments, "strength", strength)
        if strength == 1:
            return self
        faded: dict[str, Any] = {
            name: NEUTRAL[name] + strength * (getattr(self, name) - NEUTRAL[name]) for name in _GRADE
        }
        return replace(self, strength=self.strength * strength, **faded)

    def balanced(self, matrix: ArrayLike) -> Self:
        """With its result's colours mixed by a further 3 x 3 matrix."""
        return replace(self, balance=np.asarray(matrix, np.float32) @ self.balance)

    def with_warmth(self, warmth: float) -> Self:
        """Shift the result towards amber (up to 1) or blue (down to -1), at the same brightness."""
        check_range(Adjustments, "warmth", warmth)
        return self.balanced(at_one_brightness(1 + warmth * _FULL_WARMTH)) if warmth else self

    def with_grey(self, colour: ArrayLike, image: Image | None = None) -> "Correction":
        """Make `colour` (R, G, B of the original, in 0..1) come out grey: where `image` shows it, if given."""
        from unmurk.correction.grey import with_grey

        return with_grey(self, np.asarray(colour, np.float32), image)

    def blend(self, other: "Correction", share: float) -> Self:
        """Move `share` (0 to 1) of the way to `other`. Their maps must have one size, or be 1 x 1."""
        return self.moved(self, other, share)

    def moved(self, start: "Correction", end: "Correction", share: float = 1) -> Self:
        """Change every number by `share` of its change from `start` to `end`."""
        parts: dict[str, Any] = {
            name: getattr(self, name) + share * (getattr(end, name) - getattr(start, name)) for name in NEUTRAL
        }
        return type(self)(**parts | {name: min(max(parts[name], low), high) for name, (low, high) in LIMITS.items()})

    def with_maps(self, change: Callable[[Floats], Floats]) -> Self:
        """With each map passed through `change`."""
        changed: dict[str, Any] = {name: change(getattr(self, name)) for name in MAPS}
        return replace(self, **changed)

    def global_part(self) -> Self:
        """The same for every pixel: the maps averaged, and no local contrast."""
        averaged = self.with_maps(lambda values: values.mean(axis=(0, 1), keepdims=True))
        return replace(averaged, detail=NEUTRAL["detail"], clarity=0)

    def for_orientation(self, orientation: int) -> Self:
        """Turn a correction made for an upright picture to fit pixels stored with that EXIF orientation."""
        return self if orientation == 1 else self.with_maps(lambda values: as_stored(values, orientation))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `.json`, which `load` reads back exactly, or the global part as a `.cube` LUT."""
        from unmurk.correction.files import save

        save(self, Path(path))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Correction":
        """Read a `.json` file that `save` wrote."""
        from unmurk.correction.files import load

        return load(Path(path))


def at_one_brightness(gains: Image) -> Image:
    """The matrix of three gains, scaled so that a grey keeps its luma."""
    return np.diag(gains / (gains @ LUMA))


NEUTRAL: dict[str, Floats] = {part.name: part.metadata["neutral"] for part in fields(Correction)}
"""Each field's value in `Correction()`, which also gives its shape."""
MAPS = tuple(name for name, neutral in NEUTRAL.items() if neutral.ndim == 3)
LIMITS = {part.name: part.metadata["between"] for part in fields(Correction) if not NEUTRAL[part.name].ndim}
"""The range of each field that is one number."""
_GRADE = tuple(NEUTRAL)[list(NEUTRAL).index("recovery") :]
