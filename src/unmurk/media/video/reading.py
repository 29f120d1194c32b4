"""Reading a clip to its end through whatever damage it has, and counting what was lost."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import av
from av.container import InputContainer
from av.stream import Disposition

from unmurk.errors import UnmurkError
from unmurk.media.video.formats import DEMUXERS, check_readable
from unmurk.threads import thread_count

MAX_PIXELS = 8192 * 8192
LOCAL_ONLY = {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"}
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
"""PyAV 18 refuses a file whose tags are not UTF-8 without this option, and later releases refuse the option."""
_MOST_THREADS = 4  # Enough to outrun any encoder; each holds frames of its own.
_STILL_BRANDS = ("heic", "heix", "mif1", "avif")
_CLOCK_JUMP = (-0.5, 10.0)  # Seconds back and ahead beyond which an MPEG stream's clock was reset.
_MATROSKA_OVERHEAD = 256  # Bytes between two blocks, at most, unless the demuxer skipped damage.

Packet: TypeAlias = "av.Packet[Any]"
Item: TypeAlias = "av.VideoFrame | Packet"


def main_video(container: InputContainer, threads: int) -> av.VideoStream:
    """The largest video track that is not a cover picture, ready to decode."""
    tracks = [track for track in container.streams.video if not track.disposition & Disposition.attached_pic]
    if not tracks:
        raise UnmurkError("it holds no video")
    tracks = [track for track in tracks if track.codec_context is not None]
    if not tracks:
        raise UnmurkError("there is no decoder for its video")
    video = max(tracks, key=lambda track: track.codec_context.width * track.codec_context.height)
    decoder = video.codec_context
    if decoder.width * decoder.height > MAX_PIXELS:
        raise UnmurkError(f"its frames, {decoder.width} x {decoder.height}, are larger than the limit of 8192 x 8192")
    decoder.options, decoder.thread_count = {"max_pixels": str(2 * MAX_PIXELS)}, threads
    return video


def as_fraction(ratio: Any) -> Fraction | None:
    """One of FFmpeg's ratios, which PyAV 19 gives in a 32-bit type of its own; None if it is unknown."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def frame_rate(video: av.VideoStream) -> Fraction:
    """The nominal rate; timestamps say when each frame is shown."""
    rates = map(as_fraction, (video.guessed_rate, video.average_rate))
    return next((rate for rate in rates if rate and rate <= 1000), Fraction(25))


