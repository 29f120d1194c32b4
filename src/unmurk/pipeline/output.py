"""How results are stored, and what they are called."""

from dataclasses import dataclass
from pathlib import Path

from unmurk.errors import UsageError
from unmurk.media.photo_formats import BUDGET_FORMATS, WRITTEN_FORMATS, check_budget
from unmurk.media.video.formats import VIDEO_SUFFIXES, check_codec, check_quality, check_rate, result_suffix
from unmurk.options import option

MARK = "-unmurk"
"""Ends the name of a result that lies beside its original."""


@dataclass(frozen=True)
class Output:
    """How to store results. It can be pickled."""

    format: str | None = option(
        None, "For photos: jpeg, png, tiff, webp, heic, avif or bmp. Default: the original's, and 16-bit TIFF for RAW."
    )
    quality: int | None = option(None, "From 1 to 100. Default: high enough to show no loss.")
    max_bytes: int | None = option(None, "The most bytes that each photo may take, as AVIF, WebP or JPEG.")
    strip_location: bool = option(False, "Leave out GPS positions.")
    codec: str | None = option(None, "For clips: h264, hevc, av1, vp9, prores or ffv1.")
    rate: float | None = option(None, "Frames a second, for bare H.264, HEVC or MJPEG, which has no timestamps.")

    def __post_init__(self) -> None:
        check_codec(self.codec)
        check_quality(self.quality)
        check_rate(self.rate)
        if self.max_bytes is not None and self.max_bytes < 1:
            raise UsageError(f"the byte budget must be at least 1, got {self.max_bytes}")
        if self.format is not None:
            object.__setattr__(self, "format", self.format.lower().removeprefix("."))
            if f".{self.format}" not in WRITTEN_FORMATS:
                raise UsageError(f"unknown format {self.format!r}: choose from jpeg, png, tiff, webp, heic, avif, bmp")
            check_budget(WRITTEN_FORMATS[f".{self.format}"], self.max_bytes)

    def suffix_for(self, source: Path) -> str:
        """The suffix of the result of `source`, with its dot: its own wherever that names the right format."""
        if is_clip(source):
            return result_suffix(source.suffix, self.codec)
        own = WRITTEN_FORMATS.get(source.suffix.lower())
        if self.format is not None:
            asked = ".jpg" if self.format == "jpeg" else f".{self.format}"
            return source.suffix if WRITTEN_FORMATS[asked] == own and source.suffix.lower() != ".mpo" else asked
        if self.max_bytes is not None and own not in BUDGET_FORMATS:
            return ".avif"
        return source.suffix if own else ".tiff"

    def default_name(self, source: Path) -> str:
        """The name of a result that lies beside its original."""
        return f"{source.stem}{MARK}{self.suffix_for(source)}"


def is_clip(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES
