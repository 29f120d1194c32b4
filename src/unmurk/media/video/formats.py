"""Which containers and codecs video is read from and written in."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from unmurk.errors import UnmurkError, UsageError

MUXERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
    ".mts": "mpegts",
    ".m2ts": "mpegts",
    ".ts": "mpegts",
}
QUICKTIME = ("mp4", "mov")
_ONLY_READ = (
    ".264 .265 .360 .3g2 .3gp .asf .dv .flv .gif .h264 .h265 .hevc .insv .m2t .m2v .mjpeg .mjpg .mod .mpeg .mpg .mxf"
    " .ogv .osv .qt .tod .vob .wmv .y4m"
)
UNREADABLE_CLIPS = {
    ".ari": ("ARRIRAW", "ARRI Reference Tool"),
    ".arx": ("ARRIRAW", "ARRI Reference Tool"),
    ".braw": ("Blackmagic RAW", "DaVinci Resolve"),
    ".cine": ("Phantom Cine", "Phantom Camera Control"),
    ".crm": ("Canon Cinema RAW Light", "DaVinci Resolve"),
    ".dav": ("Dahua DAV", "Smart Player"),
    ".mlv": ("Magic Lantern RAW", "MLV App"),
    ".nev": ("Nikon N-RAW", "DaVinci Resolve"),
    ".r3d": ("REDCODE RAW", "REDCINE-X"),
    ".seq": ("a NorPix or FLIR sequence", "the program that recorded it"),
}
"""What each is, and a program that exports it. They count as clips, so that each is refused by name."""
VIDEO_SUFFIXES = frozenset({*MUXERS, *_ONLY_READ.split(), *UNREADABLE_CLIPS})
BARE_DEMUXERS = ("h264", "hevc", "mpegvideo", "mjpeg", "jpeg_pipe", "mpjpeg")
"""Those of pictures with no container, and so with no timestamps."""
DEMUXERS = ",".join(("mov,matroska,avi,mpegts,mpeg,asf,gif,mxf,flv,dv,ogg,yuv4mpegpipe", *BARE_DEMUXERS))
"""Playlists are left out: they would have FFmpeg open other files and addresses."""


@dataclass(frozen=True)
class Codec:
    encoder: str
    muxers: tuple[str, ...]
    worst_crf: int = 0
    """The constant rate factor at quality 0; it falls in a straight line to 0 at quality 100."""
    even_sizes: bool = False


CODECS = {
    "h264": Codec("libx264", ("mp4", "mov", "matroska", "avi", "mpegts"), 70, even_sizes=True),
    "hevc": Codec("libx265", ("mp4", "mov", "matroska", "mpegts"), 70, even_sizes=True),
    "av1": Codec("libsvtav1", ("mp4", "matroska", "webm"), 95, even_sizes=True),
    "vp9": Codec("libvpx-vp9", ("mp4", "matroska", "webm"), 90),
    "prores": Codec("prores_aw", ("mov", "matroska"), even_sizes=True),
    "ffv1": Codec("ffv1", ("matroska", "avi")),
}
_ALIASES = {"h265": "hevc", "avc": "h264"} | {codec.encoder: name for name, codec in CODECS.items()}


def check_readable(source: Path) -> None:
    """Raise `UnmurkError`, with what to do, for a format that only its maker's tools develop."""
    if source.suffix.lower() in UNREADABLE_CLIPS:
        kind, program = UNREADABLE_CLIPS[source.suffix.lower()]
        raise UnmurkError(f"cannot read {source}: it is {kind}; export it as MP4 or MOV with {program}")


def result_suffix(source_suffix: str, codec: str | None = None) -> str:
    """A container for `codec` that plays on a phone, if any does: the source's own first, in the same letter case."""
    own = [source_suffix] if MUXERS.get(source_suffix.lower()) in QUICKTIME else []
    if source_suffix.lower() == ".mxf":  # Its 24-bit sound plays far more widely in a MOV.
        own = [".mov"]
    muxers = CODECS[check_codec(codec) or "h264"].muxers
    return next(suffix for suffix in (*own, *MUXERS) if MUXERS[suffix.lower()] in muxers)


def muxer_for(destination: Path) -> str:
    """FFmpeg's name for the container that a file's suffix asks for."""
    if destination.suffix.lower() not in MUXERS:
        raise UsageError(f"cannot write video to {destination.name}: its name must end in {', '.join(MUXERS)}")
    return MUXERS[destination.suffix.lower()]


def check_quality(quality: int | None) -> None:
    if quality is not None and not 1 <= quality <= 100:
        raise UsageError(f"quality must be between 1 and 100, got {quality}")


def quality_for(asked: int | None, strength: float) -> int:
    """The quality to encode at. Strength 0 promises the source back, grain and all, so its default is higher."""
    check_quality(asked)
    return asked or (70 if strength else 85)


def check_rate(rate: float | None) -> None:
    if rate is not None and not 0.01 <= rate <= 1000:
        raise UsageError(f"the rate must be between 0.01 and 1000 frames a second, got {rate:g}")


def exact_rate(rate: float) -> Fraction:
    """A frame rate as people type it. 29.97, 23.976 and their kind stand for so many 1001ths."""
    check_rate(rate)
    ntsc = Fraction(6000 * round(rate * 1.001 / 6), 1001)
    return ntsc if ntsc and rate % 1 and abs(ntsc - Fraction(rate)) < 0.005 else Fraction(rate).limit_denominator(1001)


def check_codec(codec: str | None, muxer: str | None = None) -> str | None:
    """Raise `UsageError` for a wrong codec; return its name in `CODECS`."""
    if codec is None:
        return None
    name = codec.lower().replace(".", "")
    name = _ALIASES.get(name, name)
    if name not in CODECS:
        raise UsageError(f"unknown video codec {codec!r}: choose from {', '.join(CODECS)}")
    if muxer is not None and muxer not in CODECS[name].muxers:
        suffixes = [suffix for suffix, other in MUXERS.items() if other in CODECS[name].muxers]
        raise UsageError(f"this container cannot hold {name}: write to {', '.join(suffixes)}")
    return name


def fits_h264(width: int, height: int, rate: Fraction) -> bool:
    """Whether a clip is within level 5.2 and 4096 pixels a side, past which Windows and most phones decode none."""
    blocks = -(-width // 16) * -(-height // 16)
    return max(width, height) <= 4096 and blocks <= 36_864 and blocks * rate <= 2_073_600


def default_codec(muxer: str, needs_hevc: bool) -> str:
    """H.264, or HEVC for a clip that is too deep or large for it, where the container can hold them."""
    if muxer == "webm":
        return "vp9"
    return "hevc" if needs_hevc and muxer in CODECS["hevc"].muxers else "h264"
