"""Previews: the photo pipeline on a reduced copy, with each method's analysis of the original remembered."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

from unmurk.correction import Correction
from unmurk.image import Floats, Image
from unmurk.media.photo import Photo
from unmurk.methods.catalogue import CATALOGUE
from unmurk.methods.enhancer import Enhancer, ImageToImage
from unmurk.methods.look import Look
from unmurk.pipeline.output import is_clip
from unmurk.pipeline.photo import as_shown, enhance_photo
from unmurk.threads import thread_count
from unmurk.web.cache import Cache
from unmurk.web.pictures import Picture, Pictures

_ANALYSES_BYTES = 48 << 20
_PATIENCE = 0.15
"""Seconds that a request waits for a slow method."""


class Pending(Exception):
    """A slow method is at work. Ask again."""


class _Remembered(ImageToImage):
    """Stands in for a method, and answers for the original whatever copy it is shown."""

    def __init__(
        self, method: Enhancer, analysis: Callable[[], Correction], redrawn: Callable[[Floats], Floats] | None = None
    ) -> None:
        super().__init__(method.card, method.runtime)
        self._analysis, self._redrawn = analysis, redrawn

    def analyse(self, image: Image) -> Correction:
        return self._analysis()

    def is_exact_for(self, image: Image) -> bool:
        return self._redrawn is not None

    def restore(self, picture: Floats) -> Floats:
        assert self._redrawn
        return self._redrawn(picture)


class Previews:
    def __init__(self) -> None:
        self.pictures = Pictures()
        self._analyses = Cache(_ANALYSES_BYTES)
        self._pool = ThreadPoolExecutor(len(CATALOGUE), "unmurk-slow")
        self._at_work: dict[Hashable, tuple[Hashable, Future[Any]]] = {}
        self._lock = threading.Lock()

    def analysis(self, picture: Picture, look: Look) -> Correction:
        """`look.analyse` of the original. May raise `Pending`."""
        if look.correction is not None:
            return look.correction
        method = _method(look)
        return self._recall(method, picture, lambda: method.analyse(as_shown(self.pictures.full(picture))))

    def share(self, picture: Picture, look: Look) -> float:
        """How much of its correction the method chose to apply: 0 where a fast one sees no water."""
        return self.analysis(picture, look).strength if look.correction or _method(look).realtime else 1.0

    def render(self, picture: Picture, look: Look, side: int) -> Photo:
        """The result, with a long side of at most `side` unless it is small anyway. May raise `Pending`."""
        if look.correction is not None:
            return enhance_photo(self.pictures.reduced(picture, side), look)
        method, redrawn = _method(look), None
        if isinstance(method, ImageToImage) and not is_clip(picture.upload.path):
            side = max(side, method.working_size + 1)  # So that a copy is small enough only if the original is.
            if method.is_exact_for(self.pictures.reduced(picture, side).pixels):
                redrawn = lambda pixels: self._recall(method, (picture, "exact"), lambda: method.restore(pixels))  # noqa: E731
        stand_in = _Remembered(method, lambda: self.analysis(picture, look), redrawn)
        return enhance_photo(self.pictures.reduced(picture, side), replace(look, method=stand_in))

    def thumbnail(self, picture: Picture, look: Look) -> Photo:
        """Never starts a slow method: until one has seen the picture, the thumbnail shows the original."""
        if look.correction is None and not (method := _method(look)).realtime:
            known = self._analyses.peek((method.card.name, picture)) or Correction()
            look = replace(look, method=_Remembered(method, lambda: known))
        return enhance_photo(self.pictures.thumbnail(picture), look)

    def _recall(self, method: Enhancer, subject: Hashable, work: Callable[[], Any]) -> Any:
        name = method.card.name
        key = name, subject
        if method.realtime:
            return self._analyses.get(key, work)
        if (known := self._analyses.peek(key)) is not None:
            return known
        # One job a method and no queue, so that leafing through photos leaves no backlog.
        with self._lock:
            busy_with, job = self._at_work.get(name, (None, None))
            if job is None or (busy_with != key and job.done()):
                busy_with, job = self._at_work[name] = key, self._pool.submit(self._analyses.get, key, work)
        if wait([job], _PATIENCE).done and busy_with == key:
            return job.result()
        raise Pending


def _method(look: Look) -> Enhancer:
    """The look's method, leaving a core to the sliders."""
    return replace(look, threads=max(1, thread_count(None) - 1)).enhancer
