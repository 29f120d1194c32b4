"""Which photo formats there are, by suffix. Imports nothing heavy."""

from pathlib import Path

from unmurk.errors import UsageError

WRITTEN_FORMATS = {
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".jpe": "jpeg",
    ".jfif": "jpeg",
    ".mpo": "jpeg",
    ".png": "png",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".webp": "webp",
    ".heic": "heic",
    ".heif": "heic",
    ".hif": "heic",
    ".avif": "avif",
    ".bmp": "bmp",
}
"""Each suffix's module in `formats`. A format's usual suffix comes first."""

_RAW = "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw"
RAW_SUFFIXES = frozenset(f".{name}" for name in _RAW.split())
PHOTO_SUFFIXES = frozenset(WRITTEN_FORMATS) | RAW_SUFFIXES

BUDGET_FORMATS = ("avif", "webp", "jpeg")
"""Those that can be written within a number of bytes."""


def format_for(destination: Path, max_bytes: int | None = None) -> str:
    """The format that a file of this name is written in."""
    kind = WRITTEN_FORMATS.get(destination.suffix.lower())
    if kind is None:
        raise UsageError(
            f"cannot write a photo as {destination.name}: end it in .jpg, .png, .tif, .webp, .heic or .avif"
        )
    check_budget(kind, max_bytes)
    return kind


def check_budget(kind: str, max_bytes: int | None) -> None:
    if max_bytes is not None and kind not in BUDGET_FORMATS:
        raise UsageError(f"a byte budget needs AVIF, WebP or JPEG, not {kind.upper()}")
