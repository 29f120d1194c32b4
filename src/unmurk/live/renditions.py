"""The forms in which corrected frames are encoded. Each is made once, for every destination that takes it."""

import io
import queue
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import av

from unmurk.live.cap import Cap
from unmurk.live.chunks import CLOCK, Chunk, Track
from unmurk.live.feed import Arrival
from unmurk.live.marks import copied
from unmurk.live.outlet import Outlet
from unmurk.media.video.decoding import Packet
from unmurk.media.video.encoding import Encoder
from unmurk.media.video.frames import Layout, bits_of

_KEY_SECONDS = 0.8  # So that a viewer who joins has a picture within a second.
_FRAMES_IN_HAND = 3
_BEHIND_SECONDS = 2.0


class Shown(NamedTuple):
    """A corrected frame. It is shared among threads, so its times travel beside it."""

    frame: av.VideoFrame
    pts: int
    duration: int
    arrived: float


@dataclass(frozen=True)
class Encoding:
    codec: str | None
    quality: int
    bitrate: int | None
    threads: int


class Rendition(Protocol):
    name: str
    layout: Layout
    alters_frames: bool

    @property
    def is_wanted(self) -> bool: ...

    def write(self, shown: Shown) -> bool:
        """Encode a frame in `layout`. Returns whether it went out."""

    def finish(self) -> None: ...


class Video:
    """One encoder, and the outlets that share its packets."""

    alters_frames = False

    def __init__(self, first: Arrival, encoding: Encoding, outlets: Sequence[Outlet]) -> None:
        self._outlets, self.name = outlets, ", ".join(outlet.destination.name for outlet in outlets)
        # The encoder needs a container, though nothing is put in this one.
        self._holder = av.open(io.BytesIO(), "w", format="matroska")
        self._encoder = Encoder(
            self._holder,
            first.frame,
            codec=encoding.codec,
            quality=encoding.quality,
            rate=first.rate,
            time_base=CLOCK,
            aspect=first.aspect,
            threads=encoding.threads,
            live=True,
        )
        self.layout, self._track = self._encoder.layout, Track(self._encoder.stream)
        self._cap, self._last_key = None, float("-inf")
        if encoding.bitrate:
            muxer = "mpegts" if any(outlet.destination.muxer == "mpegts" for outlet in outlets) else "rtp"
            self._cap = Cap(encoding.bitrate, muxer, first.frame.width, first.frame.height)
            # x264's quickest preset leaves the edges of blocks, which show at a low bitrate.
            smoothing = {"deblock": "0:0"} if encoding.codec == "h264" else {}
            self._encoder.stream.codec_context.options.update(self._cap.encoder_options(float(first.rate)) | smoothing)
        self._holder.start_encoding()

    @property
    def is_wanted(self) -> bool:
        return not all(outlet.is_over for outlet in self._outlets)

    def write(self, shown: Shown) -> bool:
        frame, seconds = shown.frame, float(shown.pts * CLOCK)
        is_key = seconds + float(shown.duration * CLOCK) - self._last_key > _KEY_SECONDS + 0.001
        if self._cap:
            if not (is_key or self._cap.has_room(seconds)):
                return False
            frame = self._cap.blurred(frame)
        if is_key:
            self._last_key = seconds
        frame.pts, frame.time_base, frame.duration = shown.pts, CLOCK, shown.duration
        moment = time.time() - (time.monotonic() - shown.arrived)
        return all(self._send(packet, moment) for packet in self._encoder.encode(frame, key=is_key))

    def finish(self) -> None:
        for packet in self._encoder.encode(None):
            self._send(packet, time.time())

    def _send(self, packet: Packet, moment: float) -> bool:
        assert packet.pts is not None and packet.dts is not None
        if self._cap and not self._cap.admits(packet.size, packet.is_keyframe, float(packet.pts * CLOCK)):
            self._last_key = float("-inf")  # What follows cannot build on a picture that was not sent.
            return False
        chunk = Chunk(bytes(packet), packet.pts, packet.dts, packet.duration or 0, packet.is_keyframe, moment)
        for outlet in self._outlets:
            outlet.send(self._track, chunk)
        return True


def videos(first: Arrival, encoding: Encoding, outlets: Sequence[Outlet]) -> list[tuple[Video, bool]]:
    """The fewest encoders that serve these outlets, each with whether someone may be watching it."""
    bits, groups = bits_of(first.frame), dict[tuple[str, bool], list[Outlet]]()
    for outlet in outlets:
        destination = outlet.destination
        form = destination.codec(encoding.codec, bits), bits > 8 and destination.is_for_ground_stations
        groups.setdefault(form, []).append(outlet)
    made = []
    for (codec, is_reduced), sharing in groups.items():
        example = replace(first, frame=Layout.of(first.frame, "420", 8).conform(first.frame)) if is_reduced else first
        own = replace(encoding, codec=codec, bitrate=encoding.bitrate if codec in ("h264", "hevc") else None)
        made.append((Video(example, own, sharing), any(outlet.destination.kind != "file" for outlet in sharing)))
    return made


class Renditions:
    """The first is encoded by the caller, with the least delay; each other on a thread that skips frames if it must."""

    def __init__(self, renditions: Sequence[Rendition]) -> None:
        self.layout = max(
            (each.layout for each in renditions), key=lambda layout: (layout.coding.bits, layout.pixel_format)
        )
        """The one in which to correct: the richest that any of them needs."""
        self._first, self._others = renditions[0], [_Worker(each, self.layout) for each in renditions[1:]]

    @property
    def troubles(self) -> list[str]:
        return [f"{other.name}: its encoder is too slow" for other in self._others if other.is_behind]

    def write(self, shown: Shown) -> bool:
        for other in self._others:
            other.offer(shown)
        return _encode(self._first, shown, self.layout, must_copy=self._first.alters_frames)

    def finish(self) -> None:
        self._first.finish()
        for other in self._others:
            other.finish()


def _encode(rendition: Rendition, shown: Shown, layout: Layout, must_copy: bool) -> bool:
    if not rendition.is_wanted:
        return True
    frame = copied(shown.frame, layout) if must_copy else shown.frame
    if rendition.layout.pixel_format != layout.pixel_format or rendition.layout.coding != layout.coding:
        frame = rendition.layout.conform(frame)
    return rendition.write(shown._replace(frame=frame))


class _Worker:
    def __init__(self, rendition: Rendition, layout: Layout) -> None:
        self.name, self._rendition, self._layout = rendition.name, rendition, layout
        self._waiting: queue.Queue[Shown | None] = queue.Queue(_FRAMES_IN_HAND)
        self._skipped_at = float("-inf")
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="unmurk-encoder", daemon=True)
        self._thread.start()

    @property
    def is_behind(self) -> bool:
        return time.monotonic() - self._skipped_at < _BEHIND_SECONDS

    def offer(self, shown: Shown) -> None:
        if self._failure:
            raise self._failure
        try:
            self._waiting.put_nowait(shown)
        except queue.Full:
            self._skipped_at = time.monotonic()

    def finish(self) -> None:
        self._waiting.put(None)
        self._thread.join()
        self._rendition.finish()

    def _run(self) -> None:
        while shown := self._waiting.get():
            try:
                _encode(self._rendition, shown, self._layout, must_copy=True)
            except Exception as error:
                self._failure = error
