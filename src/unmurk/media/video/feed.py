"""A camera or stream, read on its own thread so that only the newest frame is ever waiting."""

import sys
import threading
import time
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from unmurk.addresses import check_port, redacted
from unmurk.errors import UnmurkError, UsageError
from unmurk.media.video.decoding import as_fraction, frame_rate, main_video
from unmurk.media.video.opening import ANY_TAGS, LOCAL_ONLY

CLOCK = Fraction(1, 90000)
_SCHEMES = {
    "rtsp": {"rtsp_flags": "prefer_tcp"},
    "rtsps": {},
    "udp": {"overrun_nonfatal": "1", "buffer_size": str(2**22)},
    "rtp": {},
    "tcp": {},
    "http": {},
    "https": {},
}
_CAMERAS = {"darwin": ("avfoundation", "{}:none"), "win32": ("dshow", "video={}")}
_OPEN_SECONDS, _SILENCE_SECONDS, _RETRY_SECONDS = 5.0, 2.0, 0.25
_NO_PICTURE_SECONDS = 20.0  # Of data that decodes to nothing; longer than any camera waits between key frames.
_BURST_SECONDS = 0.25
_DESCRIPTION_BYTES = 1 << 16
_REFUSALS = (av.HTTPUnauthorizedError, av.HTTPForbiddenError, av.HTTPNotFoundError, av.ProtocolNotFoundError)

# From PyAV 19. It would quote a source option's value, which may be a password.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)


@dataclass(frozen=True)
class Arrival:
    frame: av.VideoFrame
    """Its `pts` counts `CLOCK` ticks from the first frame, and keeps rising across drop-outs."""
    time: float
    """When it came in, by `time.monotonic`."""
    rate: Fraction
    aspect: Fraction | None


