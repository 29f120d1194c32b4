"""Where a live feed's frames go: a file, a UDP address, a pipe or a browser."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol

import av
from av.container import OutputContainer

from unmurk.addresses import check_port, redacted
from unmurk.errors import UnmurkError, UsageError
from unmurk.media.video.encoding import Encoder
from unmurk.media.video.feed import CLOCK, Arrival
from unmurk.media.video.formats import MUXERS, check_codec, muxer_for
from unmurk.media.video.frames import Layout
from unmurk.media.video.mjpeg import MjpegServer
from unmurk.media.video.writing import writing
from unmurk.planes import Coding

# A recording must play up to the moment at which the power or the disk gave out.
_OPTIONS = {
    "mp4": {"movflags": "hybrid_fragmented+frag_keyframe+delay_moov"},
    "mov": {"movflags": "hybrid_fragmented+frag_keyframe+delay_moov"},
    "matroska": {"cluster_time_limit": "1000"},
    "webm": {"cluster_time_limit": "1000"},
    # Given a picture's length, a receiver need not wait for the next one to know that it is whole.
    "mpegts": {"omit_video_pes_length": "0"},
}


class Sink(Protocol):
    coding: Coding | None
    """What the numbers of the frames that it is given must mean. None: what they did in the source."""

    def start(self, first: Arrival) -> Layout:
        """Get ready for frames like the first; return the layout in which to `write` them."""

    def write(self, frame: av.VideoFrame) -> None: ...


class _Encoded:
    coding: Coding | None = None

    def __init__(self, container: OutputContainer, codec: str | None, quality: int, threads: int) -> None:
        self._container, self._codec, self._quality, self._threads = container, codec, quality, threads
        self._encoder: Encoder | None = None

    def start(self, first: Arrival) -> Layout:
        self._encoder = Encoder(
            self._container,
            first.frame,
            codec=self._codec,
            quality=self._quality,
            rate=first.rate,
            time_base=CLOCK,
            aspect=first.aspect,
            threads=self._threads,
            live=True,
        )
        return self._encoder.layout

    def write(self, frame: av.VideoFrame | None) -> None:
        if self._encoder is not None:
            self._container.mux(self._encoder.encode(frame))


@contextmanager
def open_sink(destination: str, codec: str | None, quality: int, threads: int) -> Iterator[Sink]:
    """The sink that `destination` names. A file that exists is never replaced."""
    scheme, is_url, rest = destination.partition("://")
    if is_url and scheme.lower() == "http":
        if codec is not None:
            raise UsageError("a browser is always sent MJPEG, so it takes no codec")
        with MjpegServer(destination, quality) as server:
            yield server
        return
    name, muxer, path, options = redacted(destination), "mpegts", None, {"flush_packets": "1"}
    if is_url:
        if scheme.lower() != "udp":
            raise UsageError(f"cannot send to {name}: an address must start with udp:// or http://")
        check_port(destination)
        address, options["pkt_size"] = f"udp://{rest}", "1316"
    elif destination == "-":
        if sys.stdout.isatty():
            raise UsageError("standard output is a terminal: pipe it to a program, or give a file")
        address, name = "pipe:1", "standard output"
    else:
        address = f"file:{destination}"
        if not Path(destination).is_fifo():
            path = Path(destination)
            muxer = muxer_for(path if path.suffix.lower() in MUXERS else Path(name))  # It may be a mistyped address.
    if muxer not in _OPTIONS:
        raise UsageError(f"{muxer} has no timestamps, which a recording needs: write to .mp4, .mkv or .ts")
    codec = check_codec(codec, muxer)
    with ExitStack() as stack:
        if path is not None:
            stack.enter_context(_claimed(path))
        container = stack.enter_context(writing(address, muxer, _OPTIONS[muxer] | options, name))
        sink = _Encoded(container, codec, quality, threads)
        with suppress(av.BrokenPipeError):  # The reader of a pipe has seen enough.
            yield sink
            sink.write(None)
            container.close()
        with suppress(av.BrokenPipeError):
            container.close()


@contextmanager
def _claimed(path: Path) -> Iterator[None]:
    """Take a new file's name at once, so that a wrong path fails before the dive; give it up if nothing came."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except OSError as error:
        raise UnmurkError(f"cannot record to {path}: {error.strerror}") from error
    try:
        yield
    finally:
        with suppress(OSError):
            if not path.stat().st_size:
                path.unlink()
