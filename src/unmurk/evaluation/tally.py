"""Adding up one entrant's scores as the pictures go by."""

import statistics
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, replace

from unmurk.evaluation.entrants import Entrant
from unmurk.evaluation.estimates import Estimate, RunningMean
from unmurk.evaluation.inception_score import InceptionScore
from unmurk.evaluation.results import Row
from unmurk.image import Floats, Image
from unmurk.methods.enhancer import Enhancer
from unmurk.metrics.harm import HARMS

_TIMES_KEPT = 1000


@dataclass(frozen=True)
class Outcome:
    """What one entrant made of one picture."""

    scores: dict[str, float]
    harms: list[str]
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
        self._gaps: dict[str, dict[str, RunningMean]] = defaultdict(lambda: defaultdict(RunningMean))
        self._harms: Counter[str] = Counter()
        self._resized = self._fitted = self._harmed = 0

    def add(self, raw: Image, outcomes: dict[str, Outcome]) -> None:
        """`outcomes` holds every entrant's, by label."""
        outcome = outcomes[self._entrant.label]
        for metric, score in outcome.scores.items():
            self._means[metric].add(score)
            for label, other in outcomes.items():
                if other is not outcome:
                    self._gaps[label][metric].add(score - other.scores[metric])
        self._harms.update(outcome.harms)
        self._harmed += bool(outcome.harms)
        if outcome.classes is not None:
            self._inception = self._inception or InceptionScore()
            self._inception.add(outcome.classes)
        if outcome.seconds is not None:
            self._times.append(outcome.seconds)
        self._resized += outcome.resized
        self._fitted += self._entrant.fits(raw)

    def row(self) -> Row:
        scores = _estimates(self._means)
        if self._inception is not None:
            scores["inception_score"] = self._inception.estimate()
        entrant = self._entrant
        row = Row(
            entrant.source,
            scores,
            # The median leaves out the first call, which loads and compiles.
            statistics.median_low(self._times) if self._times else None,
            fitted=self._fitted,
            resized=self._resized,
            suffix=entrant.outputs.suffix if entrant.outputs else "",
            harmed=self._harmed,
            harms={kind: self._harms[kind] for kind in HARMS},
            differences={label: _estimates(gaps) for label, gaps in self._gaps.items()},
        )
        if not isinstance(entrant.run, Enhancer):
            return row
        card = entrant.run.card
        row = replace(row, parameters=card.parameters, multiply_adds=card.multiply_adds)
        return replace(row, weights_hash=card.weights_hash, summary=card.summary)


def _estimates(means: dict[str, RunningMean]) -> dict[str, Estimate]:
    return {metric: mean.estimate() for metric, mean in means.items()}
