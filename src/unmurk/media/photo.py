"""Reading and writing photos, with their metadata."""

import logging
import mmap
import re
import stat
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from unmurk.atomic import atomic_path
from unmurk.errors import UnmurkError
from unmurk.image import check_image, peak, to_float
from unmurk.media.formats import motion
from unmurk.media.formats.jpeg import MAX_EXIF
from unmurk.media.formats.value import Photo, Pieces
from unmurk.media.metadata import exif, iptc, movie, xmp
from unmurk.media.metadata.profiles import (
    ADOBE_RGB,
    HDR_TRANSFERS,
    PRIMARIES,
    SRGB,
    USUAL_GAMMA,
    profile_for,
)
from unmurk.media.photo_formats import RAW_SUFFIXES, UNREADABLE_PHOTOS, format_for

__all__ = ["Photo", "format_by_content", "read_photo", "without_location", "write_photo"]

_SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "webp": rb"RIFF....WEBP",
    "avif": rb"....ftyp(....){0,8}avi[fs]",
    "heic": rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "bmp": rb"BM.{12}[\x0c-\x7c]\0\0\0",
}
# Free text and makers' own blocks, which may hold a position in any form.
_FREE_TEXT = (b"\xfe", b"\xe6", b"tEXt", b"zTXt", b"iTXt")

# Without a handler, these libraries' remarks on odd but readable files would go to standard error.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def _format(name: str) -> ModuleType:
    return import_module(f"unmurk.media.formats.{name}")


def format_by_content(start: bytes) -> str | None:
    """The format of a file that begins with these 64 bytes."""
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)


def read_photo(path: Path) -> Photo:
    """Decode a photo, whatever its suffix says; only camera RAW and unreadable formats go by suffix."""
    try:
        photo = _decode(path)
        check_image(photo.pixels)
    except UnmurkError as error:
        raise UnmurkError(f"cannot read {path}: {error}") from error
    except MemoryError as error:
        raise UnmurkError(f"cannot read {path}: there is not enough memory") from error
    except Exception as error:  # Decoders share no narrower base.
        cause = getattr(error, "strerror", None) or f"it is damaged ({' '.join(str(error).split())})"
        raise UnmurkError(f"cannot read {path}: {cause}") from error
    return photo


def _decode(path: Path) -> Photo:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UnmurkError("it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not an ordinary file")
    if status.st_size == 0:
        raise UnmurkError("it is empty")
    if path.suffix.lower() in UNREADABLE_PHOTOS:
        raise UnmurkError("it is {}; {}".format(*UNREADABLE_PHOTOS[path.suffix.lower()]))
    with _mapped(path) as data:
        kind = format_by_content(data[:64])
        if kind in (None, "tiff") and path.suffix.lower() in RAW_SUFFIXES:
            kind = "raw"
        if kind is None:
            raise UnmurkError(
                "it is not a JPEG, PNG, TIFF, WebP, HEIC, AVIF, BMP or camera RAW image; export it as one"
            )
        return _format(kind).decode(data, path) if kind == "tiff" else _format(kind).decode(data)


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    """Closed even while a caller holds on to an error: Windows cannot move or delete a file that is mapped."""
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        yield data
    except Exception as error:
        traceback.clear_frames(error.__traceback__)
        raise
    finally:
        with suppress(BufferError):  # Then it closes with the last view into it.
            data.close()


def without_location(photo: Photo) -> Photo:
    """With only the metadata that is known to hold no position."""
    content = movie.without_location(photo.motion.content) if photo.motion else None
    clip = replace(photo.motion, content=content) if photo.motion and content else None
    lost = ["its motion clip cannot be cleared of a position, so it is left out"] if photo.motion and not clip else []
    return replace(
        photo,
        exif=exif.without_location(photo.exif),
        xmp=xmp.without_location(photo.xmp),
        iptc=iptc.without_location(photo.iptc),
        native=tuple(item for item in photo.native if item[0] not in _FREE_TEXT),
        views=tuple(map(without_location, photo.views)),
        motion=clip,
        notes=(*photo.notes, *lost),
    )


