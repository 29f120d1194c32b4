"""A decoded photo, and its conversion from and to the samples that files store."""

import mmap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from typing_extensions import Self

from unmurk.errors import UnmurkError
from unmurk.image import LUMA, Image, peak

Data: TypeAlias = bytes | bytearray | mmap.mmap
Pieces: TypeAlias = Iterable[bytes | bytearray | memoryview]
"""A file's content in order, so that a large one is never joined in memory."""

MAX_PIXELS = 500_000_000
_BAND_PIXELS = 1 << 20

GAIN_MAP = rb"(?i)gain-?map|ts:21496"
"""Matches the marks of Adobe's, Apple's and ISO's gain maps."""
GAIN_MAP_NOTE = "its HDR gain map belongs to the old colours and is left out"
ZEROS_IN_PICTURE = "part of its picture is missing: it holds zeros there, as after a copy that was broken off"


@dataclass(frozen=True)
class Motion:
    content: bytes
    """An MP4 file."""
    moment: int = -1
    """When in it the photo was taken, in microseconds; -1 if unknown."""
    samsung: bool = False
    """Whether Samsung's index lists it."""


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: Image
    """H x W x 3 as stored: uint8, uint16 or float32."""
    orientation: int = 1
    """The EXIF orientation, 1 to 8."""
    alpha: Image | None = None
    """H x W, not premultiplied."""
    extra: Image | None = None
    """H x W: a TIFF's further channel that is not transparency, such as a mask or infrared."""
    valid: Image | None = None
    """H x W booleans: false where a TIFF's mask page hides the pixel, or where `holes` has one of its samples."""
    nodata: float | None = None
    """A GeoTIFF's no-data value, on the scale of `pixels`. In floats it can be NaN or lie outside 0..1."""
    holes: tuple[Image, Image] | None = None
    """Float samples that `pixels` cannot hold, such as NaN or -9999, and has as 0: where they are, and their values."""
    mosaic: bool = False
    """Whether the file says that its grey samples are an undeveloped colour mosaic."""
    grey: bool = False
    """Whether the file has one colour channel."""
    depth: int | None = None
    """The file's bits per sample, where the dtype does not tell."""
    exif: bytes = b""
    """A TIFF structure, without the `Exif` prefix and without a thumbnail."""
    xmp: bytes = b""
    icc: bytes = b""
    iptc: bytes = b""
    cicp: tuple[int, int] | None = None
    """Primaries and transfer function, as H.273 numbers."""
    gamma: float | None = None
    """The power that turns samples into light, where a PNG names an unusual one: 1 is linear."""
    chroma: str = "444"
    """The subsampling for a JPEG."""
    lossless: bool = False
    """Whether the file is a lossless one of a format that is usually not."""
    native: tuple[tuple[bytes, bytes], ...] = ()
    """JPEG segments or PNG chunks, as name and content, that only the same format can carry."""
    views: tuple["Photo", ...] = ()
    """The other pictures of an MPO file."""
    motion: Motion | None = None
    """A motion photo's clip."""
    notes: tuple[str, ...] = ()
    """What the file holds that a result will not."""

    @classmethod
    def of(cls, samples: Image, bits: int | None = None, **fields: Any) -> Self:
        """From H x W or H x W x (1 to 4) samples: grey or RGB, then alpha. `bits` is how many of them are used."""
        samples = samples.reshape(*samples.shape[:2], -1)
        if bits is not None and bits != 8 * samples.itemsize:
            samples = rescale(samples, 2**bits - 1, 8 if bits < 8 else 16)
            fields["depth"] = max(bits, 8)
        grey = samples.shape[2] < 3
        pixels = np.repeat(samples[..., :1], 3, axis=2) if grey else np.ascontiguousarray(samples[..., :3])
        return cls(pixels, alpha=None if samples.shape[2] % 2 else samples[..., -1].copy(), grey=grey, **fields)

    @property
    def bits(self) -> int:
        return self.depth or 8 * self.pixels.itemsize

    def samples(self, bits: int) -> Image:
        """The inverse of `of`: H x W x (1 to 4) with `bits` per sample, where 32 means float."""
        colours = self.pixels
        if self.grey:
            colours = np.empty((*colours.shape[:2], 1), colours.dtype)
            for rows in bands(colours):
                green = self.pixels[rows, :, 1].astype(np.float32)  # Counted from green, a neutral pixel stays exact.
                luma = green + (self.pixels[rows] - green[..., None]) @ LUMA
                colours[rows, :, 0] = luma + (0.5 if colours.itemsize < 4 else 0)
        planes = [colours] if self.alpha is None else [colours, self.alpha[..., None]]
        planes = [rescale(plane, peak(plane.dtype), bits) for plane in planes]
        return np.ascontiguousarray(planes[0]) if len(planes) == 1 else np.concatenate(planes, axis=2)

    def shown(self) -> Image | None:
        """H x W booleans, false where `valid` is or every channel is `nodata`. None if no pixel is either."""
        shown = self.valid
        if self.nodata is not None and 0 <= self.nodata <= peak(self.pixels.dtype):
            has_data = (self.pixels != self.pixels.dtype.type(self.nodata)).any(axis=2)
            shown = has_data if shown is None else shown & has_data
        return None if shown is None or shown.all() else shown

    def profile(self) -> bytes:
        """The ICC profile, if it describes the samples that are written."""
        return self.icc if self.icc[16:20] == b"RGB " or (self.grey and self.icc[16:20] == b"GRAY") else b""


def check_size(width: int, height: int) -> None:
    """Refuse a picture from its header, before memory is taken for it."""
    if width * height > MAX_PIXELS:
        raise UnmurkError(f"at {width} x {height} it is past the limit of {MAX_PIXELS // 10**6} megapixels")
    if width < 1 or height < 1:
        raise UnmurkError("its header gives it no pixels")


def check_bits(width: int, height: int, size: int, bits_per_pixel: float) -> None:
    """Refuse a picture that `size` bytes cannot hold, given the fewest bits that its format can spend on a pixel."""
    check_size(width, height)
    if 8 * size < width * height * bits_per_pixel:
        raise UnmurkError(f"it is cut short or damaged: {size} bytes cannot hold {width} x {height} pixels")


def check_side(photo: Photo, longest: int, format_name: str) -> None:
    if max(photo.pixels.shape[:2]) > longest:
        raise UnmurkError(f"{format_name} holds at most {longest} pixels a side; choose PNG or TIFF")


def bands(values: Image) -> Iterator[slice]:
    """Slices of rows, each small enough that a float copy of it is cheap."""
    rows = max(1, _BAND_PIXELS // values.shape[1])
    return (slice(top, top + rows) for top in range(0, len(values), rows))


def rescale(values: Image, white: float, bits: int) -> Image:
    """Values whose white is `white`, as samples of `bits` bits, where 32 means float."""
    dtype, new_white = (np.float32, 1) if bits == 32 else (np.uint8 if bits == 8 else np.uint16, 2**bits - 1)
    if values.dtype == dtype and white == new_white:
        return values
    result = np.empty(values.shape, dtype)
    for rows in bands(values):
        scaled = np.multiply(values[rows], new_white / white, dtype=np.float32)
        result[rows] = scaled if bits == 32 else np.rint(scaled).clip(0, new_white)
    return result
