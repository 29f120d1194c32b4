"""Reading a clip to its end through whatever damage it has, and counting what was lost."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeAlias

import av
from av.container import InputContainer

from unmurk.errors import UnmurkError
from unmurk.media.video.clock import Clock, shift_packet, without_glitches
from unmurk.media.video.contents import MAIN, Contents, Part, Role
from unmurk.media.video.decoding import Decoder, Packet, as_fraction, frame_rate
from unmurk.media.video.formats import BARE_DEMUXERS, check_readable, exact_rate
from unmurk.media.video.lenses import Abreast
from unmurk.media.video.opening import demuxer_of
from unmurk.threads import thread_count

_MOST_THREADS = 4  # Enough to outrun any encoder; each holds frames of its own.
_MATROSKA_OVERHEAD = 256  # Bytes between two blocks, at most, unless the demuxer skipped damage.
_MOST_PACKETS_HELD, _MOST_FRAMES_HELD = 600, 4  # Of one lens, while another has none.


class Carried(NamedTuple):
    """A packet of a track that is not enhanced."""

    role: Role
    packet: Packet


Moment: TypeAlias = dict[Role, av.VideoFrame]
"""A frame from each lens that has one at that time."""
Item: TypeAlias = Moment | Carried


class Clip:
    """An open video file. Iterate once, for its frames and what its other tracks hold, in file order."""

    def __init__(self, contents: Contents, rate: float | None) -> None:
        self._contents, self._notes = contents, list(contents.notes)
        self.container, self.video = contents.first.container, contents.first.lenses[MAIN]
        self.tracks, self.lenses = contents.tracks, contents.lenses
        self._demuxer = demuxer_of(self.container)
        self._set_rate(rate)
        self.aspect = as_fraction(self.video.sample_aspect_ratio)
        # An MPEG stream's clock starts anywhere. Elsewhere, time before zero is what an editor or an encoder cut off.
        self._may_jump = self._demuxer in ("mpegts", "mpeg")
        self.start = _start_of(self.container) if self._may_jump else max(_start_of(self.container), Fraction(0))
        """The time, on the source's clock, that is zero in the result."""
        self.seconds = 0.0 if self._demuxer in BARE_DEMUXERS else contents.seconds
        if self._demuxer == "matroska" and self.start < self.seconds:
            self.seconds -= self.start  # It counts from zero, however late it starts.
        self._damaged = False
        self._rewind()
        self._items = self._read_all()
        self._ahead: deque[Item] = deque()
        for item in self._items:
            self._ahead.append(item)
            if isinstance(item, dict):
                self.first_frame = next(iter(item.values()))
                break
        else:
            raise UnmurkError("none of its frames can be decoded")

    def _set_rate(self, asked: float | None) -> None:
        bare = self._demuxer in BARE_DEMUXERS
        self.rate = exact_rate(asked) if bare and asked else frame_rate(self.video)
        assumed = bare and not asked and not self.video.codec_context.framerate
        self._timed = not (assumed or (bare and asked))
        self.time_base = (as_fraction(self.video.time_base) if self._timed else None) or 1 / self.rate
        if asked and not bare:
            self._notes.append("its frames have timestamps, so the rate that was given is not used")
        elif assumed:
            self._notes.append(f"it states no frame rate, so {float(self.rate):g} a second is assumed; --rate sets it")

    def _rewind(self) -> None:
        self._clock = Clock(self.start, self._may_jump)
        self._decoders = {role: Decoder(self.rate, self.time_base, self._timed) for role in self.lenses}

    def __iter__(self) -> Iterator[Item]:
        return chain((self._ahead.popleft() for _ in range(len(self._ahead))), self._items)

    def frames(self) -> Iterator[av.VideoFrame]:
        """Only the main track's frames, in place of iterating."""
        return _main_frames(iter(self))

    def time_of(self, frame: av.VideoFrame) -> float:
        """Seconds from the start of the clip."""
        return float((frame.pts or 0) * self.time_base)

    def frames_from(self, seconds: float) -> Iterator[av.VideoFrame]:
        """Frames from the last key frame at or before a time. They may start later in a file with no index."""
        self.container.seek(int((self.start + Fraction(seconds)) / self.time_base), stream=self.video)
        self._rewind()
        return _main_frames(self._read(self._contents.first))

    @property
    def notes(self) -> list[str]:
        """After the last frame: what had to be assumed about its times."""
        return self._notes + self._clock.notes

    @property
    def unreadable_frames(self) -> int:
        """After the last frame: how many were missing, or were patched up by the decoder."""
        # A packet is not always a frame: it can be one field, or a VP8 picture that is never shown.
        one_each = not self.first_frame.interlaced_frame and self.video.name != "vp8"
        spoilt = sum(
            max((decoder.expected - decoder.frames) * one_each, decoder.failures) + decoder.concealed
            for decoder in self._decoders.values()
        )
        return spoilt + self._skipped() + max(0, self._cut_off())

    def _skipped(self) -> int:
        # Gaps in time may be a variable frame rate; in a damaged file they are what the demuxer passed over.
        main = self._decoders[MAIN]
        if self._demuxer in ("mov", *BARE_DEMUXERS) or not (self._damaged or main.failures or main.concealed):
            return 0
        span = self._clock.ends.get(MAIN, 0) - (self.first_frame.pts or 0) * self.time_base
        return max(0, round(span * self.rate) - main.packets)

    def _cut_off(self) -> int:
        if self._demuxer == "mov":  # Unlike the header's count, the index allows for edit lists.
            return len(self.video.index_entries) - self._decoders[MAIN].packets
        if self._demuxer == "avi":
            reached = round((self._clock.ends.get(MAIN, 0) + self.start) / self.time_base)
            return int((self.video.frames - reached) * self.time_base * self.rate)
        missing = self.seconds - self._clock.now
        return round(missing * self.rate) if self._demuxer in ("matroska", "mxf") and missing > 0.3 else 0

    def _read_all(self) -> Iterator[Item]:
        yield from self._read(self._contents.first)
        for part in self._contents.later_parts():
            self._clock.join(_start_of(part.container))
            yield from self._read(part)

    def _read(self, part: Part) -> Iterator[Item]:
        roles = {stream.index: role for role, stream in part.streams.items()}
        lenses = {role: lens for role, lens in part.lenses.items() if role in self.lenses}
        # A file may hold a second of one lens before the next, so they fall into step while they are still small.
        span = float(1 / self.rate / 2)
        packets: Abreast[Role, Packet] = Abreast(lenses, _decoding_time, span, _MOST_PACKETS_HELD)
        frames: Abreast[Role, av.VideoFrame] = Abreast(lenses, self.time_of, span, _MOST_FRAMES_HELD)

        def decoded(moments: Iterable[Mapping[Role, "Packet | None"]]) -> Iterator[Moment]:
            for moment in moments:
                # Draining gives many frames at once, so the lenses take turns.
                outputs = [self._decoders[role].decode(lenses[role], packet) for role, packet in moment.items()]
                for turn in zip_longest(*outputs):
                    for role, frame in zip(moment, turn, strict=True):
                        yield from () if frame is None else frames.add(role, frame)

        demuxed = self._demux(part.container)
        for packet in without_glitches(demuxed) if self._may_jump else demuxed:
            role = roles[packet.stream_index]
            self._retime(role, packet)
            yield from decoded(packets.add(role, packet)) if role in lenses else [Carried(role, packet)]
        yield from decoded([*packets.rest(), dict.fromkeys(lenses)])
        yield from frames.rest()

    def _demux(self, container: InputContainer) -> Iterator[Packet]:
        position = None
        try:
            for packet in container.demux():
                if not packet.size:
                    continue
                if self._demuxer == "matroska" and packet.pos is not None:
                    self._damaged |= position is not None and packet.pos > position + _MATROSKA_OVERHEAD
                    position = max(packet.pos, position or 0) + packet.size
                self._damaged |= packet.is_corrupt
                yield packet
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise UnmurkError(f"reading stopped part-way: {error.strerror}") from error
            self._decoders[MAIN].failures += 1

    def _retime(self, role: Role, packet: Packet) -> None:
        """Put the packet on the result's clock."""
        tick = as_fraction(packet.time_base) or self.time_base
        stamp = packet.pts if packet.dts is None or self._demuxer == "matroska" else packet.dts
        if role[0] in ("video", "data") and not packet.duration:  # An MP4 hides a last packet that takes no time.
            packet.duration = max(1, round(1 / (self.rate * tick)))
        if stamp is None:
            if role[0] == "data":  # Telemetry that is not stamped belongs to the pictures around it.
                packet.pts = packet.dts = round(self._clock.now / tick)
            return
        length = (packet.duration or 0) * tick or 1 / self.rate
        shift = self._clock.shift_for(role, stamp * tick, length, steady=role[0] in ("video", "audio"))
        shift_packet(packet, round(shift / tick))


def _main_frames(items: Iterator[Item]) -> Iterator[av.VideoFrame]:
    return (item[MAIN] for item in items if isinstance(item, dict) and MAIN in item)


def _decoding_time(packet: Packet) -> float:
    return float((packet.dts or 0) * (as_fraction(packet.time_base) or 0))


def _start_of(container: InputContainer) -> Fraction:
    return Fraction(container.start_time or 0, av.time_base)


@contextmanager
def open_clip(path: Path, threads: int | None, rate: float | None = None, *, glance: bool = False) -> Iterator[Clip]:
    """Open a video file, or raise `UnmurkError` with the cause. `rate` is for a stream that has no timestamps.

    A `glance` is enough for single frames: it does not search the whole file for tracks that start late.
    """
    check_readable(path)
    with ExitStack() as stack:
        try:
            clip = Clip(Contents(path, stack, min(thread_count(threads), _MOST_THREADS), glance), rate)
        except UnmurkError as error:
            raise UnmurkError(f"cannot read {path}: {error}") from error
        yield clip
