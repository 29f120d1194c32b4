"""How results are stored, and what they are called."""

from dataclasses import dataclass
from pathlib import Path

from unmurk.media.video_formats import VIDEO_SUFFIXES, result_suffix


@dataclass(frozen=True)
class Output:
    """How to store results. It can be pickled."""

    format: str | None = None
    quality: int | None = None
    max_bytes: int | None = None
    strip_location: bool = False
    codec: str | None = None

    def suffix_for(self, source: Path) -> str:
        """The suffix of the result of `source`, with its dot."""
        if is_clip(source):
            return result_suffix(source.suffix)
        return f".{self.format}" if self.format else source.suffix

    def default_name(self, source: Path) -> str:
        """The name of a result that lies beside its original."""
        return f"{source.stem}-unmurk{self.suffix_for(source)}"


def is_clip(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES
