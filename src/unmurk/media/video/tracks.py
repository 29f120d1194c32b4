"""Carrying a clip's other tracks into the result: sound, subtitles, telemetry and further pictures."""

import io
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial
from math import ceil, floor
from typing import Any

import av
from av.container import OutputContainer
from av.stream import Discard, Disposition, Stream

from unmurk.media.video import descriptions
from unmurk.media.video.contents import Role, Track
from unmurk.media.video.decoding import Packet, as_fraction
from unmurk.media.video.formats import QUICKTIME
from unmurk.media.video.metadata import kept_tags
from unmurk.media.video.movie import Edit, entry_of

# Timecode is written anew. The others, GoPro's recovery track among them, describe the old file's bytes.
_REBUILT = (b"tmcd", b"fdsc", b"rtp ", b"mp4s")


class Tracks:
    """Copies each track that the container can hold, and re-encodes sound that it cannot.

    `originals` are an MP4's or MOV's track boxes, and `numbers` the result's numbers for its tracks so far.
    """

    def __init__(
        self,
        container: OutputContainer,
        sources: Mapping[Role, Track],
        originals: Mapping[int, bytes],
        numbers: Mapping[int, int],
        strip_location: bool,
    ) -> None:
        self._container, self._muxer, self._numbers = container, container.format.name, dict(numbers)
        self._copies: dict[Role, Stream] = {}
        self._recoded: dict[Role, _Recoder] = {}
        self._last_dts: dict[Role, int] = {}
        self.notes: list[str] = []
        self.spoilt = 0
        """How many packets were too damaged to copy."""
        self.edits: dict[int, Edit] = {}
        """For an MP4 or MOV, what each track's box needs once the file is written."""
        for role, source in sources.items():
            self._add(role, source, originals.get(source.stream.id, b""), strip_location)

    def _add(self, role: Role, track: Track, original: bytes, strip_location: bool) -> None:
        source = track.stream
        is_chapters = source.discard == Discard.all
        if is_chapters or entry_of(original)[0] in _REBUILT:
            return
        handler = source.metadata.get("handler_name", "").strip()
        what = "cover picture" if source.disposition & Disposition.attached_pic else f"{source.type} track"
        what += f" {handler!r}" if handler else ""
        if strip_location and source.type != "audio":
            # Action cameras write their position into a data track, drones into subtitles, camcorders into pictures.
            further = "further " * (source.type == "video")
            self.notes.append(f"{further}{source.type} tracks are left out, as they can hold a location")
            return
        edit: Edit | None = None
        if not track.varies and _can_copy(source, self._muxer):
            copy, edit = self._copy(source, original)
            self._copies[role] = copy
        elif isinstance(source, av.AudioStream) and source.codec_context and source.codec_context.channels:
            self._recoded[role] = _Recoder(self._container, source.codec_context)
            copy = self._recoded[role].track
            cause = "its sound changes format" if track.varies else f"{self._muxer} cannot hold {source.name} sound"
            self.notes.append(f"{cause}, so it is re-encoded as {copy.name}")
        elif self._muxer in QUICKTIME and (edit := self._description(source, original)):
            tick = as_fraction(source.time_base) or Fraction(1, 90000)
            copy = self._copies[role] = descriptions.add_carrier(self._container, tick)
        else:
            self.notes.append(f"not kept: {what}")
            return
        copy.metadata.update(kept_tags(source.metadata, strip_location))
        copy.disposition = source.disposition
        if source.type == "video":
            copy.disposition &= ~Disposition.default
            self.notes.append(f"a further {what} is copied as it is, not enhanced")
        self._numbers[source.id] = number_of(copy)
        if edit:
            self.edits[number_of(copy)] = edit

    def _copy(self, source: Stream, original: bytes) -> tuple[Stream, Edit | None]:
        copy = self._container.add_stream_from_template(source, opaque=True)
        if isinstance(copy, av.VideoStream) and copy.name == "hevc" and self._muxer in QUICKTIME:
            copy.codec_context.codec_tag = "hev1" if entry_of(original)[0] == b"hev1" else "hvc1"
        if not isinstance(copy, av.AudioStream):
            return copy, None
        sound = copy.codec_context
        if "pcm" in sound.name and "channels" in sound.layout.name:
            sound.layout = f"{sound.channels}c"  # AVI and MKV only count the speakers; MP4 must name them.
        if self._muxer == "mp4" and sound.name in descriptions.PCM_NAMES and sound.rate < 2**16:
            name = descriptions.PCM_NAMES[sound.name]
            plain = partial(descriptions.as_plain_pcm, name=name, channels=sound.channels, rate=sound.rate)
            return copy, lambda box: descriptions.with_ambisonics(plain(box), original)
        return copy, partial(descriptions.with_ambisonics, original=original)

    def _description(self, source: Stream, original: bytes) -> Edit | None:
        """What makes a carrier of the packets of a track that FFmpeg does not know into that track."""
        if source.type != "video" and descriptions.can_carry(original):
            return partial(descriptions.as_original, original=original, numbers=self._numbers)
        return descriptions.as_klv if source.type == "data" and source.name == "klv" else None

    def write(self, role: Role, packet: Packet) -> None:
        if role in self._recoded:
            self._mux(role, self._recoded[role].encode(packet))
        elif role in self._copies:
            packet.stream = self._copies[role]
            self._mux(role, [packet])

    def finish(self) -> None:
        for role, recoder in self._recoded.items():
            self._mux(role, recoder.track.encode(None))

    def _mux(self, role: Role, packets: Iterable[Packet]) -> None:
        for packet in packets:
            self._keep_rising(role, packet)
            try:
                self._container.mux(packet)
            except (av.InvalidDataError, av.PatchWelcomeError):  # Such as AAC whose header a weak link has spoilt.
                self.spoilt += 1

    def _keep_rising(self, role: Role, packet: Packet) -> None:
        """Muxers refuse a clock that stands still or runs back, as it does at a join or at damage."""
        last = self._last_dts.get(role)
        if last is not None:
            assert packet.stream is not None
            # A step must last through the rounding to the result's own ticks.
            tick = (as_fraction(packet.stream.time_base) or 1) / (as_fraction(packet.time_base) or Fraction(1))
            least = max(last + 1, ceil((floor(last / tick + Fraction(1, 2)) + Fraction(1, 2)) * tick))
            packet.dts = max(least, last + (packet.duration or 0) if packet.dts is None else packet.dts)
        if packet.dts is not None:
            packet.pts = packet.dts if packet.pts is None else max(packet.pts, packet.dts)
        if packet.dts is not None or role[0] != "video":  # Matroska gives reordered pictures none at first.
            self._last_dts[role] = packet.dts or 0


