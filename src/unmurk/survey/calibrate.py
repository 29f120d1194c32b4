"""A look from pictures of a colour chart."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmurk.correction import Correction
from unmurk.image import Image, upright
from unmurk.media.photo import Photo
from unmurk.pipeline.arguments import AnyPath, as_paths
from unmurk.pipeline.framing import Framing
from unmurk.pipeline.light import as_ordinary, hdr_coding
from unmurk.survey.charts.calibration import Calibration
from unmurk.survey.charts.sighting import Sighting, check_chart, sight
from unmurk.survey.charts.value import COLORCHECKER, Chart, read_chart
from unmurk.survey.sampling import DEFAULT_SAMPLE, sampled


def calibrate(
    photos: Image | AnyPath | Iterable[AnyPath],
    *,
    corners: ArrayLike | None = None,
    chart: AnyPath | None = None,
    on_failure: Callable[[str], None] | None = None,
    **framing: Any,
) -> Correction:
    """The look that gives a chart its true colours. `photos` is an RGB array, or photos, clips and folders.

    The chart is a 24-patch ColorChecker, unless `chart` names a CSV file that describes another. It is found unaided,
    unless `corners` gives the x and y of its four corner patches' centres, in pixels of the upright picture.
    A file with no chart is left out: `on_failure` is told, or else the "unmurk" logger.
    The other keywords are `bayer` and `bits`.
    """
    if isinstance(photos, np.ndarray):
        return Calibration.of([sight(photos, _chart(chart), corners)]).correction
    warn = on_failure or logging.getLogger("unmurk").warning
    return calibrate_files(as_paths(photos), corners, chart, Framing(**framing), warn)[0].correction


def calibrate_photo(photo: Photo, corners: ArrayLike | None = None) -> Calibration:
    """On a ColorChecker in a decoded photo."""
    return Calibration.of([_sighted(photo, COLORCHECKER, corners)], _profile(photo))


def calibrate_files(
    paths: list[Path],
    corners: ArrayLike | None,
    chart: AnyPath | None,
    framing: Framing,
    on_failure: Callable[[str], None],
) -> tuple[Calibration, list[Path]]:
    """With the file of each sighting."""
    described = _chart(chart)
    check_chart(described, corners)

    def study(photo: Photo, source: Path) -> tuple[Sighting, bytes, Path]:
        return _sighted(photo, described, corners), _profile(photo), source

    sightings, profiles, sources = zip(*sampled(paths, DEFAULT_SAMPLE, study, on_failure, framing), strict=True)
    return Calibration.of(sightings, profiles[0]), list(sources)


def _chart(path: AnyPath | None) -> Chart:
    return COLORCHECKER if path is None else read_chart(Path(path))


def _sighted(photo: Photo, chart: Chart, corners: ArrayLike | None) -> Sighting:
    return sight(upright(as_ordinary(photo), photo.orientation), chart, corners)


def _profile(photo: Photo) -> bytes:
    """The profile of the pixels that a look is applied to."""
    return b"" if photo.grey or photo.gamma or hdr_coding(photo) else photo.profile()