class Feed:
    """Use as a context manager, and call `take` for each frame."""

    def __init__(self, source: str, options: Mapping[str, str], threads: int) -> None:
        self.name = "standard input" if source == "-" else redacted(source)
        self._threads, self._reconnects, self._paced = threads, True, False
        self._opening = self._plan(source, dict(options))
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

    def _plan(self, source: str, options: dict[str, str]) -> dict[str, Any]:
        scheme, is_url, rest = source.partition("://")
        # By default FFmpeg holds back seconds of a stream to study it.
        options = {"analyzeduration": "1", "fpsprobesize": "0"} | options
        timeout = _OPEN_SECONDS, _SILENCE_SECONDS
        if is_url:
            if scheme.lower() not in _SCHEMES:
                raise UsageError(f"cannot read {self.name}: an address must start with {', '.join(_SCHEMES)}")
            check_port(source)
            options = _SCHEMES[scheme.lower()] | options
            return {"file": f"{scheme.lower()}://{rest}", "container_options": options, "timeout": timeout}
        if source.isdecimal() or source.startswith(("camera:", "/dev/video", "/dev/v4l/")):
            name = source.removeprefix("camera:")
            demuxer, pattern = _CAMERAS.get(sys.platform, ("v4l2", "/dev/video{}" if name.isdecimal() else "{}"))
            self.name = f"camera {name}"
            return {"file": pattern.format(name), "format": demuxer, "container_options": options, "timeout": timeout}
        if source.lower().endswith(".sdp"):  # Bare RTP does not say what it carries; this file does.
            self._check_description(Path(source))
            options |= {"protocol_whitelist": "file,udp,rtp", "format_whitelist": "sdp"}
            return {"file": f"file:{source}", "container_options": options, "timeout": timeout}
        self._reconnects = False
        if source == "-":
            return {"file": "pipe:0", "container_options": options | {"protocol_whitelist": "pipe"}}
        with suppress(OSError):
            self._paced = Path(source).is_file()
        options = LOCAL_ONLY if self._paced else options | {"protocol_whitelist": "file"}
        return {"file": f"file:{source}", "container_options": options}

    def _check_description(self, path: Path) -> None:
        """To FFmpeg's reader a wrong file looks like a silent sender, which would be awaited for ever."""
        try:
            with path.open("rb") as file:
                text = b"\n" + file.read(_DESCRIPTION_BYTES)
        except OSError as error:
            raise UnmurkError(f"cannot read {self.name}: {error.strerror}") from error
        if not (b"\nc=IN IP" in text and b"\nm=video " in text):
            raise UnmurkError(f"cannot read {self.name}: an SDP file needs a c=IN IP4 line and an m=video line")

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
            while self._connect() and not self._stopping.wait(_RETRY_SECONDS):
                pass
        except Exception as error:
            self._failure = error
        with self._changed:
            self._over = True
            self._changed.notify_all()

    def _connect(self) -> bool:
        """Read until the source fails or ends. Returns whether to try again."""
        hopeless = False
        try:
            with av.open(**self._opening, **ANY_TAGS) as container:
                self._read(container)
            problem = "the stream ended" if self.connections else "it holds no frame that can be decoded"
        except (av.FFmpegError, UnmurkError) as error:
            # FFmpeg's own message quotes the address, password and all.
            problem = str(error.strerror if isinstance(error, av.FFmpegError) else error)
            problem = "no data is arriving" if isinstance(error, av.ExitError) else problem
            hopeless = isinstance(error, _REFUSALS) or "format" in self._opening
        if not self.connections and (hopeless or not self._reconnects):
            raise UnmurkError(f"cannot read {self.name}: {problem}")
        if self._reconnects:
            self.problem = problem
        return self._reconnects

    def _read(self, container: InputContainer) -> None:
        video = main_video(container, self._threads)
        video.codec_context.thread_type = "SLICE"  # Frame threads would each hold a frame back.
        # For a bare stream of pictures FFmpeg makes timestamps up.
        name, flags = container.format.name, av.format.Flags(container.format.flags)
        timed = self._paced or not (flags & av.format.Flags.no_timestamps or name.endswith("_pipe"))
        rate, aspect = frame_rate(video), as_fraction(video.sample_aspect_ratio)
        opened, began, stamp = time.monotonic(), None, None
        for packet in container.demux(video):
            arrived, frames = time.monotonic(), []
            if self._stopping.is_set():
                return
            with suppress(av.FFmpegError):  # Lost packets spoil pictures only until the next key frame.
                frames = packet.decode()
            for frame in frames:
                if began is None:  # So little was probed that the guess can be the rate of fields.
                    rate = min(rate, as_fraction(video.codec_context.framerate) or rate)
                step = float(1 / rate) if self._paced else 0.0
                if timed and stamp is not None and frame.time is not None:
                    step = frame.time - stamp
                if self._paced and began is not None:
                    arrived = began + self._seconds + step
                    self._stopping.wait(arrived - time.monotonic())
                waited = arrived - self._last_arrival
                # The sender's clock is the steadier, until it restarts or jumps.
                if self.connections:
                    self._seconds += step if step > 0 and abs(step - waited) < 1 else max(waited, 0.001)
                self.connections += began is None or (self._reconnects and step < -0.5)
                began, stamp, self._last_arrival, self.problem = began or arrived, frame.time, arrived, None
                frame.pts, frame.time_base, frame.duration = round(self._seconds / CLOCK), CLOCK, int(1 / rate / CLOCK)
                self._offer(Arrival(frame, arrived, rate, aspect), began + _BURST_SECONDS)
            if self._reconnects and arrived - max(opened, self._last_arrival) > _NO_PICTURE_SECONDS:
                raise UnmurkError("its data holds no picture")

    def _offer(self, arrival: Arrival, patient_until: float) -> None:
        with self._changed:
            # Opening a stream gathers its first few frames, which then come all at once; none of them is late.
            self._changed.wait_for(lambda: self._newest is None, patient_until - time.monotonic())
            self.dropped += self._newest is not None
            self._newest = arrival
            self._changed.notify_all()
