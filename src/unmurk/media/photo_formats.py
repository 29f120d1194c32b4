"""Which photo formats there are, by suffix. Imports nothing heavy."""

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
