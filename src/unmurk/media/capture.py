"""When, where, by whom and with what a result's original was taken, as the result's metadata says."""

import mmap
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import BinaryIO

from PIL import ImageFile, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from unmurk.media.metadata import exif
from unmurk.media.metadata.directories import Directories, Entry
from unmurk.media.photo import format_by_content

_HEADERS: dict[str, Callable[[BinaryIO], ImageFile.ImageFile]] = {
    "jpeg": JpegImagePlugin.JpegImageFile,
    "png": PngImagePlugin.PngImageFile,
    "webp": WebPImagePlugin.WebPImageFile,
}
_MAKE, _MODEL, _ARTIST, _COPYRIGHT, _ZONE, _WATER_DEPTH = 271, 272, 315, 33432, 0x9011, 0x9403
_LATITUDE, _LONGITUDE, _ALTITUDE = 2, 4, 6
"""The tag before each gives its sign."""
_FRACTIONS = {5: "II", 10: "ii"}
_ISO_6709 = re.compile(r"([+-]\d\d(?:\.\d+)?)([+-]\d{3}(?:\.\d+)?)([+-]\d+(?:\.\d+)?)?/?$")


@dataclass(frozen=True)
class Capture:
    time: datetime | None = None
    """With no zone if the camera gave none."""
    latitude: float | None = None
    longitude: float | None = None
    altitude: float | None = None
    """Metres above sea level."""
    camera: str = ""
    creator: str = ""
    copyright: str = ""


def of_photo(path: Path) -> Capture:
    """For a photo that `write_photo` wrote. The picture is not decoded."""
    block = _exif_of(path)
    tags = Directories(block)
    main, details, gps = (tags.entries(tags.find(*at)) for at in ((), (exif.EXIF,), (exif.GPS,)))

    def measure(entries: dict[int, Entry], tag: int, negative: tuple[bytes, ...] = ()) -> float | None:
        """A fraction; or degrees, minutes and seconds."""
        if tag not in entries or entries[tag].kind not in _FRACTIONS:
            return None
        parts = list(struct.iter_unpack(tags.order + _FRACTIONS[entries[tag].kind], entries[tag].value))[:3]
        if not parts or not all(below for _, below in parts):
            return None
        sign = -1 if tag - 1 in entries and bytes(entries[tag - 1].value[:1]) in negative else 1
        return sign * sum(above / below / 60**place for place, (above, below) in enumerate(parts))

    no_fix = _text(gps.get(9)) == "V"
    position = (None, None) if no_fix else (measure(gps, _LATITUDE, (b"S",)), measure(gps, _LONGITUDE, (b"W",)))
    depth = measure(details, _WATER_DEPTH)
    return Capture(
        _time(exif.time_taken(block), _text(details.get(_ZONE))),
        *_on_earth(*position),
        -depth if depth and depth > 0 else None if no_fix else measure(gps, _ALTITUDE, (b"\1",)),
        _camera(_text(main.get(_MAKE)), _text(main.get(_MODEL))),
        _text(main.get(_ARTIST)),
        _text(main.get(_COPYRIGHT)),
    )


def of_clip(path: Path) -> Capture:
    from unmurk.media.video.reading import open_clip

    with open_clip(path, 1, glance=True) as clip:
        tags = {name.lower().removeprefix("com.apple.quicktime."): it for name, it in clip.container.metadata.items()}
    place = _ISO_6709.match(tags.get("location.iso6709") or tags.get("location", ""))
    latitude, longitude, altitude = (float(it) if it else None for it in (place.groups() if place else [""] * 3))
    time = None
    with suppress(KeyError, ValueError):
        time = datetime.fromisoformat(tags["creation_time"].replace("Z", "+00:00"))
    camera = _camera(tags.get("make", ""), tags.get("model", ""))
    creator = tags.get("artist") or tags.get("author", "")
    return Capture(time, *_on_earth(latitude, longitude), altitude, camera, creator, tags.get("copyright", ""))


def _exif_of(path: Path) -> bytes:
    with path.open("rb") as file:
        kind = format_by_content(file.read(64))
        file.seek(0)
        if kind in _HEADERS:
            return exif.clean(_HEADERS[kind](file).info.get("exif", b""))
        if kind in ("heic", "avif"):
            from unmurk.media.formats.heif import open_container

            return open_container(file.read())[1]["exif"]
        if kind != "tiff":
            return b""
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return exif.extract(Directories(data), lambda tag, _: tag in (_MAKE, _MODEL, _ARTIST, _COPYRIGHT))


def _text(entry: Entry | None) -> str:
    return bytes(entry.value).partition(b"\0")[0].decode(errors="replace").strip() if entry else ""


def _time(taken: str, zone: str) -> datetime | None:
    seconds, _, fraction = taken.partition(".")
    with suppress(ValueError, OverflowError):
        time = datetime.strptime(f"{seconds}.{fraction[:6] if fraction.isdecimal() else 0}", "%Y:%m:%d %H:%M:%S.%f")
        with suppress(ValueError):
            return time.replace(tzinfo=datetime.strptime(zone, "%z").tzinfo).astimezone(timezone.utc)
        return time
    return None


def _on_earth(latitude: float | None, longitude: float | None) -> tuple[float | None, float | None]:
    """A camera with no fix writes zeros."""
    if latitude is None or longitude is None or not (latitude or longitude):
        return None, None
    return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 180 else (None, None)


def _camera(make: str, model: str) -> str:
    return model if model.lower().startswith(make.lower()) else f"{make} {model}".strip()
