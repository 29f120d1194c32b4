"""Previews: each method's analysis of the original is kept, and rendered on a reduced copy."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any, TypeVar

from unmurk.adjustments import Adjustments
from unmurk.correction import Correction
from unmurk.media.photo import Photo
from unmurk.methods.analysis import Analysis
from unmurk.methods.catalogue import CATALOGUE
from unmurk.methods.enhancer import Enhancer
from unmurk.methods.steady import SteadyMethod
from unmurk.pipeline.output import is_clip
from unmurk.pipeline.photo import render_photo, view_of
from unmurk.pipeline.provenance import choices, with_origin
from unmurk.pipeline.treatment import Treatment
from unmurk.survey.fit import Specimen, common_correction
from unmurk.threads import thread_count
from unmurk.web.cache import Cache
from unmurk.web.pictures import Picture, Pictures

Value = TypeVar("Value")

_ANALYSES_BYTES = 96 << 20
_PATIENCE = 0.15
"""Seconds that a request waits for a slow method."""


class Pending(Exception):
    """A slow method is at work. Ask again."""


class Previews:
    def __init__(self) -> None:
        self.pictures = Pictures()
        self._analyses = Cache(_ANALYSES_BYTES)
        self._pool = ThreadPoolExecutor(len(CATALOGUE), "unmurk-slow")
        self._at_work: dict[Hashable, tuple[Hashable, Future[Any]]] = {}
        self._lock = threading.Lock()

    def analysis(self, picture: Picture, treatment: Treatment) -> Analysis:
        """Of the original. May raise `Pending`."""
        method = _sparing(treatment).enhancer

        def examine() -> Analysis:
            view = view_of(self.pictures.full(picture), treatment)
            if is_clip(picture.upload.path):  # As a render does, which keeps less of a slow method's local work.
                return SteadyMethod(method, background=False).examine(replace(view, still=None), 0)
            return method.examine(view)

        return self._recall(method, (treatment.method, picture), examine)

    def look(self, picture: Picture, treatment: Treatment) -> Correction:
        """What `unmurk fit` makes of this one picture, before the user's controls. May raise `Pending`."""
        sparing, key = _sparing(treatment), (treatment.method, picture, "look", treatment.adjustments.always)

        def fit() -> Correction:
            fitted = common_correction([Specimen.of(view_of(self.pictures.full(picture), treatment))], sparing)
            plain = Treatment(treatment.method, Adjustments(always=treatment.adjustments.always))
            return with_origin(fitted, "fit", pictures=1, **choices(plain))

        return self._recall(sparing.enhancer, key, fit)

    def render(self, picture: Picture, treatment: Treatment, side: int) -> Photo:
        """The result, with a long side of at most `side`. May raise `Pending`."""
        analysis = self.analysis(picture, treatment)
        return render_photo(self.pictures.reduced(picture, side), analysis, treatment.adjustments)

    def thumbnail(self, picture: Picture, treatment: Treatment) -> Photo:
        """Never decodes the original again or starts a slow method: until one has seen the picture, it is as it was."""
        key: tuple[Any, ...] = treatment.method, picture
        small, analysis = self.pictures.thumbnail(picture), self._analyses.peek(key)
        if analysis is None and treatment.enhancer.realtime:
            analysis = treatment.enhancer.examine(view_of(small, treatment))
        return small if analysis is None else render_photo(small, analysis, treatment.adjustments)

    def _recall(self, method: Enhancer, key: tuple[Any, ...], work: Callable[[], Value]) -> Value:
        if method.realtime:
            return self._analyses.get(key, work)
        if (known := self._analyses.peek(key)) is not None:
            return known
        # One job a method and no queue, so that leafing through photos leaves no backlog.
        name = method.card.name
        with self._lock:
            busy_with, job = self._at_work.get(name, (None, None))
            if job is None or (busy_with != key and job.done()):
                busy_with, job = self._at_work[name] = key, self._pool.submit(self._analyses.get, key, work)
        if wait([job], _PATIENCE).done and busy_with == key:
            return job.result()
        raise Pending


def _sparing(treatment: Treatment) -> Treatment:
    """Leaving a core to the sliders."""
    return treatment.on_threads(max(1, thread_count(None) - 1))
