"""How a TIFF says which pixels are no part of its picture: GDAL's no-data value, and mask pages."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from unmurk.image import Image
from unmurk.media.formats.value import Photo, bands

NODATA = 42113


def declared_nodata(page: Any) -> float | None:
    with suppress(ValueError):
        return float(str(page.tags.valueof(NODATA)).strip("\0 ").replace(",", "."))
    return None


def read_mask(pages: Iterable[Any], shape: tuple[int, ...]) -> Image | None:
    """The mask page of the full picture; the others belong to its overviews."""
    masks = (page for page in pages if page.is_mask and (page.imagelength, page.imagewidth) == shape)
    return next((page.asarray().reshape(*shape, -1).any(axis=2) for page in masks), None)


def take_holes(samples: Image, nodata: float | None) -> tuple[Image, Image] | None:
    """Zero the float samples that are NaN, or a no-data value outside 0..1. Returns where and what they were."""
    where = np.isnan(samples)
    if nodata is not None and (nodata < 0 or nodata > 1):
        for rows in bands(samples):  # The tag often gives fewer digits than the samples have.
            with np.errstate(over="ignore"):
                where[rows] |= np.isclose(samples[rows].astype(np.float64), nodata, rtol=1e-5, atol=0)
    if not where.any():
        return None
    values = samples[where]
    samples[where] = 0
    return where, to_single(values)


def to_single(values: Any) -> Image:
    """As float32, in which the lowest double, a common no-data value, is the lowest single."""
    most = np.finfo(np.float32).max
    return np.where(np.isfinite(values), np.clip(np.asarray(values, np.float64), -most, most), values).astype("f4")


def mask_page(photo: Photo) -> Image | None:
    """Rows of bits, unless the samples themselves say all that `valid` does."""
    if photo.valid is None or (photo.holes and np.array_equal(photo.valid, ~photo.holes[0].any(axis=2))):
        return None
    return np.packbits(photo.valid, axis=1)
