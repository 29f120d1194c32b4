"""One destination's own thread and queue, so that it can stall, fill or fail and delay no other."""

import threading
import time
from collections import deque
from contextlib import suppress

import av

from unmurk.errors import UnmurkError
from unmurk.live.cap import Allowance, cost
from unmurk.live.chunks import Chunk, Track
from unmurk.live.destinations import Destination
from unmurk.live.links import Datagrams, Link, Pipe, Recording
from unmurk.live.relay import Relay
from unmurk.live.source import Refused

_LINKS: dict[str, type[Link]] = {"file": Recording, "pipe": Pipe, "datagrams": Datagrams, "server": Relay}
_LONGEST_LAG = 1.0  # Seconds. A viewer is better served by the next key frame than by older pictures.
_LARGEST_BACKLOG = 256 << 20  # A recording waits for its disk for as long as this many bytes last.
_SYNC_SECONDS, _RETRY_SECONDS = 0.5, 1.0
_STALL_SECONDS, _LAST_WAIT_SECONDS, _LAST_WAIT_FOR_A_DISK = 2.0, 2.0, 20.0


class Outlet:
    """Use as a context manager. `send` never waits."""

    def __init__(self, destination: Destination, bitrate: int | None = None) -> None:
        self.destination, self._is_file = destination, destination.kind == "file"
        self.delivered = 0
        self.is_over = False
        """Whether it has failed for good, or its reader has left."""
        self.failure: str | None = None
        """What it has lost that its user counted on."""
        self._allowance = Allowance(bitrate) if bitrate and not self._is_file else None
        self._changed = threading.Condition()
        self._queue: deque[tuple[Track, Chunk, float]] = deque()
        self._backlog, self._needs_key, self._closing = 0, True, False
        self._problem: str | None = None
        self._busy_since: float | None = None
        self._retry_at = self._fell_behind_at = float("-inf")
        self._thread = threading.Thread(target=self._run, name="unmurk-outlet", daemon=True)

    def __enter__(self) -> "Outlet":
        self._link = _LINKS[self.destination.kind](self.destination)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        patience = _LAST_WAIT_FOR_A_DISK if self._is_file else _LAST_WAIT_SECONDS
        while self._thread.is_alive() and self._busy_for() < patience:
            self._thread.join(0.05)
        if self._thread.is_alive():
            self._problem = self._problem or "stalled"
            if self._is_file:
                self.failure = "its disk stalled, so its end is missing"
        self.is_over = True
        self._link.release()

    @property
    def trouble(self) -> str | None:
        """What is wrong with it now, with its name."""
        stalled = self._busy_for() > _STALL_SECONDS or time.monotonic() - self._fell_behind_at < _STALL_SECONDS
        cause = self.failure or self._problem or ("stalled" if stalled else None)
        return cause and f"{self.destination.name}: {cause}"

    def send(self, track: Track, chunk: Chunk) -> None:
        now = time.monotonic()
        with self._changed:
            if self.is_over or now < self._retry_at:
                return
            if self._is_file and self._backlog > _LARGEST_BACKLOG:
                self._needs_key, self.failure = True, "its disk is too slow, so frames are missing"
                return
            if not self._is_file and self._queue and now - self._queue[0][2] > _LONGEST_LAG:
                self._fell_behind_at = now if self.delivered else self._fell_behind_at
                self._forget()
            if chunk.is_key or not self._needs_key:
                self._queue.append((track, chunk, now))
                self._backlog, self._needs_key = self._backlog + len(chunk.data), False
                self._changed.notify()

    def _forget(self) -> None:
        self._queue.clear()
        self._backlog, self._needs_key = 0, True

    def _busy_for(self) -> float:
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def _run(self) -> None:
        next_sync = 0.0
        while not self.is_over:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closing, _SYNC_SECONDS)
                item = self._queue.popleft() if self._queue else None
                self._backlog -= len(item[1].data) if item else 0
                is_last = self._closing and not item
            self._busy_since = time.monotonic()
            try:
                if item:
                    self._write(item[0], item[1])
                if is_last:
                    self._link.close()
                elif time.monotonic() > next_sync:
                    self._link.sync()
                    next_sync = time.monotonic() + _SYNC_SECONDS
            except Exception as error:
                if not self.is_over:  # If it is, it was stuck and has been cut off.
                    self._fail(error)
            self._busy_since = None
            if is_last:
                return

    def _write(self, track: Track, chunk: Chunk) -> None:
        bits = cost(len(chunk.data), chunk.is_key, self.destination.muxer)
        if self._allowance:  # Frames that were capped by their timestamps may still come in a bunch.
            time.sleep(self._allowance.wait_for(bits, time.monotonic()))
        self._link.write(track, chunk)
        if self._allowance:
            self._allowance.spend(bits, time.monotonic())
        self.delivered, self._problem = self.delivered + 1, None

    def _fail(self, error: Exception) -> None:
        cause, kind = str(getattr(error, "strerror", None) or error), self.destination.kind
        with suppress(OSError, av.FFmpegError, UnmurkError):
            self._link.close()
        may_return = isinstance(error, OSError | av.FFmpegError) or (isinstance(error, Refused) and self.delivered)
        with self._changed:
            self._forget()
            if kind in ("datagrams", "server") and may_return:
                self._problem, self._retry_at = cause, time.monotonic() + _RETRY_SECONDS
            elif kind == "pipe" and isinstance(error, OSError):  # Windows reports a closed pipe in several ways.
                self._problem, self.is_over = "its reader has left", True
            else:
                self.failure, self.is_over = cause, True
