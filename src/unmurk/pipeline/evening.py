"""The options that even out light: within each frame, and from one frame to the next."""

from dataclasses import dataclass

from unmurk.options import option


@dataclass(frozen=True)
class Evening:
    even_lighting: bool = option(
        False, "Undo lamp falloff and vignetting: in each frame by itself, or with `fit` what all frames share."
    )
    match: bool = option(False, "Bring every frame to one brightness and colour, for a mosaic.")
