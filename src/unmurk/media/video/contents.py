"""Which tracks a clip holds, over all the recordings that were joined in it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import av
from av.container import InputContainer
from av.stream import Stream

from unmurk.errors import UnmurkError
from unmurk.media.video.decoding import main_video, moving_tracks, prepare
from unmurk.media.video.opening import Opener, demuxer_of, parts_of

_PACKETS_COUNTED = 200  # Enough to tell a moving track from one of stills.

Role: TypeAlias = tuple[str, int]
"""A track's type and its place among those of that type, which last when the next recording has other numbers."""
MAIN: Role = ("video", 0)


@dataclass
class Track:
    stream: Stream
    """Its first appearance."""
    varies: bool = False
    """Whether a later recording codes it in another way."""


@dataclass(frozen=True)
class Part:
    """One recording, open."""

    container: InputContainer
    streams: dict[Role, Stream]
    lenses: dict[Role, av.VideoStream]
    """Ready to decode: the main track, then each moving track of the same form."""

    @property
    def seconds(self) -> float:
        return max(self.container.duration or 0, 0) / av.time_base


class Contents:
    """A file's recordings. Those that a track first appears in stay open until `stack` closes."""

    def __init__(self, path: Path, stack: ExitStack, threads: int, glance: bool) -> None:
        self._threads = threads
        self.tracks: dict[Role, Track] = {}
        self.notes: list[str] = []
        self.seconds = 0.0
        readable: list[Opener] = []
        failure = UnmurkError("it holds no video")
        for opener in parts_of(path, glance):
            with ExitStack() as opened:
                try:
                    part = opened.enter_context(self._open(opener))
                except UnmurkError as error:
                    failure, self.notes = error, [f"not kept: a recording that is joined in it, as {error}"]
                    continue
                if not readable:
                    self.first = part
                if part.streams.keys() - self.tracks.keys():
                    stack.push(opened.pop_all())
                for role, stream in part.streams.items():
                    track = self.tracks.setdefault(role, Track(stream))
                    track.varies |= _form(track.stream) != _form(stream) or (not glance and _aac_varies(stream, opener))
                readable.append(opener)
                self.seconds += part.seconds
        if not readable:
            raise failure
        self._later = readable[1:]
        self.lenses = [role for role in self.first.lenses if role == MAIN or not self.tracks[role].varies]

    def later_parts(self) -> Iterator[Part]:
        for opener in self._later:
            with self._open(opener) as part:
                yield part

    @contextmanager
    def _open(self, opener: Opener) -> Iterator[Part]:
        with opener() as container:
            counts = _count_frames(container, opener)
            video, moving = main_video(container, self._threads, counts), moving_tracks(container, counts)
            streams = _by_role(container, video)
            twins = {track.index: track for track in moving if _form(track) == _form(video)}
            for track in twins.values():
                prepare(track, self._threads)
            lenses = {role: twins[stream.index] for role, stream in streams.items() if stream.index in twins}
            yield Part(container, streams, lenses)


def _count_frames(container: InputContainer, opener: Opener) -> Counter[int]:
    """How many of the first frames are in each video track, where that is needed to choose between them."""
    counts: Counter[int] = Counter()
    if len(container.streams.video) > 1 and not all(track.frames for track in container.streams.video):
        with opener() as again, suppress(av.FFmpegError):
            packets = (packet for packet in again.demux(again.streams.video) if packet.size)
            counts.update(packet.stream_index for packet in islice(packets, _PACKETS_COUNTED))
    return counts


def _by_role(container: InputContainer, video: av.VideoStream) -> dict[Role, Stream]:
    roles: dict[Role, Stream] = {}
    places: Counter[str] = Counter()
    for stream in sorted(container.streams, key=lambda stream: stream is not video):
        roles[stream.type, places[stream.type]] = stream
        places[stream.type] += 1
    return roles


def _form(stream: Stream) -> list[object]:
    """What packets must share to go into one track."""
    details = ("width", "height", "pix_fmt", "sample_rate", "channels")
    return [stream.codec_context and stream.name, *(getattr(stream.codec_context, name, None) for name in details)]


def _aac_varies(stream: Stream, opener: Opener) -> bool:
    """In a transport stream each packet of AAC states its rate and channels; other containers state them once."""
    if stream.type != "audio" or _form(stream)[0] != "aac" or demuxer_of(stream.container) != "mpegts":
        return False
    forms: Counter[int] = Counter()
    with opener() as again, suppress(av.FFmpegError):
        headers = (bytes(packet)[:4] for packet in again.demux(stream.index) if packet.size)
        forms.update(int.from_bytes(header[2:], "big") & 0xFDC0 for header in headers if header.startswith(b"\xff"))
    return sum(count > 2 for count in forms.values()) > 1  # A few odd ones are damage.
