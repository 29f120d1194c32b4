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
READ_SUFFIXES = RAW_SUFFIXES.union(WRITTEN_FORMATS)

_TO_DNG, _TO_TIFF = "convert it to DNG with Adobe DNG Converter", "export it as TIFF with GIMP or ImageMagick"
_UNREADABLE = {
    "gpr": ("GoPro RAW", f"{_TO_DNG} or gpr_tools"),
    "fff k25 dcs ori": ("a kind of camera RAW that is not read", _TO_DNG),
    "x3f": ("Sigma RAW", "export it as TIFF with Sigma Photo Pro"),
    "eip": ("a Capture One package", "export it as TIFF with Capture One"),
    "raw": ("bare sensor data", "export it as TIFF or DNG with the camera's own program"),
    "insp": ("an Insta360 photo, which is not stitched yet", "export it as JPEG with Insta360 Studio"),
    "36p": ("a GoPro 360° photo", "export it as JPEG with GoPro Player"),
    "jxl": ("JPEG XL", _TO_TIFF),
    "j2c j2k jp2 jpf jpx": ("JPEG 2000", _TO_TIFF),
    "hdp jxr wdp": ("JPEG XR", "export it as TIFF with XnView"),
    "psb psd": ("a Photoshop document", _TO_TIFF),
    "xcf": ("a GIMP document", _TO_TIFF),
    "exr": ("OpenEXR", _TO_TIFF),
    "dpx": ("DPX", _TO_TIFF),
    "pam pbm pfm pgm pnm ppm": ("a Netpbm picture", _TO_TIFF),
    "pcx qoi sgi tga": ("in a format that is not read", _TO_TIFF),
    "ecw sid": ("a compressed map", "export it as GeoTIFF with QGIS"),
}
UNREADABLE_PHOTOS = {f".{name}": advice for names, advice in _UNREADABLE.items() for name in names.split()}
"""What each is, and what to do. They count as photos, so that each is refused by name."""
PHOTO_SUFFIXES = READ_SUFFIXES.union(UNREADABLE_PHOTOS)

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
