"""Opening a clip's file so that FFmpeg sees all that it holds, and nothing else."""

import mmap
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import av
from av.container import Container, InputContainer

from unmurk.errors import UnmurkError
from unmurk.media.video.formats import DEMUXERS
from unmurk.media.video.transport import recordings

LOCAL_ONLY = {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"}
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
"""Before 19, PyAV refuses a file whose tags are not UTF-8 without this option. Later it refuses the option."""
_STILL_BRANDS = ("heic", "heix", "mif1", "avif")
# Study the whole file without keeping it in memory.
_THOROUGH = {"probesize": str(2**62), "analyzeduration": str(2**62), "fflags": "nobuffer"}

Opener: TypeAlias = Callable[[], InputContainer]


def demuxer_of(container: Container) -> str:
    return container.format.name.split(",")[0]


def mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def parts_of(path: Path, glance: bool) -> list[Opener]:
    """What opens each recording in a file. At a `glance`, a file is taken to go on as it starts."""
    plain = partial(_open, f"file:{path}", {})
    with plain() as container:
        demuxer, has_sound = demuxer_of(container), bool(container.streams.audio) and _knows_its_sound(container)
        if container.metadata.get("major_brand") in _STILL_BRANDS:
            raise UnmurkError("it is a HEIF or AVIF photo, not a clip")
    if glance or demuxer not in ("gif", "mpeg", "mpegts"):
        return [plain]
    if demuxer == "mpeg":  # Nothing lists its tracks.
        return [plain if has_sound else partial(_open_thoroughly, f"file:{path}", {})]
    with mapped(path) as data:
        if demuxer == "gif":
            _check_gif(data)
            return [plain]
        found = recordings(data)
        ends = [*(recording.start for recording in found[1:]), len(data)]
    return [
        partial(_open_recording, path, recording.start, end, recording.pids)
        for recording, end in zip(found, ends, strict=True)
    ]


def _open(address: str, options: dict[str, str]) -> InputContainer:
    try:
        return av.open(address, container_options=LOCAL_ONLY | options, **ANY_TAGS)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UnmurkError(error.strerror) from error
    except av.FFmpegError as error:
        raise UnmurkError("it is not a video, or is damaged or unfinished") from error


def _open_thoroughly(address: str, options: dict[str, str]) -> InputContainer:
    container = _open(address, options | _THOROUGH)
    container.seek(0, unsupported_byte_offset=True)
    return container


def _open_recording(path: Path, start: int, end: int, pids: set[int]) -> InputContainer:
    address = f"subfile:file:{path}"
    options = {"start": str(start), "end": str(end), "protocol_whitelist": "subfile,file"}
    container = _open(address, options)
    if _knows_its_sound(container) and pids <= {track.id for track in container.streams}:
        return container
    container.close()
    return _open_thoroughly(address, options | {"scan_all_pmts": "1"})


def _knows_its_sound(container: InputContainer) -> bool:
    return all(track.codec_context.channels for track in container.streams.audio if track.codec_context)


def _check_gif(data: mmap.mmap) -> None:
    """FFmpeg shows a cut GIF as a shorter one, and half a frame as a whole one."""

    def palette(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    with suppress(IndexError):
        at = 13 + palette(data[10])
        while data[at] in b"!,":  # An extension or a picture, each followed by blocks up to an empty one.
            at += 2 if data[at] == ord("!") else 11 + palette(data[at + 9])
            while data[at]:
                at += 1 + data[at]
            at += 1
        if data[at] == ord(";"):
            return
    raise UnmurkError("it is damaged or cut short")
