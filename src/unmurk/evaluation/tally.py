"""Adding up one entrant's scores as the pictures go by."""

import statistics
from collections import defaultdict, deque
from dataclasses import dataclass

from unmurk.evaluation.entrants import Entrant
from unmurk.evaluation.estimates import RunningMean
from unmurk.evaluation.inception_score import InceptionScore
from unmurk.evaluation.results import Row
from unmurk.image import Floats, Image

_TIMES_KEPT = 1000


@dataclass(frozen=True)
class Outcome:
    """What one entrant made of one picture."""

    scores: dict[str, float]
    seconds: float | None
    resized: bool
    classes: Floats | None
    preview: Image | None


class Tally:
    def __init__(self, entrant: Entrant) -> None:
        self._entrant = entrant
        self._means: dict[str, RunningMean] = defaultdict(RunningMean)
        self._inception: InceptionScore | None = None
        self._times: deque[float] = deque(maxlen=_TIMES_KEPT)
        self._resized = self._fitted = 0

    def add(self, raw: Image, outcome: Outcome) -> None:
        for metric, score in outcome.scores.items():
            self._means[metric].add(score)
        if outcome.classes is not None:
            self._inception = self._inception or InceptionScore()
            self._inception.add(outcome.classes)
        if outcome.seconds is not None:
            self._times.append(outcome.seconds)
        self._resized += outcome.resized
        self._fitted += self._entrant.fits(raw)

    def row(self) -> Row:
        scores = {metric: mean.estimate() for metric, mean in self._means.items()}
        if self._inception is not None:
            scores["inception_score"] = self._inception.estimate()
        source, enhancer = self._entrant.source, self._entrant.enhancer
        if enhancer is None:
            return Row(source, scores, resized=self._resized)
        # The median leaves out the first call, which loads and compiles.
        seconds, card = statistics.median_low(self._times), enhancer.card
        return Row(
            source, scores, seconds, card.parameters, card.multiply_adds, card.weights_hash, card.summary, self._fitted
        )
