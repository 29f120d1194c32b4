"""Scoring every entrant on one picture after another."""

from pathlib import Path, PurePosixPath

from unmurk.errors import UnmurkError, UsageError
from unmurk.evaluation.charts import Charts
from unmurk.evaluation.dataset import Dataset
from unmurk.evaluation.entrants import Entrant
from unmurk.evaluation.inception_score import Classifier
from unmurk.evaluation.protocol import Protocol, resized
from unmurk.evaluation.report import Report, preview
from unmurk.evaluation.results import Evaluation, Skipped
from unmurk.evaluation.sheet import Sheet
from unmurk.evaluation.tally import Outcome, Tally
from unmurk.image import Image
from unmurk.media.pairs import Pair
from unmurk.media.photo import Photo, write_photo
from unmurk.methods.enhancer import Enhancer
from unmurk.metrics.harm import harms
from unmurk.metrics.inliers import Features, features, matched
from unmurk.pipeline.light import read_rgb8
from unmurk.pipeline.provenance import stamped, statement_of
from unmurk.pipeline.treatment import Treatment


class Scoring:
    def __init__(
        self,
        dataset: Dataset,
        entrants: list[Entrant],
        rules: Protocol,
        charts: Charts,
        folders: dict[str, Path],
        skipped: list[Skipped],
    ) -> None:
        self._dataset, self._entrants, self._rules, self._charts = dataset, entrants, rules, charts
        self._folders, self._skipped = folders, skipped
        self._classifier = Classifier() if rules.inception else None
        self._tallies = {entrant.label: Tally(entrant) for entrant in entrants}
        self._last_seen: dict[str, tuple[PurePosixPath, Features]] = {}
        self._count = self._resized_references = 0

    def add(self, pair: Pair, frame: Image | None, sheet: Sheet | None, report: Report | None) -> None:
        try:
            original = self._dataset.raw(pair, frame)
            size = self._rules.size or (original.shape[1], original.shape[0])
            raw = resized(original, *size)
            truth = None if pair.reference is None else read_rgb8(pair.reference)
            reference = None if truth is None else resized(truth, *size)
            chart_error = self._charts.judge(pair, original) if self._rules.chart else None
            results = {entrant.label: entrant.result(pair, raw) for entrant in self._entrants}
        except UsageError:
            raise
        except UnmurkError as error:
            self._skipped.append(Skipped(str(pair.raw), str(error)))
            return
        outcomes = {}
        for entrant, (result, seconds) in zip(self._entrants, results.values(), strict=True):
            self._save(entrant, pair, result)
            image = resized(result, *size)
            scores = self._rules.score(image, reference)
            scores |= {"chart_error": chart_error(image)} if chart_error else {}
            scores |= self._inliers(entrant.label, pair, image) if self._rules.inliers else {}
            classes = self._classifier(image) if self._classifier else None
            small = None if report is None else preview(image)
            outcomes[entrant.label] = Outcome(scores, harms(image, raw), seconds, image is not result, classes, small)
        for tally in self._tallies.values():
            tally.add(raw, outcomes)
        self._count += 1
        self._resized_references += truth is not None and truth.shape != original.shape
        if sheet is not None:
            sheet.add(self._dataset.name(pair), size, outcomes)
        if report is not None:
            report.add(self._dataset.name(pair), raw, reference, outcomes)

    def _save(self, entrant: Entrant, pair: Pair, result: Image) -> None:
        if entrant.label in self._folders:
            photo = Photo(result)
            if isinstance(entrant.run, Enhancer):
                photo = stamped(photo, statement_of(Treatment(entrant.run)))
            write_photo(photo, self._folders[entrant.label] / f"{pair.name}.png")

    def _inliers(self, label: str, pair: Pair, image: Image) -> dict[str, float]:
        """With the picture before it. The first of each folder has none."""
        folder, seen = PurePosixPath(pair.name).parent, features(image)
        last, self._last_seen[label] = self._last_seen.get(label), (folder, seen)
        return {"inliers": matched(last[1], seen)} if last and last[0] == folder else {}

    def evaluation(self, data: str) -> Evaluation:
        if not self._count:
            raise UnmurkError(f"no picture could be scored: {self._skipped[-1].reason}")
        rows, paired = {label: tally.row() for label, tally in self._tallies.items()}, self._dataset.found.paired
        known = self._rules.variants(paired)
        known |= {"inception_score": self._classifier.variant} if self._classifier else {}
        variants = {metric: known[metric] for metric in next(iter(rows.values())).scores}
        size = "x".join(map(str, self._rules.size)) if self._rules.size else "original"
        return Evaluation(data, self._count, paired, size, variants, rows, self._skipped, self._resized_references)
