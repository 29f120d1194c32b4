"""Scoring each method on the ColorChecker that a raw picture shows."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from unmurk.errors import UnmurkError, UsageError, naming
from unmurk.evaluation.protocol import resized
from unmurk.image import Image
from unmurk.media.names import folded
from unmurk.media.pairs import Pair
from unmurk.metrics.ciede2000 import ciede2000, to_lab
from unmurk.survey.charts.calibration import Calibration
from unmurk.survey.charts.sighting import sight
from unmurk.survey.charts.value import COLORCHECKER

_NUMBERS = range(1, len(COLORCHECKER.places) + 1)


class Charts:
    def __init__(self, corners: Path | None, covered: Sequence[int] | None) -> None:
        """`corners` is a JSON file that gives four points for each picture's name. Any other chart is looked for."""
        if covered is not None and not set(covered) < set(_NUMBERS):
            raise UsageError(f"the covered patches must be some of 1 to {len(_NUMBERS)}, got {list(covered)}")
        self._covered = None if covered is None else np.isin(_NUMBERS, covered)
        self._corners: dict[str, Image] = {}
        if corners is None:
            return
        with naming(corners):
            try:
                listed = json.loads(corners.read_bytes()).items()
                self._corners = {folded(name): np.array(points, float).reshape(4, 2) for name, points in listed}
            except OSError as error:
                raise UnmurkError(error.strerror) from error
            except (ValueError, TypeError, AttributeError, RecursionError) as error:
                raise UnmurkError(
                    'it must give four points for each picture, as in {"1.jpg": [[x, y], ...]}'
                ) from error

    def judge(self, pair: Pair, raw: Image) -> Callable[[Image], float]:
        """A result's chart error. The raw picture alone says where the patches lie, and which are covered."""
        given = self._corners.get(folded(pair.name + pair.raw.suffix), self._corners.get(folded(pair.name)))
        with naming(pair.raw):
            sighting = sight(raw, COLORCHECKER, given)
            covered = Calibration.of([sighting]).covered[0] if self._covered is None else self._covered
        used = ~covered & ~np.isnan(sighting.colours[:, 0])

        def error(result: Image) -> float:
            seen = sighting.as_in(resized(result, raw.shape[1], raw.shape[0])).colours
            return float(ciede2000(to_lab(seen[used]), to_lab(COLORCHECKER.colours[used])).mean())

        return error
