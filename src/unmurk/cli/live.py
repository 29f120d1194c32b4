"""`unmurk live`."""

import signal
import sys
import threading
from itertools import count
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from unmurk.addresses import redacted
from unmurk.cli.options import FeedFlags, keywords
from unmurk.cli.process import handling
from unmurk.errors import UsageError

if TYPE_CHECKING:
    from unmurk.pipeline.live import LiveStatus

_SECONDS_BETWEEN_LOG_LINES = 5


def live(
    source: str,
    destination: str,
    /,
    *,
    look: FeedFlags = None,
    codec: str | None = None,
    quality: int | None = None,
    seconds: float | None = None,
    give_up: float | None = None,
    source_option: Annotated[tuple[str, ...], Parameter(negative=())] = (),
) -> None:
    """Restore a camera or a network stream as it arrives. Ctrl-C ends the run and finishes the recording.

    Parameters
    ----------
    source
        A camera (0, /dev/video0, camera:NAME), an address (rtsp://, udp://, http://), an .sdp file that describes
        an RTP stream, a pipe (-), or a clip to play.
    destination
        A new file, udp://HOST:PORT, a pipe (-), or http://127.0.0.1:PORT to watch in a browser.
    codec
        h264, hevc, av1, vp9, prores or ffv1. Default: h264, or hevc for 10 bits.
    quality
        From 1 to 100; higher is better and larger.
    seconds
        Stop this long after the first frame.
    give_up
        Fail after this many seconds with no frame. Default: keep trying.
    source_option
        NAME=VALUE for FFmpeg's reader, such as video_size=1280x720. May be repeated.
    """
    from unmurk.pipeline.live import enhance_live
    from unmurk.pipeline.treatment import Treatment

    if not all("=" in option for option in source_option):
        raise UsageError("a source option must have the form NAME=VALUE")
    terminal, reports = sys.stderr.isatty(), count()
    wipe = "\r\x1b[K" if terminal else ""

    def report(status: "LiveStatus") -> None:
        if (number := next(reports)) == 0 and destination.lower().startswith("http://"):
            print(f"watch at {redacted(destination)}; Ctrl-C stops", file=sys.stderr)
        if number % _SECONDS_BETWEEN_LOG_LINES == 0 or terminal:
            print(wipe + _line(status), end="" if terminal else "\n", file=sys.stderr, flush=True)

    stop = threading.Event()
    try:
        with handling([signal.SIGINT, signal.SIGTERM], lambda _: stop.set()):
            status = enhance_live(
                source,
                destination,
                Treatment.of(**keywords(look)),
                codec=codec,
                quality=quality,
                seconds=seconds,
                give_up=give_up,
                source_options=dict(option.split("=", 1) for option in source_option),
                report=report,
                stop=stop,
            )
    finally:
        print(wipe, end="", file=sys.stderr)
    print(f"done: {_line(status)}", file=sys.stderr)


def _line(status: "LiveStatus") -> str:
    counts = f"{status.frames} frames, {status.dropped} dropped, {status.reconnections} reconnected"
    if status.problem:
        return f"waiting: {status.problem}; {counts}"
    delay = f"delay {1000 * status.delay:.1f} ms (max {1000 * status.longest_delay:.0f})"
    return f"{status.rate:.1f} fps, {delay}, {counts}"
