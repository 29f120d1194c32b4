"""What a photo's numbers mean, where its file does not say."""

from dataclasses import dataclass

from unmurk.errors import UsageError
from unmurk.options import check_ranges, option

BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")


@dataclass(frozen=True)
class Framing:
    bayer: str | None = option(None, f"Develop grey photos as a sensor's mosaic: {', '.join(BAYER_PATTERNS)}.")
    bits: int | None = option(
        None, "How many bits a 16-bit photo really uses, such as 12. Default: judged from each.", between=(8, 16)
    )

    def __post_init__(self) -> None:
        check_ranges(self)
        if self.bayer is not None:
            object.__setattr__(self, "bayer", self.bayer.upper())
            if self.bayer not in BAYER_PATTERNS:
                raise UsageError(f"unknown Bayer pattern {self.bayer!r}: choose from {', '.join(BAYER_PATTERNS)}")
