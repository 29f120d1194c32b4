"""Means and their confidence intervals, gathered one value at a time."""

import math
from dataclasses import dataclass

_T_FOR_FEW = {1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764, 5: 2.5706}


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float | None
    """Half the width of the 95 % confidence interval; None for a single value."""

    @property
    def excludes_zero(self) -> bool:
        return self.margin is not None and abs(self.mean) > self.margin


class RunningMean:
    """Welford's algorithm."""

    def __init__(self) -> None:
        self._count, self._mean, self._squares = 0, 0.0, 0.0

    def add(self, value: float) -> None:
        self._count += 1
        gap = value - self._mean
        self._mean += gap / self._count
        self._squares += gap * (value - self._mean)

    def estimate(self) -> Estimate:
        freedom = self._count - 1
        if freedom < 1:
            return Estimate(self._mean, None)
        return Estimate(self._mean, _student_t(freedom) * math.sqrt(self._squares / freedom / self._count))


def _student_t(freedom: int) -> float:
    """The 97.5th percentile, by Fisher's series where that is within 0.001."""
    series = 1.959964 + 2.372272 / freedom + 2.822499 / freedom**2 + 2.555850 / freedom**3 + 1.589534 / freedom**4
    return _T_FOR_FEW.get(freedom, series)
