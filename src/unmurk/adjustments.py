"""The user's controls. Each is one field here, and its arithmetic is in `correction/adjusting.py`."""

from dataclasses import dataclass, fields, replace

from unmurk.errors import UsageError
from unmurk.options import check_ranges, option

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Adjustments:
    """What the user adds to a method's correction. The defaults add nothing."""

    strength: float = option(1.0, "How much of the method's correction: from 0, which is none, to 1.", between=(0, 1))
    warmth: float = option(0.0, "From -1 (cooler) to 1 (warmer).", between=(-1, 1))
    grey: Colour | None = option(
        None,
        "R G B, each 0 to 255: a colour in the original that should come out grey.",
        between=(0, 255),
        alias="gray",
    )
    always: bool = option(False, "Correct a picture even if it does not look underwater.")
    exposure: float = option(0.0, "From -3 to 3 stops.", between=(-3, 3), unit="stops")
    water: float = option(0.5, "Open water, from 0 (grey) to 1 (clear blue); 0.5 is the model's own.", between=(0, 1))
    contrast: float = option(0.0, "From -1 (flatter) to 1 (punchier).", between=(-1, 1), group="Light")
    highlights: float = option(
        0.0, "From -1 (recover bright parts) to 1 (lighten them).", between=(-1, 1), group="Light"
    )
    shadows: float = option(0.0, "From -1 (darker shadows) to 1 (lighter).", between=(-1, 1), group="Light")
    blacks: float = option(0.0, "From -1 (deeper blacks) to 1 (lifted).", between=(-1, 1), group="Light")
    tint: float = option(0.0, "From -1 (greener) to 1 (more magenta).", between=(-1, 1), group="Colour")
    saturation: float = option(0.0, "From -1 (grey) to 1 (twice the colour).", between=(-1, 1), group="Colour")
    clarity: float = option(0.0, "Local contrast, from -1 (softer) to 1 (crisper).", between=(-1, 1), group="Detail")
    denoise: float | None = option(
        None,
        "Removes grain, speckle and blocks: from 0 (off) to 1. Automatic for natural, tiny and vivid.",
        between=(0, 1),
        group="Detail",
    )
    particles: float = option(
        0.0, "Removes backscatter and marine snow: from 0 (off) to 1.", between=(0, 1), group="Detail"
    )

    def __post_init__(self) -> None:
        if self.grey is not None:
            if len(self.grey) != 3:
                raise UsageError(f"grey must be three levels between 0 and 255, got {self.grey}")
            object.__setattr__(self, "grey", tuple(map(float, self.grey)))
        check_ranges(self)
        for each in fields(self):  # So that 1 and 1.0 give one batch record.
            if each.type in (float, float | None) and getattr(self, each.name) is not None:
                object.__setattr__(self, each.name, float(getattr(self, each.name)))

    @property
    def keep_the_input(self) -> bool:
        """Whether the result is the input, whatever the method says. Warmth and cleaning fade with the strength."""
        rest = replace(self, warmth=0, always=False, denoise=None, particles=0)
        return self.strength == 0 and rest == Adjustments(strength=0)