class _Recoder:
    """A sound track that is encoded anew, from packets whose codec, rate and channels may change."""

    def __init__(self, container: OutputContainer, first: av.AudioCodecContext) -> None:
        codec = "libopus" if container.format.name == "webm" else "aac"
        rate = first.rate if codec == "aac" and first.rate == 44100 else 48000
        layout = {1: "mono", 6: "5.1", 8: "7.1"}.get(first.channels, "stereo")
        track = container.add_stream(codec, rate, layout=layout, bit_rate=96_000 * first.channels)
        assert isinstance(track, av.AudioStream)
        self.track = track
        self._resamplers: dict[tuple[object, ...], av.AudioResampler] = {}

    def encode(self, packet: Packet) -> list[Packet]:
        encoder, packets = self.track.codec_context, []
        frames: list[Any] = []
        with suppress(av.FFmpegError):
            frames = packet.decode()
        for frame in frames:
            form = frame.format.name, frame.layout.name, frame.rate
            if form not in self._resamplers:
                self._resamplers = {form: av.AudioResampler(encoder.format, encoder.layout, encoder.rate)}
            for ready in self._resamplers[form].resample(frame):
                ready.pts = None if ready.time is None else round(ready.time * encoder.rate)
                ready.time_base = Fraction(1, encoder.rate)
                packets += self.track.encode(ready)
        return packets


def number_of(track: Stream) -> int:
    """The number that FFmpeg gives a track of an MP4 or MOV that it writes."""
    return track.index + 1


def _can_copy(source: Stream, muxer: str) -> bool:
    if source.type == "data":  # Other data tracks lose their type on the way, and with it their meaning.
        return muxer == "mpegts" and source.name == "klv"
    if source.type == "attachment":
        return muxer == "matroska"
    if source.codec_context is None or source.disposition & Disposition.attached_pic:
        return False
    if muxer == "mpegts":  # It accepts anything, as private data that no player reads.
        return source.codec_context.codec.canonical_name in ("aac", "ac3", "eac3", "mp2", "mp3", "opus", "dts")
    if muxer in QUICKTIME and source.name == "vorbis":  # FFmpeg would write it, but little else reads it.
        return False
    if muxer == "avi" and source.type == "video":  # It could not keep their times.
        return False
    # A muxer's list of codecs promises more than it keeps, so ask it to write a header.
    try:
        with av.open(io.BytesIO(), "w", format=muxer) as trial:
            trial.add_stream_from_template(source, opaque=True)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True
