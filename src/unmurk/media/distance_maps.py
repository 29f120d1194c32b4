"""Reading a map of distances in metres, as photogrammetry and stereo software export it."""

import re
import struct
from pathlib import Path

import numpy as np

from unmurk.errors import UnmurkError, naming, needs_extra
from unmurk.image import Floats, Image
from unmurk.media.formats.value import check_size

MAP_SUFFIXES = (".tif", ".tiff", ".exr", ".bin", ".npy")
FARTHEST = 200
"""No camera sees so many metres through water."""


def read_distance_map(path: Path) -> Floats:
    """H x W, with 0 where the distance is not known."""
    with naming(path):
        try:
            reader = {".bin": _colmap, ".exr": _exr, ".npy": _numpy}.get(path.suffix.lower(), _tiff)
            path.open("rb").close()
            values = reader(path)
        except OSError as error:
            raise UnmurkError(error.strerror or "it is damaged") from error
        except (ValueError, RuntimeError, LookupError, EOFError, struct.error) as error:
            raise UnmurkError(f"it is damaged, or not a distance map ({', '.join(MAP_SUFFIXES)})") from error
        if values.dtype.kind != "f":
            raise UnmurkError("it holds whole numbers, whose unit is not known: export 32-bit floats, in metres")
        return as_metres(values)


def as_metres(values: Image) -> Floats:
    if values.ndim == 3 and values.size and np.array_equal(values.min(2), values.max(2), equal_nan=True):
        values = values[..., 0]
    if values.ndim != 2 or values.size == 0 or values.dtype.kind not in "uif":
        raise UnmurkError(f"a distance map has one number for each pixel, but this has shape {values.shape}")
    known = (values > 0) & (values < 1e4 * FARTHEST)
    if not known.any():
        raise UnmurkError("the distance map holds no distance")
    if (values[known] > FARTHEST).mean() > 0.9:
        raise UnmurkError(f"the distances must be in metres, but nearly all are over {FARTHEST}")
    return np.where(known & (values <= FARTHEST), values, 0).astype(np.float32, copy=False)


def _colmap(path: Path) -> Image:
    """`width&height&channels&`, and then little-endian floats, row by row."""
    with path.open("rb") as file:
        if not (header := re.match(rb"(\d+)&(\d+)&(\d+)&", file.read(40))):
            raise ValueError("no header")
    width, height, channels = map(int, header.groups())
    if channels != 1:
        raise UnmurkError("it is a normal map: give COLMAP's depth_maps")
    check_size(width, height)
    return np.fromfile(path, "<f4", width * height, offset=header.end()).reshape(height, width)


def _numpy(path: Path) -> Image:
    return np.lib.format.open_memmap(path, "r")


def _tiff(path: Path) -> Image:
    import tifffile

    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        check_size(page.imagewidth, page.imagelength)
        return page.asarray()


def _exr(path: Path) -> Image:
    with needs_extra("exr", "an EXR distance map"):
        import OpenEXR

    with OpenEXR.File(str(path), header_only=True) as file:
        first, last = file.header()["dataWindow"]
        check_size(*(int(end) - int(start) + 1 for start, end in zip(first, last, strict=True)))
    with OpenEXR.File(str(path), separate_channels=True) as file:
        channels = {name: channel.pixels for name, channel in file.channels().items() if name != "A"}
        return channels["Z"].copy() if "Z" in channels else np.dstack(list(channels.values()))
