"""A chart as one picture shows it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from unmurk.errors import UnmurkError, UsageError
from unmurk.image import Image, check_image, peak
from unmurk.survey.charts.finding import FEWEST_PATCHES, colours_at, find_chart, likeness, pose_through, project
from unmurk.survey.charts.value import Chart

_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_SPOTS = np.moveaxis(np.mgrid[-0.22:0.22:21j, -0.22:0.22:21j], 0, -1).reshape(-1, 2)
"""Where a patch is read, from its centre, in steps between patches."""
_OUTER = 0.6
_LEAST_LIKENESS = 0.4


@dataclass(frozen=True, eq=False)
class Sighting:
    chart: Chart
    pose: Image
    colours: Image
    """N x 3, in 0..1; NaN for a patch outside the picture."""

    @property
    def corners(self) -> Image:
        """As `sight` takes them."""
        return project(self.pose, _corner_places(self.chart, 0))

    def as_in(self, image: Image) -> "Sighting":
        """The same places in a corrected copy of the picture."""
        return _read(image, self.chart, self.pose)


def sight(image: Image, chart: Chart, corners: ArrayLike | None = None) -> Sighting:
    """Read the patches. `corners` are the x and y of the four corner patches' centres, in any order."""
    check_image(image)
    check_chart(chart, corners)
    if corners is not None:
        return _between(image, chart, _around(corners, image))
    if (pose := find_chart(image, chart)) is None:
        raise UnmurkError(f"no {chart.name} was found; if there is one, give its corner patches' centres as --corners")
    return _read(image, chart, pose)


def check_chart(chart: Chart, corners: ArrayLike | None) -> None:
    if corners is None and (len(chart.places) < FEWEST_PATCHES or chart.last.min() < 2):
        raise UsageError(f"a chart of under {FEWEST_PATCHES} patches or 3 rows cannot be found unaided: give --corners")


def _around(corners: ArrayLike, image: Image) -> Image:
    """Four points in clockwise order, from the first."""
    try:
        points = np.asarray(corners, float).reshape(4, 2)
    except (ValueError, TypeError) as error:
        raise UsageError("the corners must be four points, each as x and y") from error
    if not ((points >= 0) & (points <= image.shape[1::-1])).all():
        raise UsageError(f"the corners must lie inside the picture, which is {image.shape[1]} x {len(image)}")
    angles = np.arctan2(*(points - points.mean(axis=0)).T[::-1])
    points = points[np.argsort((angles - angles[0]) % (2 * np.pi))]
    x, y = (np.roll(points, -1, axis=0) - points).T
    if (x * np.roll(y, -1) - y * np.roll(x, -1)).min() < 1:
        raise UsageError("the corners must be those of a four-sided shape, with none inside it or in line")
    return points


def _between(image: Image, chart: Chart, points: Image) -> Sighting:
    """The colours show which corner is which, and whether the points are the outer corners after all."""
    orders = [np.roll(points, -turn, axis=0)[::step] for step in (1, -1) for turn in range(4)]
    ways = [(_corner_places(chart, margin), order) for margin in (0, _OUTER) for order in orders]
    sightings = [_read(image, chart, pose_through(*way)) for way in ways]
    if np.ptp(chart.colours, axis=0).max() == 0:
        return sightings[0]
    scores = np.nan_to_num([likeness(each.colours, chart) for each in sightings])
    scores[len(orders) :] -= 0.05
    if scores.max() < _LEAST_LIKENESS:
        raise UnmurkError(f"the colours between the corners are not those of a {chart.name}")
    return sightings[scores.argmax()]


def _corner_places(chart: Chart, margin: float) -> Image:
    """Across a single row or column, the corners are its edges."""
    margins = np.where(chart.last == 0, 0.5, margin)
    return _SQUARE * (chart.last + 2 * margins) - margins


def _read(image: Image, chart: Chart, pose: Image) -> Sighting:
    points = project(pose, chart.places[:, None] + _SPOTS)
    ranked = np.sort(colours_at(image, points), axis=1) / peak(image.dtype)
    # The middle half leaves out glints and particles, and resolves less than one level, which a median does not.
    colours = ranked[:, len(_SPOTS) // 4 : -len(_SPOTS) // 4].mean(axis=1).clip(0, 1)
    colours[((points < -0.5) | (points > image.shape[1::-1])).any(axis=2).mean(axis=1) > 0.5] = np.nan
    return Sighting(chart, pose, colours)
