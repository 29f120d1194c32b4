"""`unmurk live`."""

import shutil
import signal
import sys
import threading
from itertools import count
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from unmurk.cli.options import FeedFlags, keywords
from unmurk.cli.process import handling
from unmurk.errors import UsageError
from unmurk.text import printable

if TYPE_CHECKING:
    from unmurk.live.status import LiveStatus

_SECONDS_BETWEEN_LOG_LINES = 5
# Cyclopts 4, the last for Python 3.10, takes a lone "-" for an option.
_Place = Annotated[str, Parameter(allow_leading_hyphen=sys.version_info < (3, 11))]


def live(
    source: _Place,
    /,
    *destinations: _Place,
    look: FeedFlags = None,
    record_original: str | None = None,
    bitrate: str | None = None,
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
    destinations
        One or more: http://127.0.0.1:PORT for the pilot's page, rtp://HOST:PORT for a ground station, a new file,
        rtsp://SERVER/PATH, udp://HOST:PORT, srt://HOST:PORT, or a pipe (-).
    record_original
        A new file for the camera's own packets, not corrected or encoded again.
    bitrate
        The most bits sent in any second, such as 400k or 2.5M.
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
    troubles: tuple[str, ...] = ()

    def announce(line: str) -> None:
        print(wipe + printable(line), file=sys.stderr, flush=True)

    def report(status: "LiveStatus") -> None:
        nonlocal troubles
        for trouble in status.troubles:
            if trouble not in troubles:
                announce(f"unmurk: {trouble}")
        troubles = status.troubles
        if terminal:  # A line that wraps could not be wiped.
            print(wipe + _line(status)[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)
        elif next(reports) % _SECONDS_BETWEEN_LOG_LINES == 0:
            announce(_line(status))

    stop = threading.Event()
    try:
        with handling([signal.SIGINT, signal.SIGTERM], lambda _: stop.set()):
            status = enhance_live(
                source,
                destinations,
                Treatment.of(**keywords(look)),
                record_original=record_original,
                bitrate=bitrate,
                codec=codec,
                quality=quality,
                seconds=seconds,
                give_up=give_up,
                source_options=dict(option.split("=", 1) for option in source_option),
                announce=announce,
                report=report,
                stop=stop,
            )
    finally:
        print(wipe, end="", file=sys.stderr)
    print(f"done: {_line(status)}", file=sys.stderr)


def _line(status: "LiveStatus") -> str:
    counts = f"{status.frames} frames, {status.dropped} dropped, {status.reconnections} reconnected"
    counts += "".join(f"; {printable(trouble)}" for trouble in status.troubles)
    if status.problem:
        return f"waiting: {status.problem}; {counts}"
    delay = f"delay {1000 * status.delay:.1f} ms (max {1000 * status.longest_delay:.0f})"
    return f"{status.rate:.1f} fps, {delay}, {counts}"
