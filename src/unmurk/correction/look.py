"""A correction together with what was learnt of a survey's water and lamps."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
from typing_extensions import Self

from unmurk.correction.lighting import MAP_SIDE, evened
from unmurk.correction.optics import Optics
from unmurk.correction.value import Correction
from unmurk.errors import UsageError
from unmurk.image import Floats, Image, check_image

NEEDS_DISTANCE = "sea-thru works on photos whose distance is known: give --distance or --altitudes (distance=)"


@dataclass(frozen=True, eq=False)
class Look(Correction):
    """Its optics and then its lamps act on a picture first, and the correction on what they leave."""

    optics: Optics | None = None
    lamps: Floats | None = None
    """The gains that even out the light."""
    typical: Floats | None = None
    """The usual colour of the survey's results, to which matching brings each frame."""
    match: bool = False
    """Whether it always matches."""
    origin: dict[str, Any] | None = None
    """How it was fitted or calibrated. It changes no pixel."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, shape, most in (("lamps", (MAP_SIDE, MAP_SIDE, 3), 100), ("typical", (3,), 1.001)):
            if getattr(self, name) is not None:
                values = np.asarray(getattr(self, name), np.float32)
                if values.shape != shape or not ((values > 0) & (values < most)).all():
                    raise UsageError(f"a look's {name} must be {shape} numbers between 0 and {most:.0f}")
                object.__setattr__(self, name, values)

    @classmethod
    def of(cls, correction: Correction, **survey: Any) -> Self:
        return cls(**vars(correction) | survey)

    @classmethod
    def from_members(cls, correction: Correction, members: dict[str, Any]) -> Correction:
        """The inverse of `members`. With none of them, the correction itself."""
        survey = {name: members[name] for name in _SURVEY if members.get(name) is not None}
        if "optics" in survey:
            survey["optics"] = Optics(**survey["optics"])
        return cls.of(correction, **survey) if survey else correction

    def members(self) -> dict[str, Any]:
        """What it adds to a correction, for JSON."""
        given = {name: value for name in _SURVEY if (value := getattr(self, name)) is not None}
        return {name: asdict(it) if name == "optics" else np.asarray(it).tolist() for name, it in given.items()}

    def plain(self) -> Correction:
        return Correction(**{name: value for name, value in vars(self).items() if name not in _SURVEY})

    def global_part(self) -> Self:
        return replace(super().global_part(), lamps=None)

    def apply(self, image: Image, *, threads: int | None = None, small: Floats | None = None) -> Image:
        if self.optics is not None:
            raise UsageError("this look needs distances: use unmurk.enhance(image, correction=look, distance=metres)")
        if self.lamps is not None:
            check_image(image)
            image = evened(image, self.lamps, self.strength, threads)
        return super().apply(image, threads=threads, small=small)


_SURVEY = [each.name for each in fields(Look)[len(fields(Correction)) :]]
