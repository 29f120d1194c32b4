"""Putting chunks in a container, and sending that to a file, a pipe or the network.

PyAV 17 holds Python's lock while FFmpeg opens or closes an output. So whatever may wait is done here, in Python, or in
another process: in FFmpeg it would stop every thread.
"""

import os
import socket
from contextlib import suppress
from datetime import datetime, timezone
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qsl, urlencode, urlsplit

import av
from av.container import OutputContainer

from unmurk.errors import UnmurkError
from unmurk.live.chunks import Chunk, Track
from unmurk.live.destinations import Destination
from unmurk.media.video.formats import QUICKTIME
from unmurk.media.video.metadata import maker_tag

# A recording must play up to the moment at which the power or the disk gave out.
_FRAGMENTS = {"movflags": "hybrid_fragmented+frag_keyframe+delay_moov", "frag_duration": "500000"}
_CLUSTERS = {"cluster_time_limit": "500"}
_OPTIONS = {
    "mp4": _FRAGMENTS,
    "mov": _FRAGMENTS,
    "matroska": _CLUSTERS,
    "webm": _CLUSTERS,
    # Given a picture's length, a receiver need not wait for the next one to know that it is whole.
    # The tables come with each key frame, which is where a receiver can start.
    "mpegts": {"omit_video_pes_length": "0", "pat_period": "1", "sdt_period": "1"},
    "rtp": {"payload_type": "96", "rtpflags": "skip_rtcp"},  # The next port is often another camera's.
    "rtsp": {"rtsp_transport": "tcp", "timeout": "5000000"},
}
_DATAGRAM_BYTES = "1316"  # Seven packets of MPEG-TS; with room for a VPN's headers.
_TS_CODECS = ("h264", "hevc", "mpeg2video", "mpeg4")


class Link:
    """It opens with the first chunk, which must be a key frame, and again after `close` or with another track."""

    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self._container: OutputContainer | None = None
        self._track: Track | None = None

    def write(self, track: Track, chunk: Chunk) -> None:
        if track is not self._track:
            self.close()
            self._open(track, chunk)
        assert self._container is not None
        self._container.mux(chunk.packet(self._stream, self._start))

    def sync(self) -> None:
        """Make what has been written safe from a power cut."""

    def close(self) -> None:
        container, self._container, self._track = self._container, None, None
        if container is not None:
            container.close()

    def release(self) -> None:
        """Let go of what was taken at the start. It is called from another thread if this one is stuck."""

    def _target(self) -> Any:
        return self.destination.address

    def _open(self, track: Track, first: Chunk) -> None:
        muxer = self.destination.muxer
        options = _OPTIONS[muxer] | {"flush_packets": "1"}
        container = av.open(self._target(), "w", format=muxer, container_options=options)
        try:
            if muxer == "mpegts" and track.codec not in _TS_CODECS:  # It would be written as nameless data.
                raise ValueError
            self._stream = track.add_to(container)
        except ValueError as error:
            raise UnmurkError(f"this container cannot hold {track.codec}; .mkv can") from error
        if track.codec == "hevc" and muxer in QUICKTIME:
            self._stream.codec_context.codec_tag = "hvc1"  # Apple's players refuse the default, hev1.
        began = datetime.fromtimestamp(first.moment, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        container.metadata["service_name" if muxer == "mpegts" else "creation_time"] = began
        if self.destination.made_by:
            container.metadata.update(maker_tag(muxer, self.destination.made_by))
        self._container, self._track, self._start = container, track, first.pts if muxer in QUICKTIME else first.dts


class Datagrams(Link):
    def _target(self) -> str:
        parts = urlsplit(self.destination.address)
        places = socket.getaddrinfo(parts.hostname, parts.port, type=socket.SOCK_DGRAM)
        family, *_, (host, *_) = min(places, key=lambda place: place[0] != socket.AF_INET)  # Receivers use IPv4.
        query = urlencode({"pkt_size": _DATAGRAM_BYTES} | dict(parse_qsl(parts.query)), safe=":,")
        return f"udp://{host if family == socket.AF_INET else f'[{host}]'}:{parts.port}?{query}"


class _File:
    """Holds a failure back until FFmpeg has returned: PyAV prints a traceback for each but the last."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.tell, self.seekable = file, file.tell, file.seekable
        self._failure: OSError | None = None

    def write(self, data: bytes) -> int:
        rest = memoryview(data)
        try:
            while rest and not self._failure:
                rest = rest[self.file.write(rest) :]
        except OSError as error:
            self._failure = error
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.file.seek(offset, whence)

    def check(self) -> None:
        if self._failure:
            raise self._failure


class _ToFile(Link):
    _file: _File | None = None

    def write(self, track: Track, chunk: Chunk) -> None:
        super().write(track, chunk)
        assert self._file is not None
        self._file.check()

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with file.file:
                super().close()
                file.check()
                self._flush(file.file)

    def sync(self) -> None:
        if self._file is not None:
            self._flush(self._file.file)

    def _flush(self, file: BinaryIO) -> None:
        pass

    def _target(self) -> _File:
        self._file = _File(self._opened())
        return self._file

    def _opened(self) -> BinaryIO:
        raise NotImplementedError


class Pipe(_ToFile):
    def _opened(self) -> BinaryIO:
        is_standard = self.destination.address == "-"
        return open(1 if is_standard else self.destination.address, "wb", buffering=0, closefd=not is_standard)


class Recording(_ToFile):
    """It takes its name at once, so that a wrong path fails before the dive. Other tracks go to NAME-2 and on."""

    def __init__(self, destination: Destination) -> None:
        super().__init__(destination)
        self._path = Path(destination.address)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._unused: BinaryIO | None = self._path.open("xb", buffering=0)
        except OSError as error:
            raise UnmurkError(f"cannot record to {self._path}: {error.strerror}") from error

    def release(self) -> None:
        with suppress(OSError):
            if self._unused:
                self._unused.close()
            if not self._path.stat().st_size:
                self._path.unlink()

    def _opened(self) -> BinaryIO:
        file, self._unused, numbers = self._unused, None, count(2)
        while file is None:
            with suppress(FileExistsError):
                file = self._path.with_stem(f"{self._path.stem}-{next(numbers)}").open("xb", buffering=0)
        with suppress(OSError):  # The file's name must outlast a power cut too. Windows opens no folders.
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        return file

    def _flush(self, file: BinaryIO) -> None:
        os.fsync(file.fileno())
