"""Enhancing a camera or stream as it arrives."""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

import av
import numpy as np

from unmurk.errors import UnmurkError, UsageError
from unmurk.live.cap import bits_a_second
from unmurk.live.chunks import CLOCK
from unmurk.live.controls import Controls
from unmurk.live.delivery import Delivery
from unmurk.live.feed import Arrival, Feed
from unmurk.live.marks import copied, left_half_kept, mark_frozen
from unmurk.live.renditions import Encoding, Shown
from unmurk.live.source import Source
from unmurk.live.status import LiveStatus, Tally
from unmurk.media.video.formats import quality_for
from unmurk.media.video.frames import Layout, orientation_of
from unmurk.pipeline.arguments import AnyPath
from unmurk.pipeline.frames import FrameEnhancer
from unmurk.pipeline.provenance import statement_of
from unmurk.pipeline.treatment import Treatment
from unmurk.threads import thread_count

_REPORT_SECONDS = 1.0
_FROZEN_SECONDS, _WARNING_INTERVAL = 1.0, 0.1


def enhance_live(
    source: str,
    destinations: str | Sequence[str],
    treatment: Treatment,
    *,
    record_original: AnyPath | None = None,
    codec: str | None = None,
    quality: int | None = None,
    bitrate: str | int | None = None,
    seconds: float | None = None,
    give_up: float | None = None,
    source_options: Mapping[str, str] | None = None,
    announce: Callable[[str], None] = lambda _: None,
    report: Callable[[LiveStatus], None] | None = None,
    stop: threading.Event | None = None,
) -> LiveStatus:
    """Run until the source or every destination ends, `seconds` have passed since the first frame, or `stop` is set.

    `announce` is told how to watch. `report` gets the figures for each second; those for the whole run are returned.
    `UnmurkError` is raised after `give_up` seconds with no frame, and at the end if a destination has failed.
    """
    if not all(limit is None or limit > 0 for limit in (seconds, give_up)):
        raise UsageError("a number of seconds must be above 0")
    threads, controls = thread_count(treatment.runtime.threads), Controls(treatment.adjustments)
    cap = None if bitrate is None else bits_a_second(bitrate)
    encoding = Encoding(codec, quality_for(quality, treatment.adjustments.strength), cap, threads)
    camera, names = (
        Source(source, source_options or {}),
        [destinations] if isinstance(destinations, str) else destinations,
    )
    original = None if record_original is None else os.fspath(record_original)
    delivery = Delivery(names, original, encoding, controls, str(statement_of(treatment, live=True)))
    feed, stop = Feed(camera, threads, delivery.original), stop or threading.Event()
    picture, capped = None, 0
    with delivery:
        _warm_up(treatment)
        delivery.announce(announce)
        latest = time.monotonic()
        whole, recent = Tally(latest), Tally(latest)
        with feed, suppress(EOFError):
            while not (stop.is_set() or delivery.is_over):
                if arrival := feed.take(timeout=_WARNING_INTERVAL):
                    if picture is None:
                        picture, whole = (
                            _Picture(treatment, controls, arrival, delivery.start(arrival)),
                            Tally(arrival.time),
                        )
                    is_written = delivery.write(picture.corrected(arrival))
                    latest, capped = time.monotonic(), capped + (not is_written)
                    for tally in (whole, recent) if is_written else ():
                        tally.add(latest - arrival.time)
                elif picture and (frozen := picture.frozen()):
                    delivery.write(frozen)
                now = time.monotonic()
                if now - recent.began >= _REPORT_SECONDS:
                    status, recent = recent.status(feed, whole.frames, capped, delivery.troubles), Tally(now)
                    delivery.show(status)
                    if report:
                        report(status)
                if seconds and picture and now - whole.began >= seconds:
                    break
                if give_up and now - latest > give_up:
                    raise UnmurkError(f"no frame from {camera.name} for {give_up:g} s: {feed.problem or 'it stalled'}")
        status = whole.status(feed, whole.frames, capped, ())
    delivery.check()
    return replace(status, problem=None, troubles=tuple(delivery.troubles))


class _Picture:
    """What the pilot is shown: each frame under the controls, or the last one with a warning."""

    def __init__(self, treatment: Treatment, controls: Controls, first: Arrival, layout: Layout) -> None:
        self._controls, self._layout, self._orientation = controls, layout, orientation_of(first.frame)
        self._enhancer = FrameEnhancer(treatment, self._orientation, background=True)
        self._last_pts, self._ahead, self._was_frozen = -1, 0, False

    def corrected(self, arrival: Arrival) -> Shown:
        viewing, self._enhancer.adjustments = self._controls.now
        pts, duration = arrival.frame.pts or 0, arrival.frame.duration
        frame = self._layout.conform(arrival.frame)
        if not viewing.bypass:
            planes = self._layout.planes(frame)
            with left_half_kept(planes, self._orientation) if viewing.split else nullcontext():
                self._enhancer.enhance_planes(planes, float(pts * CLOCK))
        # The camera's clock may have run slower than the warnings'.
        self._ahead = max(self._ahead, self._last_pts + (duration if self._was_frozen else 1) - pts)
        self._last = Shown(frame, pts + self._ahead, duration, arrival.time)
        self._last_pts, self._was_frozen = self._last.pts, False
        return self._last

    def frozen(self) -> Shown | None:
        age = time.monotonic() - self._last.arrived
        if age < _FROZEN_SECONDS:
            return None
        frame = copied(self._last.frame, self._layout)
        mark_frozen(self._layout.planes(frame), self._orientation, age)
        self._last_pts, self._was_frozen = self._last.pts + round(age / CLOCK), True
        return Shown(frame, self._last_pts, round(_WARNING_INTERVAL / CLOCK), time.monotonic())


def _warm_up(treatment: Treatment) -> None:
    """Load the model and the compiled loops now: frames would pile up while the first one waited for them."""
    frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
    layout, enhancer = Layout.of(frame, "420"), FrameEnhancer(replace(treatment, mask=None))
    planes, controls = layout.planes(layout.conform(frame)), Controls(treatment.adjustments)
    for step in range(3):
        planes.luma[:] = 100 + 2 * step
        enhancer.enhance_planes(planes, step)
        # A control that is off now may need loops of its own when the pilot moves it.
        controls.change({each["name"]: "up" for each in controls.described() if each["kind"] == "number"})
        enhancer.adjustments = controls.now[1]