def write_photo(
    photo: Photo,
    destination: Path,
    *,
    quality: int | None = None,
    max_bytes: int | None = None,
    threads: int | None = None,
) -> list[str]:
    """Write atomically, in the format that the suffix names. Returns notes on what that format could not keep.

    `quality` runs from 1 to 100; None shows no loss. With `max_bytes` it is the highest that is tried.
    """
    kind = format_for(destination, max_bytes)
    with atomic_path(destination) as hidden:
        try:
            pieces, notes = _encode(photo, kind, quality, max_bytes, threads)
            with hidden.open("wb") as file:  # Only now: on Windows, an encoder's log can stray into an open file.
                file.writelines(pieces)
        except (UnmurkError, ValueError, RuntimeError) as error:  # The last two are how encoders refuse.
            raise UnmurkError(f"cannot write {destination}: {' '.join(str(error).split())}") from error
    return notes


def _encode(
    photo: Photo, kind: str, quality: int | None, max_bytes: int | None, threads: int | None
) -> tuple[Pieces, list[str]]:
    notes = list(photo.notes)
    if photo.views and (kind != "jpeg" or max_bytes is not None):
        notes.append(f"only the first of its {len(photo.views) + 1} pictures is kept")
        photo = replace(photo, views=())
    if photo.motion and (kind not in motion.FORMATS or max_bytes is not None):
        notes.append("its motion clip is left out; JPEG, HEIC and AVIF without a byte budget keep it")
        photo = replace(photo, motion=None)
    if photo.extra is not None and kind != "tiff":
        notes.append("only TIFF holds its extra channel, so that is left out")
    if photo.iptc and kind not in ("jpeg", "tiff"):
        notes.append("only JPEG and TIFF hold its IPTC captions, so those are left out")
    if kind != "tiff" and (shown := photo.shown()) is not None:
        if kind in ("jpeg", "bmp"):
            notes.append(f"{kind.upper()} cannot mark which pixels hold no data; TIFF and PNG can")
        else:
            opaque = photo.pixels.dtype.type(peak(photo.pixels.dtype))
            photo = replace(photo, alpha=np.where(shown, opaque if photo.alpha is None else photo.alpha, 0))
    if photo.alpha is not None and kind in ("jpeg", "bmp"):
        notes.append(f"{kind.upper()} has no transparency, so the picture lies on white")
        cover = to_float(photo.alpha)[..., None]
        photo = replace(photo, pixels=to_float(photo.pixels) * cover + 1 - cover, alpha=None)
    block = exif.with_orientation(photo.exif, photo.orientation)
    if kind == "jpeg" and len(block) > MAX_EXIF:
        notes.append("its EXIF is too long for JPEG, so the longest tags are left out")
        block = exif.within(block, MAX_EXIF)
    if kind == "bmp" and (block or photo.icc):
        notes.append("BMP holds no metadata")
    photo = replace(photo, exif=block, icc=photo.icc or _named_profile(photo, kind))
    # The other encoders use one thread anyway.
    encode = partial(_format(kind).encode, threads=threads) if kind == "heic" else _format(kind).encode
    if clip := photo.motion:
        picture = b"".join(encode(replace(photo, xmp=motion.described(photo.xmp, clip, kind)), quality))
        before, after = motion.around(clip, kind, len(picture))
        return [picture, before, clip.content, after], notes
    if max_bytes is None:
        return encode(photo, quality), notes
    from unmurk.media.budget import encode_within

    content, more = encode_within(photo, encode, kind, max_bytes, quality)
    return [content], notes + more


def _named_profile(photo: Photo, kind: str) -> bytes:
    """A profile for a colour space that the source only names, where readers of `kind` would miss that name."""
    if photo.gamma and kind != "png":
        return profile_for(SRGB, photo.gamma, photo.grey and kind in ("jpeg", "tiff"))
    if photo.cicp is None:
        # Even in a JPEG, browsers and phones pass over EXIF's way of naming it.
        return profile_for(ADOBE_RGB, USUAL_GAMMA) if exif.declares_adobe_rgb(photo.exif) else b""
    primaries, transfer = photo.cicp
    named = primaries in PRIMARIES.keys() - {SRGB} and transfer not in HDR_TRANSFERS and kind not in ("heic", "avif")
    return profile_for(primaries) if named else b""
