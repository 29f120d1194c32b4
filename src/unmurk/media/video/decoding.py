"""Choosing a file's video track, and decoding it through damage."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import av
from av.container import InputContainer
from av.stream import Disposition

from unmurk.errors import UnmurkError

MAX_PIXELS = 8192 * 8192
_STILL_SHARE = 0.1  # A track with fewer frames than this, beside the fullest track, holds stills.

Packet: TypeAlias = "av.Packet[Any]"


def main_video(container: InputContainer, threads: int, frames: Mapping[int, int] | None = None) -> av.VideoStream:
    """The largest of the `moving_tracks`, ready to decode."""
    video = max(moving_tracks(container, frames), key=_pixels)
    prepare(video, threads)
    return video


def moving_tracks(container: InputContainer, frames: Mapping[int, int] | None = None) -> list[av.VideoStream]:
    """The video tracks that are not cover pictures or stills, going by `frames` for those that state no count."""
    tracks = [track for track in container.streams.video if not track.disposition & Disposition.attached_pic]
    if not tracks:
        raise UnmurkError("it holds no video")
    counts = [track.frames or (frames or {}).get(track.index, 0) for track in tracks]
    least = min(max(counts), max(2, _STILL_SHARE * max(counts)))
    tracks = [track for track, count in zip(tracks, counts, strict=True) if count >= least and track.codec_context]
    if not tracks:
        raise UnmurkError("there is no decoder for its video")
    return tracks


def prepare(video: av.VideoStream, threads: int) -> None:
    decoder = video.codec_context
    if _pixels(video) > MAX_PIXELS:
        raise UnmurkError(f"its frames, {decoder.width} x {decoder.height}, are larger than the limit of 8192 x 8192")
    decoder.options, decoder.thread_count = {"max_pixels": str(2 * MAX_PIXELS)}, threads
    decoder.thread_type = "AUTO"


def _pixels(video: av.VideoStream) -> int:
    return video.codec_context.width * video.codec_context.height


def as_fraction(ratio: Any) -> Fraction | None:
    """One of FFmpeg's ratios, which PyAV 19 gives in a 32-bit type of its own; None if it is unknown."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def frame_rate(video: av.VideoStream) -> Fraction:
    """The nominal rate; timestamps say when each frame is shown."""
    rates = map(as_fraction, (video.guessed_rate, video.average_rate))
    return next((rate for rate in rates if rate and rate <= 1000), Fraction(25))


class Decoder:
    """Gives a track's frames times that only rise, and counts them. Unless it is `timed`, they come at `rate`."""

    def __init__(self, rate: Fraction, time_base: Fraction, timed: bool) -> None:
        self._time_base, self._timed = time_base, timed
        self._usual = max(1, round(1 / (rate * time_base)))
        self._last_pts: int | None = None
        self.packets = self.expected = self.frames = self.failures = self.concealed = 0

    def decode(self, video: av.VideoStream, packet: "Packet | None") -> Iterator[av.VideoFrame]:
        """The frames that are ready after a packet, or after None, the end."""
        if packet is not None:
            self.packets += 1
            self.expected += not packet.is_discard
        # At the end, a bad frame can hide good ones behind it, so draining is tried again until it is over.
        for _ in range(1 if packet is not None else 32):
            try:
                frames = video.decode(packet)
            except av.EOFError:
                return
            except av.FFmpegError:
                self.failures += 1
                continue
            for frame in frames:
                self.frames += 1
                self.concealed += frame.is_corrupt
                yield self._stamped(frame)

    def _stamped(self, frame: av.VideoFrame) -> av.VideoFrame:
        pts = self._stated_time(frame) if self._timed else None
        if self._last_pts is not None and (pts is None or pts <= self._last_pts):
            pts = self._last_pts + (self._usual if pts is None else 1)
        frame.pts = self._last_pts = pts or 0
        frame.time_base, frame.duration = self._time_base, (self._timed and frame.duration) or self._usual
        return frame

    def _stated_time(self, frame: av.VideoFrame) -> int | None:
        # PyAV 17 does not pass on FFmpeg's own choice between the two.
        return getattr(frame, "best_effort_timestamp", frame.dts if frame.pts is None else frame.pts)
