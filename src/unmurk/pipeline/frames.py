"""Enhancing a clip or a feed one frame at a time, from past frames only."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from math import isfinite
from typing import Any

from unmurk.correction import Correction
from unmurk.correction.smoothing import Scene, Smoother, coarsened
from unmurk.errors import UsageError
from unmurk.image import Floats, Image, check_image, size_within, upright
from unmurk.methods.catalogue import DEFAULT_METHOD
from unmurk.methods.look import Look, Method
from unmurk.planes import Planes
from unmurk.render import yuv
from unmurk.render.shrink import THUMBNAIL_SIDE, shrink

_SLOW_SIDE = 640
# Seconds of video between analyses. Smoothing would hide anything that more of them could add.
_FAST_INTERVAL, _SLOW_INTERVAL = 0.09, 1.0


class SteadyLook:
    """Chooses each frame's correction, and applies it.

    With `background`, a slow method analyses on another thread while frames keep flowing under the look so far.
    """

    def __init__(self, look: Look, orientation: int = 1, *, background: bool = False) -> None:
        self._orientation = orientation if look.correction is None else 1  # As on photos: lamps turn with the camera.
        self._slow = look.correction is None and not look.enhancer.realtime
        self._look = look
        self._worker = ThreadPoolExecutor(1, "unmurk-analysis") if background and self._slow else None
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far."""
        self._scene: Scene | None = None
        self._smoother = Smoother(Correction())
        self._pending: Future[Correction] | None = None
        self._seconds, self._afresh = 0.0, True

    def correct_planes(self, planes: Planes, seconds: float) -> None:
        """Enhance a video frame in place."""
        if self._look.strength:
            correction, small = self._choose(partial(yuv.shown, planes), len(planes.luma), planes.width, seconds)
            yuv.correct(planes, correction.program(small), self._look.threads)

    def correct_image(self, image: Image, seconds: float) -> Image:
        """An enhanced copy of an RGB frame."""
        threads = self._look.threads
        correction, small = self._choose(partial(shrink, image, threads=threads), len(image), image.shape[1], seconds)
        return correction.apply(image, threads=threads, small=small)

    def _choose(
        self, reduced: Callable[[int, int], Floats], height: int, width: int, seconds: float
    ) -> tuple[Correction, Floats]:
        small = reduced(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        if self._look.correction is not None:
            if self._afresh:
                self._aim(self._analyse(small))
            return self._smoother.target, small
        elapsed, self._seconds = abs(seconds - self._seconds), seconds
        first = self._scene is None
        if self._scene is None:
            self._scene = Scene(small)
        elif self._scene.see(small, elapsed):
            self._afresh = True
            if self._pending is not None:
                self._pending.cancel()
                self._pending = None
        scene = self._scene
        if self._pending is not None and self._pending.done():
            self._aim(self._pending.result())
            self._pending = None
        due = scene.since_analysis >= (_SLOW_INTERVAL if self._slow else _FAST_INTERVAL)
        if due and scene.has_changed and self._pending is None:
            scene.mark_analysed()
            picture = small
            if self._slow:
                picture = reduced(*size_within(height, width, self._look.working_size or _SLOW_SIDE))
            if scene.is_black:
                self._aim(Correction())
            elif self._worker is None or first:
                self._aim(self._analyse(picture))
            else:
                self._pending = self._worker.submit(self._analyse, picture)
        return self._smoother.step(scene, elapsed), small

    def _analyse(self, stored: Floats) -> Correction:
        shown = upright(stored, self._orientation)
        correction = self._look.analyse(shown)
        if self._slow:
            correction = coarsened(correction, shown)
        return self._look.adjust(correction, shown).for_orientation(self._orientation)

    def _aim(self, target: Correction) -> None:
        if self._afresh:
            self._smoother, self._afresh = Smoother(target), False
        self._smoother.target = target


class LiveEnhancer:
    """Enhances the frames of one feed as they come, without flicker.

        enhancer = LiveEnhancer(threads=1)
        for frame in camera:
            show(enhancer(frame))

    The keywords are those of `unmurk.enhance`, and `correction` for a saved look. Use it from one thread at a time.
    """

    def __init__(
        self,
        method: Method = DEFAULT_METHOD,
        strength: float = 1.0,
        *,
        correction: Correction | str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        look = Look.of(method=method, strength=strength, correction=correction, **options)
        self._steady = SteadyLook(look, background=True)

    def __call__(self, frame: Image, seconds: float | None = None) -> Image:
        """An enhanced copy of an H x W x 3 RGB frame. `seconds` is its timestamp; by default, the time of this call."""
        check_image(frame)
        if seconds is not None and not isfinite(seconds):
            raise UsageError(f"a frame's timestamp must be a finite number of seconds, got {seconds}")
        return self._steady.correct_image(frame, time.monotonic() if seconds is None else float(seconds))

    def reset(self) -> None:
        """Start afresh with the next frame, as after a cut."""
        self._steady.reset()