class Clip:
    """An open video file. Iterate once, for its frames and the packets of its other tracks, in file order."""

    def __init__(self, container: InputContainer, threads: int) -> None:
        if container.metadata.get("major_brand") in _STILL_BRANDS:
            raise UnmurkError("it is a HEIF or AVIF photo, not a clip")
        self.container = container
        self.video = main_video(container, threads)
        self.video.codec_context.thread_type = "AUTO"
        self.rate, self.aspect = frame_rate(self.video), as_fraction(self.video.sample_aspect_ratio)
        self.time_base = as_fraction(self.video.time_base) or 1 / self.rate
        self.seconds = self._stated_seconds = max(container.duration or 0, 0) / av.time_base
        self._demuxer = container.format.name.split(",")[0]
        # An MPEG stream's clock starts anywhere; in other containers a late start would be shown as a pause.
        self._own_clock = self._demuxer in ("mpegts", "mpeg")
        self.start = Fraction(container.start_time or 0, av.time_base)
        self._shift = -self.start if self._own_clock else Fraction(0)
        self.start += self._shift
        if self._demuxer == "matroska" and 0 < self.start < self.seconds:
            self.seconds -= self.start  # It counts from zero, however late it starts.
        self._packets = self._expected = self._frames = self._failures = self._concealed = 0
        self._damaged = False
        self._ends: dict[int, Fraction] = {}
        self._shifts: dict[int, Fraction] = {}
        self._last_pts: int | None = None
        self._items = self._read()
        self._ahead: deque[Item] = deque()
        for item in self._items:
            self._ahead.append(item)
            if isinstance(item, av.VideoFrame):
                self.first_frame = item
                break
        else:
            raise UnmurkError("none of its frames can be decoded")

    def __iter__(self) -> Iterator[Item]:
        return chain((self._ahead.popleft() for _ in range(len(self._ahead))), self._items)

    def time_of(self, frame: av.VideoFrame) -> float:
        """Seconds from the start of the clip."""
        return float((frame.pts or 0) * self.time_base - self.start)

    def frames_from(self, seconds: float) -> Iterator[av.VideoFrame]:
        """Frames from the last key frame at or before a time. They may start later in a file with no index."""
        self.container.seek(int((self.start - self._shift + Fraction(seconds)) / self.time_base), stream=self.video)
        self._ends, self._shifts, self._last_pts = {}, {}, None
        return (item for item in self._read() if isinstance(item, av.VideoFrame))

    @property
    def unreadable_frames(self) -> int:
        """After the last frame: how many were missing, or were patched up by the decoder."""
        # A packet is not always a frame: it can be one field, or a VP8 picture that is never shown.
        one_each = not self.first_frame.interlaced_frame and self.video.name != "vp8"
        undecoded = self._expected - self._frames if one_each else 0
        return max(undecoded, self._failures) + self._concealed + self._skipped() + max(0, self._cut_off())

    def _skipped(self) -> int:
        # Gaps in time may be a variable frame rate; in a damaged file they are what the demuxer passed over.
        if self._demuxer == "mov" or not (self._damaged or self._failures or self._concealed):
            return 0
        span = self._ends.get(self.video.index, 0) - (self.first_frame.pts or 0) * self.time_base
        return max(0, round(span * self.rate) - self._packets)

    def _cut_off(self) -> int:
        if self._demuxer == "mov":  # Unlike the header's count, the index allows for edit lists.
            return len(self.video.index_entries) - self._packets
        if self._demuxer == "avi":
            reached = round(self._ends.get(self.video.index, 0) / self.time_base)
            return int((self.video.frames - reached) * self.time_base * self.rate)
        missing = self._stated_seconds - max(self._ends.values(), default=0)
        return round(missing * self.rate) if self._demuxer == "matroska" and missing > 0.3 else 0

    def _read(self) -> Iterator[Item]:
        for packet in self._demux():
            if packet.stream_index == self.video.index:
                self._packets += 1
                self._expected += not packet.is_discard
                yield from self._decode(packet)
            else:
                yield packet
        yield from self._decode(None)

    def _demux(self) -> Iterator[Packet]:
        position = None
        try:
            for packet in self.container.demux():
                if not packet.size:
                    continue
                if self._demuxer == "matroska" and packet.pos is not None:
                    self._damaged |= position is not None and packet.pos > position + _MATROSKA_OVERHEAD
                    position = max(packet.pos, position or 0) + packet.size
                self._damaged |= packet.is_corrupt
                self._retime(packet)
                yield packet
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise UnmurkError(f"reading stopped part-way: {error.strerror}") from error
            self._failures += 1

    def _retime(self, packet: Packet) -> None:
        """Put the packet on the result's clock, and note how far its track has come."""
        stamp = packet.pts if packet.dts is None or self._demuxer == "matroska" else packet.dts
        if stamp is None:
            return
        index, stated = packet.stream_index, stamp * packet.time_base
        shift = self._shifts.setdefault(index, self._shift)
        end = self._ends.get(index, stated + shift)
        restartable = self._own_clock and self.container.streams[index].type in ("video", "audio")
        if restartable and not _CLOCK_JUMP[0] < stated + shift - end < _CLOCK_JUMP[1]:
            # To stay in sync, follow a track that has already crossed the join.
            fitting = (other for other in self._shifts.values() if 0 <= stated + other - end < 1)
            shift = self._shifts[index] = next(fitting, end - stated)
        length = (packet.duration or 0) * packet.time_base or 1 / self.rate
        self._ends[index] = max(end, stated + shift + length)
        if ticks := round(shift / packet.time_base):
            packet.pts, packet.dts = (None if old is None else old + ticks for old in (packet.pts, packet.dts))

    def _decode(self, packet: "Packet | None") -> Iterator[av.VideoFrame]:
        # At the end, a bad frame can hide good ones behind it, so draining is tried again until it is over.
        for _ in range(1 if packet is not None else 32):
            try:
                frames = self.video.decode(packet)
            except av.EOFError:
                return
            except av.FFmpegError:
                self._failures += 1
                continue
            for frame in frames:
                self._frames += 1
                self._concealed += frame.is_corrupt
                yield self._stamped(frame)

    def _stamped(self, frame: av.VideoFrame) -> av.VideoFrame:
        usual = max(1, round(1 / (self.rate * self.time_base)))
        pts = frame.best_effort_timestamp
        if self._last_pts is not None and (pts is None or pts <= self._last_pts):
            pts = self._last_pts + (usual if pts is None else 1)
        frame.pts = self._last_pts = pts or 0
        frame.time_base, frame.duration = self.time_base, frame.duration or usual
        return frame


@contextmanager
def open_clip(path: Path, threads: int | None) -> Iterator[Clip]:
    """Open a video file, or raise `UnmurkError` with the cause."""
    check_readable(path)
    try:
        container = av.open(f"file:{path}", container_options=LOCAL_ONLY, **ANY_TAGS)
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, FileNotFoundError | IsADirectoryError | PermissionError) else None
        raise UnmurkError(f"cannot read {path}: {cause or 'it is not a video, or is damaged or unfinished'}") from error
    with container:
        try:
            clip = Clip(container, min(thread_count(threads), _MOST_THREADS))
        except UnmurkError as error:
            raise UnmurkError(f"cannot read {path}: {error}") from error
        yield clip
