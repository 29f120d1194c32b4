"""Enhancing a camera or stream as it arrives."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import av
import numpy as np

from unmurk.correction import Correction
from unmurk.errors import UnmurkError, UsageError
from unmurk.media.video.feed import Feed
from unmurk.media.video.formats import quality_for
from unmurk.media.video.frames import Layout, orientation_of
from unmurk.media.video.sinks import open_sink
from unmurk.pipeline.frames import FrameEnhancer
from unmurk.pipeline.treatment import Treatment
from unmurk.render import yuv
from unmurk.threads import thread_count

_REPORT_SECONDS = 1.0


@dataclass(frozen=True)
class LiveStatus:
    frames: int
    """Written so far."""
    dropped: int
    """Skipped so far because a newer one had come."""
    reconnections: int
    rate: float
    """Frames a second."""
    delay: float
    """The mean seconds from a frame's arrival, through decoding, correcting and encoding, to its departure."""
    longest_delay: float
    problem: str | None = None
    """Why no frames are coming, or None while they are."""


@dataclass
class _Tally:
    began: float
    frames: int = 0
    delays: float = 0.0
    longest: float = 0.0

    def add(self, delay: float) -> None:
        self.frames, self.delays, self.longest = self.frames + 1, self.delays + delay, max(self.longest, delay)

    def status(self, feed: Feed, frames: int) -> LiveStatus:
        rate, delay = self.frames / max(time.monotonic() - self.began, 1e-3), self.delays / max(self.frames, 1)
        return LiveStatus(frames, feed.dropped, max(feed.connections - 1, 0), rate, delay, self.longest, feed.problem)


def enhance_live(
    source: str,
    destination: str,
    treatment: Treatment,
    *,
    codec: str | None = None,
    quality: int | None = None,
    seconds: float | None = None,
    give_up: float | None = None,
    source_options: Mapping[str, str] | None = None,
    report: Callable[[LiveStatus], None] | None = None,
    stop: threading.Event | None = None,
) -> LiveStatus:
    """Run until the source ends, `seconds` have passed since the first frame, or `stop` is set.

    `report` gets the figures for each second; those for the whole run are returned. After `give_up` seconds with no
    frame, the destination is closed and `UnmurkError` raised.
    """
    if not all(limit is None or limit > 0 for limit in (seconds, give_up)):
        raise UsageError("a number of seconds must be above 0")
    threads = thread_count(treatment.runtime.threads)
    feed = Feed(source, source_options or {}, threads)
    stop, layout = stop or threading.Event(), None
    with open_sink(destination, codec, quality_for(quality, treatment.adjustments.strength), threads) as sink:
        _warm_up(treatment)
        latest = time.monotonic()
        whole, recent = _Tally(latest), _Tally(latest)
        with feed, suppress(EOFError):
            while not stop.is_set():
                arrival = feed.take(timeout=0.1)
                if arrival is not None:
                    if layout is None:
                        layout, whole = sink.start(arrival), _Tally(arrival.time)
                        enhancer = FrameEnhancer(treatment, orientation_of(arrival.frame), background=True)
                    frame = layout.conform(arrival.frame)
                    enhancer.enhance_planes(layout.planes(frame), frame.time or 0)
                    if sink.coding not in (None, layout.coding):
                        yuv.correct(layout.planes(frame), Correction().program(None), threads, sink.coding)
                    sink.write(frame)
                    latest = time.monotonic()
                    whole.add(latest - arrival.time)
                    recent.add(latest - arrival.time)
                now = time.monotonic()
                if report and now - recent.began >= _REPORT_SECONDS:
                    report(recent.status(feed, whole.frames))
                    recent = _Tally(now)
                if seconds and whole.frames and now - whole.began >= seconds:
                    break
                if give_up and now - latest > give_up:
                    raise UnmurkError(f"no frame from {feed.name} for {give_up:g} s: {feed.problem or 'it stalled'}")
    return replace(whole.status(feed, whole.frames), problem=None)


def _warm_up(treatment: Treatment) -> None:
    """Load the model and the compiled loops now: frames would pile up while the first one waited for them."""
    frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
    layout, enhancer = Layout.of(frame, "420"), FrameEnhancer(replace(treatment, mask=None))
    planes = layout.planes(layout.conform(frame))
    for step in range(2):
        planes.luma[:] = 100 + 2 * step
        enhancer.enhance_planes(planes, step)
