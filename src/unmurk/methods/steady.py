"""Running a method on a clip: seldom, and so that its correction does not flicker."""

from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field, replace
from math import exp, inf, log
from typing import NamedTuple

from unmurk.clean.noise import Noise
from unmurk.correction import Correction
from unmurk.correction.steadying import Smoother, coarsened, in_brighter_light
from unmurk.correction.watching import Watch
from unmurk.image import Floats, Image
from unmurk.methods.analysis import Analysis, noise_in
from unmurk.methods.enhancer import Enhancer
from unmurk.scene.view import View

# Seconds of video between analyses. Smoothing would hide anything that more of them could add.
_FAST_INTERVAL, _SLOW_INTERVAL = 0.09, 1.0
_FURTHEST_CARRY = log(1.25)  # A slow method's analysis is carried through a change of light of up to this.
_LONGEST_FLASH = 0.15  # Seconds; and one frame, at any rate.
_NOISE_INTERVAL, _NOISE_MEMORY = 0.4, 0.7  # Seconds.


class _Found(NamedTuple):
    """A correction, whose strength is the method's confidence, and the light that it was found in."""

    correction: Correction
    light: float

    def carried_to(self, light: float) -> Correction:
        return self.correction if light == self.light else in_brighter_light(self.correction, light / self.light)


@dataclass
class _Shot:
    """All that is remembered of the frames so far."""

    watch: Watch
    seconds: float
    smoother: Smoother = field(default_factory=lambda: Smoother(Correction()))
    found: _Found | None = None
    """None until the first analysis since a cut."""
    elapsed: float = 0.0
    is_jolted: bool = False
    """Whether the last frame was a cut, or a sudden change of light."""

    def after(self, small: Floats, seconds: float) -> "_Shot":
        watch, elapsed = copy(self.watch), abs(seconds - self.seconds)
        is_cut = watch.see(small, elapsed)
        found = None if is_cut else self.found
        return _Shot(watch, seconds, copy(self.smoother), found, elapsed, is_cut or watch.light.is_sudden)

    def aim(self, found: _Found, at_once: bool) -> None:
        target = found.carried_to(self.watch.light.gain)
        if self.found is None:
            self.smoother = Smoother(target)
        elif at_once:
            self.smoother.jump(target)
        else:
            self.smoother.target = target
        self.found = found


class SteadyNoise:
    """A clip's noise. It is measured now and then, and eased, since key frames hold more of it than the rest."""

    def __init__(self) -> None:
        self._noise: Noise | None = None
        self._measured_at = self._seconds = -inf

    def see(self, view: View, seconds: float) -> Noise:
        if self._noise is None or abs(seconds - self._measured_at) >= _NOISE_INTERVAL:
            self._measured, self._measured_at = noise_in(view), seconds
        share, self._seconds = 1 - exp(-abs(seconds - self._seconds) / _NOISE_MEMORY), seconds
        self._noise = (self._noise or self._measured).blend(self._measured, share)
        return self._noise


class SteadyMethod:
    """Gives each frame an analysis, from past frames only."""

    def __init__(self, method: Enhancer, background: bool) -> None:
        self._method = method
        self._worker = ThreadPoolExecutor(1, "unmurk-analysis") if background and not method.realtime else None
        self.reset()

    def reset(self) -> None:
        self._shot: _Shot | None = None
        self._before_jolt: tuple[_Shot, float] | None = None
        self._pending: Future[_Found] | None = None

    def examine(self, view: View, seconds: float) -> Analysis:
        if self._method.is_constant:
            return self._method.examine(view)
        first = self._shot is None
        shot = self._shot = self._advanced(view.thumbnail, seconds)
        self._follow(view, shot, first)
        steady = shot.smoother.step(shot.watch, shot.elapsed)
        return Analysis(replace(steady, strength=1), view.scene, steady.strength, view.thumbnail, shot.watch.usual)

    def _advanced(self, small: Floats, seconds: float) -> _Shot:
        if self._shot is None:
            return _Shot(Watch(small), seconds)
        shot, earlier = self._shot.after(small, seconds), self._before_jolt
        if earlier is not None and abs(self._shot.seconds - earlier[1]) > _LONGEST_FLASH:
            earlier = self._before_jolt = None
        if earlier is not None and not (resumed := earlier[0].after(small, seconds)).is_jolted:
            shot, self._before_jolt = resumed, None  # It was only a flash, and leaves no trace.
        elif earlier is None and shot.is_jolted:
            self._before_jolt = self._shot, seconds
        if shot.is_jolted and shot.found is None and self._pending is not None:
            self._pending.cancel()
            self._pending = None
        return shot

    def _follow(self, view: View, shot: _Shot, first: bool) -> None:
        """Analyse the frame if it is time to, and tell the smoother where to go."""
        realtime, watch, light = self._method.realtime, shot.watch, shot.watch.light
        due = watch.since_analysis >= (_FAST_INTERVAL if realtime else _SLOW_INTERVAL) and watch.has_changed
        at_once = light.is_changing and realtime
        if light.is_changing and not realtime and shot.found is not None:
            shot.aim(shot.found, at_once=True)
            at_once = abs(log(light.gain / shot.found.light)) > _FURTHEST_CARRY
        if self._pending is not None and self._pending.done():
            shot.aim(self._pending.result(), at_once)
            self._pending, at_once = None, False
        if not (due or at_once) or self._pending is not None:
            return
        watch.mark_analysed()
        if watch.is_black:
            return shot.aim(_Found(Correction(), light.gain), at_once)
        # The copy is made now, since the frame is about to be corrected in place.
        work = self._method.input_from(view), view.orientation, light.gain
        if self._worker is None or first:
            shot.aim(self._analyse(*work), at_once)
        else:
            self._pending = self._worker.submit(self._analyse, *work)

    def _analyse(self, shown: Image, orientation: int, light: float) -> _Found:
        correction = self._method.propose(shown)
        if not self._method.realtime:
            correction = coarsened(correction, shown)
        return _Found(correction.for_orientation(orientation), light)
