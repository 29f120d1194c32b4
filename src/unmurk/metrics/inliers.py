"""How many points can be followed from one picture to another, as odometry and mosaicking must."""

from typing import NamedTuple

import numpy as np

from unmurk.filters import blurred, gaussian, resample
from unmurk.image import LUMA, Floats, Image, size_within
from unmurk.metrics.checks import check_rgb8

SIDE = 640
_WEAKEST = 1
"""In levels a pixel, along a corner's weaker direction. It is fixed, as in FAST and SIFT, so contrast counts."""
_MOST_CORNERS, _APART = 4000, 3
_PATCH = 3 * (np.arange(8) - 3.5 + 1j * (np.arange(8) - 3.5)[:, None]).ravel()
_MARGIN = 17
_RATIO, _TRIALS, _TOLERANCE, _FEWEST = 0.8, 500, 3, 8


class Features(NamedTuple):
    places: Image
    """N complex numbers, x + iy."""
    patches: Floats
    """N x 64, each of mean 0 and length 1."""


def inliers(image: Image, other: Image) -> int:
    """The matches between two pictures that agree with one homography."""
    return matched(features(image), features(other))


def features(image: Image) -> Features:
    """Corners (Shi and Tomasi 1994) with turned patches (Brown et al. 2005), on a copy at most `SIDE` long."""
    check_rgb8(image)
    grey = resample(image, *size_within(image.shape[0], image.shape[1], SIDE)).astype(np.float32) @ LUMA
    if min(grey.shape) <= 2 * _MARGIN:
        return Features(np.zeros(0, complex), np.zeros((0, len(_PATCH)), np.float32))
    rows, columns = _corners(grey)
    down, across = np.array(np.gradient(blurred(grey, gaussian(25, 4.5))))[:, rows, columns]
    places, turns = columns + 1j * rows, np.exp(1j * np.arctan2(down, across))
    spots = places[:, None] + turns[:, None] * _PATCH
    patches = blurred(grey, gaussian(9, 1.5))[np.rint(spots.imag).astype(int), np.rint(spots.real).astype(int)]
    patches -= patches.sum(axis=1, keepdims=True) / len(_PATCH)
    return Features(places, patches / np.maximum(np.linalg.norm(patches, axis=1, keepdims=True), 1e-3))


def matched(first: Features, second: Features) -> int:
    """Mutual nearest patches that pass Lowe's ratio test, then RANSAC. So few as chance gives count as 0."""
    if min(len(first.places), len(second.places)) < _FEWEST:
        return 0
    unlike = 1 - first.patches @ second.patches.T  # Half the squared distance.
    own, nearest = np.arange(len(unlike)), unlike.argmin(axis=1)
    mutual, least = unlike.argmin(axis=0)[nearest] == own, unlike[own, nearest]
    unlike[own, nearest] = np.inf
    kept = mutual & (least < _RATIO**2 * unlike.min(axis=1))
    count = _consensus(first.places[kept], second.places[nearest[kept]]) if kept.sum() >= _FEWEST else 0
    return count if count >= _FEWEST else 0


def _corners(grey: Floats) -> tuple[Image, Image]:
    down, across = np.gradient(blurred(grey, gaussian(7, 1)))
    xx, yy, xy = blurred(np.stack([across * across, down * down, across * down]), gaussian(9, 1.5))
    strength = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    highest = strength
    for axis in (0, 1):
        highest = np.maximum.reduce([np.roll(highest, shift, axis) for shift in range(-_APART, _APART + 1)])
    peaks = (strength == highest) & (strength > _WEAKEST**2)
    rows, columns = np.add(np.nonzero(peaks[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]), _MARGIN)
    strongest = np.argsort(-strength[rows, columns], kind="stable")[:_MOST_CORNERS]
    return rows[strongest], columns[strongest]


def _consensus(starts: Image, ends: Image) -> int:
    starts, ends = starts / SIDE, ends / SIDE
    points = np.column_stack([starts.real, starts.imag, np.ones(len(starts))])
    zeros = np.zeros_like(points)
    across = np.hstack([points, zeros, -ends.real[:, None] * points])
    equations = np.stack([across, np.hstack([zeros, points, -ends.imag[:, None] * points])], axis=1)

    def agreeing(systems: Image) -> Image:
        homographies = np.linalg.eigh(systems.swapaxes(1, 2) @ systems)[1][..., 0].reshape(-1, 3, 3)
        x, y, scale = (homographies @ points.T).swapaxes(0, 1)
        return np.abs(x + 1j * y - scale * ends) < np.abs(scale) * _TOLERANCE / SIDE

    trials = agreeing(equations[np.random.default_rng(0).integers(len(points), size=(_TRIALS, 4))].reshape(-1, 8, 9))
    best = trials[trials.sum(axis=1).argmax()]
    return int(max(best.sum(), agreeing(equations[best].reshape(1, -1, 9)).sum()))
