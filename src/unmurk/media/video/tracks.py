"""Carrying a clip's other tracks into the result: sound, subtitles and telemetry."""

import io
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import av
from av.container import OutputContainer
from av.stream import Discard, Disposition, Stream

from unmurk.media.video.metadata import kept_tags
from unmurk.media.video.reading import Packet

# The timecode and chapter tracks are written anew, and GoPro's recovery track describes the old file's bytes.
_REBUILT = ("GoPro TCD", "GoPro SOS")


class Tracks:
    """Copies each track that the container can hold, and re-encodes sound that it cannot."""

    def __init__(self, container: OutputContainer, sources: Iterable[Stream], strip_location: bool) -> None:
        self._container = container
        self._copies: dict[int, Stream] = {}
        self._recoded: dict[int, av.AudioStream] = {}
        self._last_dts: dict[int, int] = {}
        self.notes: list[str] = []
        for source in sources:
            self._add(source, strip_location)

    def _add(self, source: Stream, strip_location: bool) -> None:
        muxer, handler = self._container.format.name, source.metadata.get("handler_name", "").strip()
        is_chapters = source.discard == Discard.all
        if is_chapters or (source.type == "data" and (handler.endswith(_REBUILT) or "timecode" in source.metadata)):
            return
        if strip_location and source.type in ("data", "subtitle", "attachment"):
            # Action cameras write their position into a data track, and drones into subtitles.
            self.notes.append(f"{source.type} tracks are left out, as they can hold a location")
            return
        if _can_copy(source, muxer):
            track = self._copies[source.index] = self._container.add_stream_from_template(source)
            if isinstance(track, av.AudioStream) and "pcm" in str(track.name):
                pcm = track.codec_context
                if "channels" in pcm.layout.name:  # AVI and MKV only count the speakers; MP4 must name them.
                    pcm.layout = f"{pcm.channels}c"
        elif isinstance(source, av.AudioStream) and (decoder := source.codec_context) is not None and decoder.channels:
            codec = "libopus" if muxer == "webm" else "aac"
            rate = decoder.rate if codec == "aac" and decoder.rate == 44100 else 48000
            layout = {1: "mono", 6: "5.1", 8: "7.1"}.get(decoder.channels, "stereo")
            sound = self._container.add_stream(codec, rate, layout=layout, bit_rate=96_000 * decoder.channels)
            assert isinstance(sound, av.AudioStream)
            track = self._recoded[source.index] = sound
            self.notes.append(f"{muxer} cannot hold {source.name} sound, so it is re-encoded as {track.name}")
        else:
            what = "cover picture" if source.disposition & Disposition.attached_pic else f"{source.type} track"
            self.notes.append(f"not kept: {what}{f' {handler!r}' if handler else ''}")
            return
        track.metadata.update(kept_tags(source.metadata, strip_location))
        track.disposition = source.disposition

    def write(self, packet: Packet) -> None:
        index = packet.stream_index
        if index in self._recoded:
            frames: list[Any] = []
            with suppress(av.FFmpegError):
                frames = packet.decode()
            for frame in frames:
                self._mux(index, self._recoded[index].encode(frame))
        elif index in self._copies:
            packet.stream = self._copies[index]
            self._mux(index, [packet])

    def finish(self) -> None:
        for index, sound in self._recoded.items():
            self._mux(index, sound.encode(None))

    def _mux(self, index: int, packets: Iterable[Packet]) -> None:
        for packet in packets:
            # Muxers refuse a clock that stands still or runs back, as it does where two recordings were joined.
            last = self._last_dts.get(index)
            if last is not None and (packet.dts is None or packet.dts <= last):
                packet.pts = packet.dts = last + ((packet.duration or 1) if packet.dts is None else 1)
            self._last_dts[index] = packet.dts or 0
            self._container.mux(packet)


def _can_copy(source: Stream, muxer: str) -> bool:
    if source.type == "data":  # Other data tracks lose their type on the way, and with it their meaning.
        return muxer in ("mp4", "mov") and "GoPro MET" in source.metadata.get("handler_name", "")
    if source.type == "attachment":
        return muxer == "matroska"
    if source.type == "video" or source.codec_context is None:
        return False
    if muxer == "mpegts":  # It accepts anything, as private data that no player reads.
        return source.codec_context.codec.canonical_name in ("aac", "ac3", "eac3", "mp2", "mp3", "opus", "dts")
    if muxer in ("mp4", "mov") and source.name == "vorbis":  # FFmpeg would write it, but little else reads it.
        return False
    # A muxer's list of codecs promises more than it keeps, so ask it to write a header.
    try:
        with av.open(io.BytesIO(), "w", format=muxer) as trial:
            trial.add_stream_from_template(source)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True
