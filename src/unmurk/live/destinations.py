"""What a destination's name means."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import av

from unmurk.addresses import check_port, redacted
from unmurk.errors import UnmurkError, UsageError
from unmurk.media.video.formats import CODECS, MUXERS, check_codec, default_codec, muxer_for

Kind = Literal["file", "pipe", "datagrams", "server", "page"]
_SCHEMES: dict[str, tuple[Kind, str]] = {
    "rtp": ("datagrams", "rtp"),
    "udp": ("datagrams", "mpegts"),
    "rtsp": ("server", "rtsp"),
    "srt": ("server", "mpegts"),
    "http": ("page", "mpjpeg"),
}
_RTP = ("rtp", "rtsp")


@dataclass(frozen=True)
class Destination:
    kind: Kind
    address: str
    muxer: str
    name: str
    """Safe to show."""
    made_by: str = ""
    """For a recording of the corrected picture: how it was made."""

    @classmethod
    def of(cls, given: str) -> "Destination":
        scheme, is_url, rest = given.partition("://")
        name, scheme = redacted(given), scheme.lower()
        if is_url:
            if scheme not in _SCHEMES:
                raise UsageError(f"cannot send to {name}: an address must start with {', '.join(_SCHEMES)}")
            check_port(given)
            kind, muxer = _SCHEMES[scheme]
            if kind == "datagrams" and not re.search(r"//.+:\d+$", name):
                raise UsageError(f"cannot send to {name}: give a host and a port, such as {scheme}://127.0.0.1:5600")
            if scheme == "srt" and not has_srt():
                raise UsageError(f"cannot send to {name}: this build of PyAV has no SRT; pipe to ffmpeg instead")
            return cls(kind, f"{scheme}://{rest}", muxer, name)
        if given == "-":
            if sys.stdout.isatty():
                raise UsageError("standard output is a terminal: pipe it to a program, or give a file")
            return cls("pipe", given, "mpegts", "standard output")
        path = Path(given)
        if path.is_fifo():
            return cls("pipe", given, "mpegts", name)
        is_named = path.suffix.lower() in MUXERS  # If not, it may be a mistyped address.
        muxer = muxer_for(path if is_named else Path(name))
        if muxer == "avi":
            raise UsageError("avi has no timestamps, which a recording needs: write to .mp4, .mkv or .ts")
        return cls("file", given, muxer, given)

    @property
    def is_for_ground_stations(self) -> bool:
        """They expect 8 bits."""
        return self.muxer in _RTP

    def holds(self, codec: str) -> bool:
        return codec in ("h264", "hevc") if self.muxer in _RTP else self.muxer in CODECS[codec].muxers

    def codec(self, asked: str | None, bits: int) -> str:
        if asked and self.holds(asked):
            return asked
        return "h264" if self.muxer in _RTP else default_codec(self.muxer, needs_hevc=bits > 8)

    def describe(self, codec: str) -> Path:
        """Write the SDP file with which a player opens this RTP stream, unless it is there already."""
        parts = urlsplit(self.address)
        host, is_h264 = parts.hostname or "", codec == "h264"
        network = f"IN {'IP6' if ':' in host else 'IP4'} {host}"
        lines = ["v=0", f"o=- 0 0 {network}", "s=unmurk", f"c={network}", "t=0 0", f"m=video {parts.port} RTP/AVP 96"]
        lines += ["a=rtpmap:96 H264/90000", "a=fmtp:96 packetization-mode=1"] if is_h264 else ["a=rtpmap:96 H265/90000"]
        path = Path(f"{host.replace(':', '_')}-{parts.port}{'' if is_h264 else '-hevc'}.sdp")
        try:
            if not path.exists():
                path.write_bytes("\r\n".join([*lines, ""]).encode())
        except OSError as error:
            raise UnmurkError(f"cannot write {path}: {error.strerror}") from error
        return path


def check_codec_for(destinations: Sequence[Destination], asked: str | None) -> str | None:
    """A codec goes to each destination that can hold it, and there must be one. Returns its name in `CODECS`."""
    codec = check_codec(asked)
    if codec and not any(each.holds(codec) for each in destinations):
        first = destinations[0]
        if first.kind == "page":
            raise UsageError("a browser is always sent MJPEG, so it takes no codec")
        check_codec(codec, "mpegts" if first.muxer in _RTP else first.muxer)
    return codec


def has_srt() -> bool:
    try:
        av.open("srt://").close()  # With no host or port, it fails before it reaches the network.
    except av.FFmpegError as error:
        return not isinstance(error, av.ProtocolNotFoundError)
    return True
