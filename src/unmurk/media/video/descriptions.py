"""Giving the tracks of an MP4 or MOV the descriptions that FFmpeg cannot write."""

import io
import struct
from collections.abc import Mapping
from fractions import Fraction

import av
from av.container import OutputContainer
from av.stream import Stream

from unmurk.media.video.movie import (
    DESCRIPTIONS,
    changed,
    child,
    children,
    entry_of,
    packed,
    with_children,
    with_entry,
)

PCM_NAMES = {"pcm_s16be": b"twos", "pcm_s16le": b"sowt"}
_MEDIA_HEADERS = (b"gmhd", b"hmhd", b"nmhd", b"smhd", b"sthd", b"vmhd")
_SOUND_FIELDS = {0: 28, 1: 44, 2: 64}  # Bytes of a sound track's description before its boxes, by its version.
_PRESENTATION = 52  # The last bytes of a track's header: its layer, group, volume, matrix and size.


def add_carrier(container: OutputContainer, time_base: Fraction) -> Stream:
    """A track that takes any packets. FFmpeg writes it as GoPro's, the one kind of data that it knows."""
    file = io.BytesIO()
    # Only a track that was read from a file has the tag without which MOV refuses it.
    with av.open(file, "w", format="mp4") as sample:
        packet = av.Packet(b"\0")
        packet.stream = track = sample.add_data_stream("bin_data")
        packet.pts, packet.dts, packet.time_base, track.time_base = 0, 0, time_base, time_base
        sample.mux(packet)
    with av.open(io.BytesIO(file.getvalue()), "r") as template:
        carrier = container.add_stream_from_template(template.streams[0])
    carrier.metadata.clear()
    return carrier


def handler_of(track: bytes) -> bytes:
    """The kind of a track, such as `soun`, `meta` or `tmcd`."""
    return child(track, b"mdia", b"hdlr")[8:12]


def can_carry(original: bytes) -> bool:
    """Whether a track has one description. FFmpeg does not tell which of several a packet goes by."""
    return len(children(child(original, *DESCRIPTIONS), 8)) == 1


def as_original(carrier: bytes, original: bytes, numbers: Mapping[int, int]) -> bytes:
    """A carrier's track box, described as the source's was. `numbers` are the result's tracks' for the source's."""
    media_header = [box for box in children(child(original, b"mdia", b"minf")) if box[0] in _MEDIA_HEADERS]
    track = _as_kind(with_entry(carrier, entry_of(original)), handler_of(original), packed(media_header))
    if len(old := child(original, b"tkhd")) > _PRESENTATION:
        track = changed(track, [b"tkhd"], lambda new: new[:1] + old[1:4] + new[4:-_PRESENTATION] + old[-_PRESENTATION:])
    references = []
    for kind, body in children(child(original, b"tref")):
        targets = (int.from_bytes(body[at : at + 4], "big") for at in range(0, len(body), 4))
        if kept := [numbers[target] for target in targets if target in numbers]:
            references.append((kind, struct.pack(f">{len(kept)}I", *kept)))
    return with_children(track, [(b"tref", packed(references))]) if references else track


def as_klv(carrier: bytes) -> bytes:
    """A carrier's track box as ISO timed metadata that holds KLV, the telemetry of many ROVs and drones."""
    entry = struct.pack(">6xH", 1) + packed([(b"uri ", b"\0\0\0\0urn:misb:KLV:bin:1910.1\0")])
    return _as_kind(with_entry(carrier, (b"urim", entry)), b"meta", packed([(b"nmhd", bytes(4))]))


def as_plain_pcm(track: bytes, name: bytes, channels: int, rate: int) -> bytes:
    """PCM as Sony's cameras describe it in an MP4. Many players are silent on FFmpeg's newer `ipcm`."""
    return with_entry(track, (name, struct.pack(">6xH8x2H4xH2x", 1, channels, 16, rate)))


def with_ambisonics(track: bytes, original: bytes) -> bytes:
    """A sound track's box, with what tells a 360-degree player how the source's channels surround the viewer."""
    old, (codec, entry) = entry_of(original)[1], entry_of(track)
    found = [box for box in children(old, _sound_fields(old)) if box[0] in (b"SA3D", b"SAND")]
    return with_entry(track, (codec, with_children(entry, found, _sound_fields(entry)))) if found else track


def _sound_fields(entry: bytes) -> int:
    return _SOUND_FIELDS.get(int.from_bytes(entry[8:10], "big"), len(entry))


def _as_kind(track: bytes, handler: bytes, media_header: bytes) -> bytes:
    def headed(media: bytes) -> bytes:
        return media_header + packed(box for box in children(media) if box[0] not in _MEDIA_HEADERS)

    track = changed(track, [b"mdia", b"hdlr"], lambda body: body[:8] + handler + body[12:])
    return changed(track, [b"mdia", b"minf"], headed)
