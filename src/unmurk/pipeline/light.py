"""Photos whose samples are HDR or have an unusual gamma, as the ordinary SDR that methods and most formats expect."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from unmurk.image import Image, from_float, peak, to_float, upright
from unmurk.media.formats.value import Photo, bands, rescale
from unmurk.media.metadata.profiles import BT2020, HDR_TRANSFERS, SRGB, SRGB_TRANSFER, USUAL_GAMMA
from unmurk.media.photo import read_photo


def hdr_coding(photo: Photo) -> tuple[str, bool] | None:
    """For an HDR photo, "pq" or "hlg", and whether its primaries are BT.2020."""
    if photo.cicp is None or photo.cicp[1] not in HDR_TRANSFERS:
        return None
    return HDR_TRANSFERS[photo.cicp[1]].lower(), photo.cicp[0] == BT2020


def read_rgb8(path: Path) -> Image:
    """The picture as shown: upright uint8 RGB, as SDR with the usual gamma."""
    photo = read_photo(path)
    pixels = as_ordinary(photo)
    return np.require(upright(rescale(pixels, peak(pixels.dtype), 8), photo.orientation), None, ["C", "W"])


def storable(photo: Photo, kind: str) -> Photo:
    """The photo as a format can hold it: HDR becomes SDR, with a note, unless `kind` has HDR."""
    if not (photo.cicp and hdr_coding(photo)) or kind in ("heic", "avif", "png"):
        return photo
    primaries = SRGB if photo.cicp[0] == BT2020 else photo.cicp[0]
    pixels = rescale(as_ordinary(photo), 1, 8 * photo.pixels.itemsize)
    note = f"{kind.upper()} cannot hold HDR, so its highlights are compressed into SDR"
    return replace(photo, pixels=pixels, cicp=(primaries, SRGB_TRANSFER), icc=b"", notes=(*photo.notes, note))


def as_ordinary(photo: Photo) -> Image:
    """The photo's pixels as SDR with the usual gamma."""
    pixels, gamma = photo.pixels, photo.gamma
    if coding := hdr_coding(photo):
        from unmurk.render.hdr_stills import to_sdr

        return _in_bands(pixels, np.float32, lambda rows: to_sdr(pixels[rows], *coding))
    return _raised(pixels, gamma / USUAL_GAMMA, np.float32) if gamma else pixels


def as_coded(pixels: Image, photo: Photo) -> Image:
    """The inverse of `as_ordinary`, for its corrected pixels."""
    if coding := hdr_coding(photo):
        from unmurk.render.hdr_stills import from_sdr

        return _in_bands(pixels, photo.pixels.dtype, lambda rows: from_sdr(pixels[rows], photo.pixels[rows], *coding))
    return _raised(pixels, USUAL_GAMMA / photo.gamma, photo.pixels.dtype) if photo.gamma else pixels


def _raised(pixels: Image, power: float, dtype: DTypeLike) -> Image:
    return _in_bands(pixels, dtype, lambda rows: from_float(to_float(pixels[rows]) ** power, dtype))


def _in_bands(pixels: Image, dtype: DTypeLike, convert: Callable[[slice], Image]) -> Image:
    result = np.empty(pixels.shape, dtype)
    for rows in bands(pixels):
        result[rows] = convert(rows)
    return result
