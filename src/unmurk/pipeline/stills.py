"""Single frames of a clip, as the SDR RGB that a method sees: uint8, or uint16 from a deeper clip."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np

from unmurk.image import Image, from_float, upright
from unmurk.media.video.frames import Layout, orientation_of
from unmurk.media.video.reading import open_clip
from unmurk.media.video.stills import planes_at, sample_planes
from unmurk.planes import Planes
from unmurk.render import yuv


def frame_at(source: Path, seconds: float) -> Image:
    """The frame on show at a time, upright."""
    planes, orientation = planes_at(source, seconds)
    return np.ascontiguousarray(upright(_as_rgb(planes), orientation))


def sample_frames(source: Path, count: int, threads: int | None = None) -> Iterator[tuple[Image, int]]:
    """Up to `count` frames spread evenly over a clip, as stored and each with its orientation."""
    return ((_as_rgb(planes), orientation) for planes, orientation in sample_planes(source, count, threads))


def each_frame(source: Path) -> Iterator[Callable[[], Image]]:
    """For every frame in turn, a function that gives it upright: one that is passed over costs only its decoding."""

    def shown(frame: av.VideoFrame, orientation: int) -> Image:
        layout = Layout.of(frame)
        return np.ascontiguousarray(upright(_as_rgb(layout.planes(layout.conform(frame))), orientation))

    with open_clip(source, None) as clip:
        orientation = orientation_of(clip.first_frame)
        yield from (partial(shown, frame, orientation) for frame in clip.frames())


def _as_rgb(planes: Planes) -> Image:
    picture = yuv.shown(planes, len(planes.luma), planes.width)
    return from_float(picture, np.uint8 if planes.coding.bits == 8 else np.uint16)
