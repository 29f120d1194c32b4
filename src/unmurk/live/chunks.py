"""Coded pictures on their way to destinations. They belong to no container, so any number can share them."""

import io
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from unmurk.media.video.decoding import Packet

CLOCK = Fraction(1, 90000)


@dataclass(frozen=True, eq=False)
class Track:
    """What a container must be told about a run of chunks."""

    template: av.VideoStream
    settings: dict[str, Any] = field(default_factory=dict)
    """Attributes of a codec context, which override the template's."""

    @classmethod
    def copied(cls, video: av.VideoStream, **settings: Any) -> "Track":
        """One that outlives the container that `video` is read from."""
        holder = av.open(io.BytesIO(), "w", format="null")
        return cls(holder.add_stream_from_template(video, opaque=True), settings)

    @property
    def codec(self) -> str:
        return self.template.codec_context.codec.canonical_name

    def add_to(self, container: OutputContainer) -> av.VideoStream:
        stream = container.add_stream_from_template(self.template, opaque=True)
        stream.time_base = CLOCK
        for name, value in self.settings.items():
            setattr(stream.codec_context, name, value)
        return stream


@dataclass(frozen=True)
class Chunk:
    """One coded picture. Its times count `CLOCK` ticks."""

    data: bytes
    pts: int
    dts: int
    duration: int
    is_key: bool
    moment: float
    """When it came in, by `time.time`."""

    def packet(self, stream: av.VideoStream, start: int) -> Packet:
        packet: Packet = av.Packet(len(self.data))
        packet.update(self.data)
        packet.stream, packet.time_base, packet.is_keyframe = stream, CLOCK, self.is_key
        packet.pts, packet.dts, packet.duration = self.pts - start, self.dts - start, self.duration
        return packet
