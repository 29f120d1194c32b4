"""Decoded photos and frames of uploads, at full size and reduced, within bounded memory."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unmurk.image import from_float, size_within, stretched, to_float, upright
from unmurk.media.metadata import exif
from unmurk.media.metadata.profiles import ADOBE_RGB, USUAL_GAMMA, profile_for
from unmurk.media.photo import Photo, read_photo, write_photo
from unmurk.media.video.frames import orientation_of
from unmurk.media.video.reading import open_clip
from unmurk.media.video.stills import clip_seconds
from unmurk.pipeline.framing import Framing
from unmurk.pipeline.light import as_ordinary, hdr_coding
from unmurk.pipeline.output import is_clip
from unmurk.pipeline.photo import developed
from unmurk.pipeline.stills import frame_at
from unmurk.render.shrink import shrink
from unmurk.web.cache import Cache
from unmurk.web.uploads import Upload, new_key

_FULL_BYTES, _REDUCED_BYTES, _THUMBNAIL_BYTES = 120 << 20, 80 << 20, 80 << 20
_THUMBNAIL_SIDE = 256
_DECODERS = 2
_QUALITY = 92
_PICKED_SIDE, _PICKED_RADIUS = 1024, 2


class Picture(NamedTuple):
    """A photo, or the frame of a clip that is on show at a time."""

    upload: Upload
    seconds: float = 0.0


class Pictures:
    def __init__(self) -> None:
        # Apart, so that a flood of new photos cannot push out the copy that the sliders are working on.
        self._full, self._reduced, self._thumbnails = map(Cache, (_FULL_BYTES, _REDUCED_BYTES, _THUMBNAIL_BYTES))
        self._decoders = threading.Semaphore(_DECODERS)

    def full(self, picture: Picture) -> Photo:
        return self._full.get(picture, lambda: self._decode(picture))

    def reduced(self, picture: Picture, side: int) -> Photo:
        """With a long side of at most `side`."""
        if side == _THUMBNAIL_SIDE:
            return self.thumbnail(picture)
        return self._reduced.get((picture, side), lambda: _reduce(self.full(picture), side))

    def thumbnail(self, picture: Picture) -> Photo:
        return self._thumbnails.get(picture, lambda: _reduce(self.full(picture), _THUMBNAIL_SIDE))

    def describe(self, upload: Upload) -> dict[str, float]:
        """The upright size; for a clip also its length, its frame rate and how much wider than tall a pixel is."""
        photo = self.full(Picture(upload))
        self.thumbnail(Picture(upload))  # Now, before the next large photo pushes this one out.
        height, width = upright(photo.pixels, photo.orientation).shape[:2]
        if not is_clip(upload.path):
            return {"width": width, "height": height}
        with open_clip(upload.path, 1, glance=True) as clip:
            stretch = float(clip.aspect or 1) ** (-1 if orientation_of(clip.first_frame) > 4 else 1)
            timing = {"seconds": clip_seconds(upload.path), "rate": float(clip.rate)}
        return {"width": width, "height": height, "stretch": stretch, **timing}

    def colour(self, picture: Picture, x: float, y: float) -> list[int]:
        """The original's levels (0 to 255) around a place, given as shares of the upright width and height."""
        photo = self.reduced(picture, _PICKED_SIDE)
        pixels = upright(as_ordinary(photo), photo.orientation)
        places = (round(share * (side - 1)) for share, side in zip((y, x), pixels.shape, strict=False))
        patch = pixels[tuple(slice(max(0, at - _PICKED_RADIUS), at + _PICKED_RADIUS + 1) for at in places)]
        return from_float(to_float(patch).mean(axis=(0, 1)), np.uint8).tolist()

    def _decode(self, picture: Picture) -> Photo:
        path = picture.upload.path
        with self._decoders, picture.upload.named_in_errors():
            photo = (
                Photo(frame_at(path, picture.seconds))
                if is_clip(path)
                else developed(read_photo(path), path, Framing())
            )
        # Browsers read a profile, but not EXIF's way of naming Adobe RGB.
        icc = photo.icc or (profile_for(ADOBE_RGB, USUAL_GAMMA) if exif.declares_adobe_rgb(photo.exif) else b"")
        return replace(photo, icc=icc, exif=b"", xmp=b"", iptc=b"", native=(), views=(), motion=None, chroma="420")


def _reduce(photo: Photo, side: int) -> Photo:
    if max(photo.pixels.shape[:2]) <= side:
        return photo
    height, width = size_within(photo.pixels.shape[0], photo.pixels.shape[1], side)
    alpha, valid = (
        None if plane is None else stretched(plane, height, width) for plane in (photo.alpha, photo.shown())
    )
    pixels = from_float(shrink(photo.pixels, height, width), photo.pixels.dtype)
    return replace(photo, pixels=pixels, alpha=alpha, valid=valid, holes=None)


def for_browser(photo: Photo, folder: Path) -> tuple[bytes, str]:
    """The photo as a file that browsers show the right way up and in the right colours, and its media type."""
    kind = "png" if hdr_coding(photo) else "jpeg"
    path = folder / f"{new_key()}.{kind}"
    try:
        write_photo(photo, path, quality=_QUALITY)
        return path.read_bytes(), f"image/{kind}"
    finally:
        path.unlink(missing_ok=True)
