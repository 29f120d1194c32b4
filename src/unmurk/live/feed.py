"""A camera or stream, read on its own thread so that only the newest frame is ever waiting."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import av
from av.container import InputContainer

from unmurk.errors import UnmurkError
from unmurk.live.chunks import CLOCK
from unmurk.live.original import Original
from unmurk.live.source import SILENCE_SECONDS, Refused, Source
from unmurk.media.video.decoding import Packet, as_fraction, frame_rate, main_video

_RETRY_SECONDS = 0.25
_NO_PICTURE_SECONDS = 20.0  # Of data that decodes to nothing; longer than any camera waits between key frames.
_BURST_SECONDS = 0.25
_SILENT = "no data is arriving"


@dataclass(frozen=True)
class Arrival:
    frame: av.VideoFrame
    """Its `pts` counts `CLOCK` ticks from the first frame, and keeps rising across drop-outs."""
    time: float
    """When it came in, by `time.monotonic`."""
    rate: Fraction
    aspect: Fraction | None


class Feed:
    """Use as a context manager, and call `take` for each frame. `original` gets every packet, taken or not."""

    def __init__(self, source: Source, threads: int, original: Original | None = None) -> None:
        self._source, self._threads, self._original = source, threads, original
        self.dropped = self.connections = 0
        self.problem: str | None = "no picture yet"
        """Why no frames are coming, or None while they are."""
        self._changed = threading.Condition()
        self._newest: Arrival | None = None
        self._failure: Exception | None = None
        self._stopping, self._over = threading.Event(), False
        self._seconds, self._last_arrival = 0.0, 0.0
        # A read from a pipe cannot be interrupted, so this thread must not keep the process alive.
        self._thread = threading.Thread(target=self._run, name="unmurk-feed", daemon=True)

    def __enter__(self) -> "Feed":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(0.5)

    def take(self, timeout: float) -> Arrival | None:
        """The newest frame not yet taken, or None if none comes in time. Raises `EOFError` at the source's end."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._over, timeout)
            arrival, self._newest = self._newest, None
            self._changed.notify_all()
            if arrival is None and self._over:
                raise self._failure or EOFError
            return arrival

    def _run(self) -> None:
        try:
            while not self._stopping.is_set():
                # After a silence it listens again at once, so as not to miss a sender's first key frame.
                earliest_retry = time.monotonic() + _RETRY_SECONDS
                if not self._connect():
                    break
                self._stopping.wait(earliest_retry - time.monotonic())
        except Exception as error:
            self._failure = error
        with self._changed:
            self._over = True
            self._changed.notify_all()

    def _connect(self) -> bool:
        """Read until the source fails or ends. Returns whether to try again."""
        refused, reconnects = False, self._source.reconnects
        try:
            with self._source.open() as container:
                self._read(container)
            problem = "the stream ended" if self.connections else "it holds no frame that can be decoded"
        except av.FFmpegError as error:  # Its whole message quotes the address, password and all.
            problem = _SILENT if isinstance(error, av.ExitError) else str(error.strerror)
        except UnmurkError as error:
            problem, refused = str(error), isinstance(error, Refused)
        if not self.connections and (refused or not reconnects):
            raise UnmurkError(f"cannot read {self._source.name}: {problem}")
        if reconnects:
            self.problem = problem
        return reconnects

    def _read(self, container: InputContainer) -> None:
        video, paced, reconnects = main_video(container, self._threads), self._source.is_clip, self._source.reconnects
        video.codec_context.thread_type = "SLICE"  # Frame threads would each hold a frame back.
        # For a bare stream of pictures FFmpeg makes timestamps up.
        name, flags = container.format.name, av.format.Flags(container.format.flags)
        timed = paced or not (flags & av.format.Flags.no_timestamps or name.endswith("_pipe"))
        rate, aspect = frame_rate(video), as_fraction(video.sample_aspect_ratio)
        opened, began, stamp = time.monotonic(), None, None
        if self._original:
            self._original.connect(video, timed)
        for packet in _packets(container, video):
            arrived, frames = time.monotonic(), []
            if self._stopping.is_set():
                return
            with suppress(av.FFmpegError):  # Lost packets spoil pictures only until the next key frame.
                frames = packet.decode()
            if self._original and packet.size:
                self._original.keep(packet, arrived, gave_a_picture=bool(frames))
            for frame in frames:
                if began is None:  # So little was probed that the guess can be the rate of fields.
                    rate = min(rate, as_fraction(video.codec_context.framerate) or rate)
                step = float(1 / rate) if paced else 0.0
                if timed and stamp is not None and frame.time is not None:
                    step = frame.time - stamp
                if paced and began is not None:
                    arrived = began + self._seconds + step
                    self._stopping.wait(arrived - time.monotonic())
                waited = arrived - self._last_arrival
                # The sender's clock is the steadier, until it restarts or jumps.
                if self.connections:
                    self._seconds += step if step > 0 and abs(step - waited) < 1 else max(waited, 0.001)
                self.connections += began is None or (reconnects and step < -0.5)
                began, stamp, self._last_arrival, self.problem = began or arrived, frame.time, arrived, None
                frame.pts, frame.time_base, frame.duration = round(self._seconds / CLOCK), CLOCK, int(1 / rate / CLOCK)
                self._offer(Arrival(frame, arrived, rate, aspect), began + _BURST_SECONDS)
            if reconnects and arrived - max(opened, self._last_arrival) > _NO_PICTURE_SECONDS:
                raise UnmurkError("its data holds no picture")

    def _offer(self, arrival: Arrival, patient_until: float) -> None:
        with self._changed:
            # Opening a stream gathers its first few frames, which then come all at once; none of them is late.
            self._changed.wait_for(lambda: self._newest is None, patient_until - time.monotonic())
            self.dropped += self._newest is not None
            self._newest = arrival
            self._changed.notify_all()


def _packets(container: InputContainer, video: av.VideoStream) -> Iterator[Packet]:
    """A Mac's camera does not wait for its next frame, but says to try again."""
    latest = time.monotonic()
    while time.monotonic() - latest < SILENCE_SECONDS:
        with suppress(av.BlockingIOError):
            for packet in container.demux(video):
                yield packet
                latest = time.monotonic()
            return
        time.sleep(0.002)
    raise UnmurkError(_SILENT)
