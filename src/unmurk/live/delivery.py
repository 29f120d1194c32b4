"""All the destinations of a run, together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import av

from unmurk.errors import UnmurkError, UsageError
from unmurk.live.controls import Controls
from unmurk.live.destinations import Destination, check_codec_for
from unmurk.live.feed import Arrival
from unmurk.live.original import Original
from unmurk.live.outlet import Outlet
from unmurk.live.page import Page
from unmurk.live.pictures import Pictures, Screen
from unmurk.live.renditions import Encoding, Rendition, Renditions, Shown, videos
from unmurk.live.status import LiveStatus
from unmurk.media.video.frames import Layout


class Delivery:
    """Use as a context manager. A wrong destination is refused before any is opened."""

    def __init__(
        self, names: Sequence[str], original: str | None, encoding: Encoding, controls: Controls, made_by: str
    ) -> None:
        if not names:
            raise UsageError("give at least one destination, such as http://127.0.0.1:8080")
        destinations = [Destination.of(name) for name in names]
        codec, recording = check_codec_for(destinations, encoding.codec), original and Destination.of(original)
        if recording and recording.kind != "file":
            raise UsageError("the original is recorded to a file, such as dive.mkv")
        every = [*destinations, *([recording] if recording else [])]
        if twice := next((each for each in every if every.count(each) > 1), None):
            raise UsageError(f"{twice.name} is given twice")
        if encoding.bitrate and not any(
            each.kind != "page" and each.codec(codec, 8) in ("h264", "hevc") for each in destinations
        ):
            raise UsageError("a bitrate caps H.264 and HEVC, and no destination here takes either")
        self._encoding, self._controls, self._screen = replace(encoding, codec=codec), controls, Screen()
        destinations = [replace(each, made_by=made_by) if each.kind == "file" else each for each in destinations]
        self._served = [each for each in destinations if each.kind == "page"]
        self._corrected = [Outlet(each, encoding.bitrate) for each in destinations if each.kind != "page"]
        self._outlets = [*self._corrected, *([Outlet(recording)] if recording else [])]
        self.original = Original(self._outlets[-1]) if recording else None
        self._renditions: Renditions | None = None

    def __enter__(self) -> "Delivery":
        with ExitStack() as stack:
            for outlet in self._outlets:
                stack.enter_context(outlet)
            self._pages = [stack.enter_context(Page(each, self._controls, self._screen)) for each in self._served]
            stack.callback(self._finish)
            self._opened = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def _finish(self) -> None:
        if self._renditions:
            self._renditions.finish()

    def announce(self, say: Callable[[str], None]) -> None:
        """Say how each destination is watched."""
        for page in self._served:
            say(f"watch at {page.name}; Ctrl-C stops")
        for each in (outlet.destination for outlet in self._corrected if outlet.destination.muxer == "rtp"):
            try:
                say(f"players open {each.name} with {each.describe(each.codec(self._encoding.codec, 8))}")
            except UnmurkError as error:  # Ground stations need no such file.
                say(str(error))

    def start(self, first: Arrival) -> Layout:
        """Get ready for frames like the first; return the layout in which to `write` them."""
        with _encoding(first.frame):
            made = videos(first, self._encoding, self._corrected)
        by_urgency: list[Rendition] = [video for video, is_watched in made if is_watched]
        by_urgency += [Pictures(first, self._encoding, self._screen)] if self._pages else []
        self._renditions = Renditions(by_urgency + [video for video, is_watched in made if not is_watched])
        return self._renditions.layout

    def write(self, shown: Shown) -> bool:
        """Returns whether the frame went out."""
        assert self._renditions is not None
        with _encoding(shown.frame):
            return self._renditions.write(shown)

    def show(self, status: LiveStatus) -> None:
        for page in self._pages:
            page.status = status

    @property
    def is_over(self) -> bool:
        return not self._pages and all(outlet.is_over for outlet in self._outlets)

    @property
    def troubles(self) -> list[str]:
        encoders = self._renditions.troubles if self._renditions else []
        return [trouble for outlet in self._outlets if (trouble := outlet.trouble)] + encoders

    def check(self) -> None:
        """After the run, raise `UnmurkError` if a destination has failed, or if none was ever reached."""
        in_vain = not self._pages and not any(outlet.delivered for outlet in self._outlets)
        failed = [each for each in self._outlets if each.failure or (in_vain and each.destination.kind != "pipe")]
        if causes := [cause for outlet in failed if (cause := outlet.trouble)]:
            raise UnmurkError(f"cannot write {'; '.join(causes)}")


@contextmanager
def _encoding(frame: av.VideoFrame) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise UnmurkError(f"cannot encode {frame.width} x {frame.height}: {error.strerror}") from error
