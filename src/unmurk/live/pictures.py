"""The feed as JPEG pictures, for browsers."""

import struct
import threading
import time

import av
from av.video.reformatter import ColorRange

from unmurk.correction import Correction
from unmurk.live.chunks import CLOCK
from unmurk.live.feed import Arrival
from unmurk.live.marks import warn
from unmurk.live.renditions import Encoding, Shown
from unmurk.media.video.frames import Layout, orientation_of
from unmurk.planes import Coding
from unmurk.render import yuv

JPEG = Coding(0.299, 0.114, full_range=True)  # Browsers assume it, whatever the video was.
_LINGER_SECONDS = 3.0


class Screen:
    """Each viewer gets the newest picture whenever it is ready for one, so a slow viewer delays nobody."""

    def __init__(self) -> None:
        self.is_over = False
        self._changed = threading.Condition()
        self._number, self._picture, self._asked_at = 0, b"", float("-inf")

    @property
    def is_watched(self) -> bool:
        return time.monotonic() - self._asked_at < _LINGER_SECONDS

    def show(self, picture: bytes, is_last: bool = False) -> None:
        with self._changed:
            self._number, self._picture, self.is_over = self._number + 1, picture, is_last
            self._changed.notify_all()

    def after(self, seen: int | None, timeout: float) -> tuple[int, bytes] | None:
        """The newest picture but number `seen`, with its number; for None, the next that is made."""
        with self._changed:
            if seen is None or not self.is_watched:  # None are made while nobody looks, so the one here is old.
                seen = self._number
            self._asked_at = time.monotonic()
            self._changed.wait_for(lambda: self._number != seen or self.is_over, timeout)
            return (self._number, self._picture) if self._picture and self._number != seen else None


class Pictures:
    """The rendition for a `Screen`."""

    name, alters_frames = "the page", True

    def __init__(self, first: Arrival, encoding: Encoding, screen: Screen) -> None:
        self.layout, self._screen, self._threads = Layout.of(first.frame, "420", 8), screen, encoding.threads
        self._orientation = orientation_of(first.frame)
        self._last: av.VideoFrame | None = None
        encoder = self._encoder = av.CodecContext.create("mjpeg", "w")
        encoder.width, encoder.height, encoder.pix_fmt = first.frame.width, first.frame.height, "yuv420p"
        encoder.color_range, encoder.time_base = ColorRange.JPEG, CLOCK
        encoder.qmin = encoder.qmax = 1 + (100 - encoding.quality) // 10
        encoder.thread_count, encoder.options = 1, {"huffman": "default"}
        # An EXIF segment whose only entry is the orientation.
        exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, self._orientation, 0, 0)
        self._header = b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif

    @property
    def is_wanted(self) -> bool:
        return self._screen.is_watched

    def write(self, shown: Shown) -> bool:
        frame = self._last = shown.frame
        if self.layout.coding != JPEG:
            yuv.correct(self.layout.planes(frame), Correction().program(None), self._threads, JPEG)
        frame.pts, frame.time_base, frame.color_range = shown.pts, CLOCK, ColorRange.JPEG
        self._screen.show(self._encoded(frame))
        return True

    def finish(self) -> None:
        """A browser goes on showing the last picture that it was sent."""
        if (frame := self._last) is not None and frame.pts is not None:
            warn(self.layout.planes(frame), self._orientation, "THE VIDEO HAS ENDED")
            frame.pts += 1
            self._screen.show(self._encoded(frame), is_last=True)

    def _encoded(self, frame: av.VideoFrame) -> bytes:
        return self._header + bytes(self._encoder.encode(frame)[0])[2:]
