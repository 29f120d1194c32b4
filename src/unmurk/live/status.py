"""The figures of a live run."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from unmurk.live.feed import Feed


@dataclass(frozen=True)
class LiveStatus:
    frames: int
    """The source's frames written so far."""
    dropped: int
    """Skipped so far, because a newer one had come or the bitrate was spent."""
    reconnections: int
    rate: float
    """Frames a second."""
    delay: float
    """The mean seconds from a frame's arrival, through decoding, correcting and encoding, to its departure."""
    longest_delay: float
    problem: str | None = None
    """Why no frames are coming, or None while they are."""
    troubles: tuple[str, ...] = ()
    """Each destination that is stalled, full or out of reach, with the cause."""


@dataclass
class Tally:
    """The frames written since `began`."""

    began: float
    frames: int = 0
    delays: float = 0.0
    longest: float = 0.0

    def add(self, delay: float) -> None:
        self.frames, self.delays, self.longest = self.frames + 1, self.delays + delay, max(self.longest, delay)

    def status(self, feed: Feed, frames: int, capped: int, troubles: Sequence[str]) -> LiveStatus:
        rate, delay = self.frames / max(time.monotonic() - self.began, 1e-3), self.delays / max(self.frames, 1)
        counts = frames, feed.dropped + capped, max(feed.connections - 1, 0)
        return LiveStatus(*counts, rate, delay, self.longest, feed.problem, tuple(troubles))
