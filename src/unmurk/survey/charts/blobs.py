"""Flat, compact areas of a picture: what may be a chart's patches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unmurk.filters import BINOMIAL, blurred, box
from unmurk.image import Floats, Image, Mask

_FLATNESS = (0.9, 0.5, 1.4)
"""Each is tried: the steepest slope within a blob, as a multiple of the usual slope nearby."""
_LEAST_SLOPE = 0.003
_LEAST_AREA, _LEAST_FILL, _MOST_STRETCH = 9, 0.7, 4


class Blobs(NamedTuple):
    centres: Image
    """N x 2, as x and y."""
    areas: Image
    spreads: Image
    """N x 2 x 2: the covariance of each one's pixels."""


def find_blobs(picture: Floats) -> Iterator[Blobs]:
    """One set for each measure of flatness. Slopes count against their neighbours', so haze and casts matter little."""
    planes = np.sqrt(blurred(np.ascontiguousarray(picture.transpose(2, 0, 1)).clip(0), (0.2, 0.6, 0.2)) + 0.05)
    slope = np.sqrt(sum(np.square(change).sum(axis=0) for change in np.gradient(planes, axis=(1, 2))))
    usual = blurred(blurred(slope, box(21)), BINOMIAL)
    for flatness in _FLATNESS:
        yield _compact(slope < flatness * (usual + _LEAST_SLOPE))


def _compact(flat: Mask) -> Blobs:
    y, x = np.nonzero(flat)
    labels = _labels(flat)
    areas = np.bincount(labels)
    large = np.flatnonzero(areas >= _LEAST_AREA)
    areas = areas[large]
    mean_x, mean_y, xx, xy, yy = (np.bincount(labels, term)[large] / areas for term in (x, y, x * x, x * y, y * y))
    xx, xy, yy = xx - mean_x**2 + 1 / 12, xy - mean_x * mean_y, yy - mean_y**2 + 1 / 12
    root = np.sqrt(xx * yy - xy**2)  # A twelfth of the area, for any parallelogram.
    kept = (areas > _LEAST_FILL * 12 * root) & (xx + yy < (_MOST_STRETCH + 1 / _MOST_STRETCH) * root)
    spreads = np.stack([xx, xy, xy, yy], axis=1).reshape(-1, 2, 2)
    return Blobs(np.column_stack([mean_x, mean_y])[kept], areas[kept], spreads[kept])


def _labels(mask: Mask) -> Image:
    """A number for each true pixel, in reading order, that it shares with those it is connected to."""
    starts = mask.copy()
    starts[:, 1:] &= ~mask[:, :-1]
    runs = starts.cumsum().reshape(mask.shape) - 1
    touching = mask[:-1] & mask[1:] & (starts[:-1] | starts[1:])
    upper, lower, roots = runs[:-1][touching], runs[1:][touching], np.arange(starts.sum())
    while (apart := roots[upper] != roots[lower]).any():
        upper, lower = upper[apart], lower[apart]
        roots[np.maximum(roots[upper], roots[lower])] = np.minimum(roots[upper], roots[lower])
        while not np.array_equal(roots, further := roots[roots]):
            roots = further
    return roots[runs[mask]]
