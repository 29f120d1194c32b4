"""Enhancing a video file, and looking at single frames of one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from unmurk.correction.compiled import thread_count
from unmurk.errors import UsageError
from unmurk.image import Image, from_float, upright
from unmurk.media.video_formats import check_encoding, muxer_for
from unmurk.media.video_frames import Layout, orientation_of
from unmurk.media.video_reading import Clip, open_clip
from unmurk.media.video_writing import create_result
from unmurk.methods.look import Look
from unmurk.pipeline.frames import SteadyLook
from unmurk.pipeline.placing import protect_original

_MOST_DECODER_THREADS = 4  # Enough to outrun any encoder; each holds frames of its own.
_UNCHANGED_QUALITY = 85  # Strength 0 promises the source back, grain and all.


@dataclass(frozen=True)
class VideoReport:
    frames: int
    """How many were written."""
    unreadable_frames: int
    """How many of the source's were missing, or were damaged and patched up by the decoder."""
    notes: list[str]
    """What could not be kept."""


def enhance_video(
    source: Path,
    destination: Path,
    look: Look,
    *,
    codec: str | None = None,
    quality: int | None = None,
    strip_location: bool = False,
    progress: Callable[[float, float], None] | None = None,
) -> VideoReport:
    """Write an enhanced copy of a clip, whole or not at all.

    `quality` runs from 1 to 100. `progress` is called with the seconds done and their total; raising from it cancels.
    """
    codec = check_encoding(codec, quality, muxer_for(destination))
    protect_original(source, destination)
    if quality is None and look.strength == 0:
        quality = _UNCHANGED_QUALITY
    threads = thread_count(look.threads)
    frames, done, resized = 0, 0.0, False
    # The decoder and the encoder run on threads of their own, so both overlap with correcting on this one.
    with open_clip(source, min(threads, _MOST_DECODER_THREADS)) as clip:
        steady = SteadyLook(look, orientation_of(clip.first_frame))
        with create_result(
            clip, source, destination, codec=codec, quality=quality, strip_location=strip_location, threads=threads
        ) as result:
            layout = result.layout
            for item in clip:
                if isinstance(item, av.VideoFrame):
                    resized |= (item.width, item.height) != (layout.width, layout.height)
                    frames, done = frames + 1, clip.time_of(item)
                    if progress:
                        progress(max(done, 0), max(done, clip.seconds))
                    item = layout.conform(item)
                    steady.correct_planes(layout.planes(item), done)
                result.write(item)
            if progress:
                progress(*[max(done, clip.seconds)] * 2)
        if resized:
            result.notes.append(f"the frame size changes part-way; all are scaled to {layout.width} x {layout.height}")
        return VideoReport(frames, clip.unreadable_frames, result.notes)


def clip_seconds(source: Path) -> float:
    """How long a clip plays."""
    with open_clip(source, 1) as clip:
        return _length(clip)


def frame_at(source: Path, seconds: float) -> Image:
    """The frame on show at a time, as a method sees it: upright SDR RGB, uint8, or uint16 from a deeper clip."""
    if not np.isfinite(seconds):
        raise UsageError(f"a time in a clip must be a finite number of seconds, got {seconds}")
    return np.ascontiguousarray(upright(*_stored_frame(source, seconds, None)))


def sample_frames(source: Path, count: int, threads: int | None = None) -> Iterator[tuple[Image, int]]:
    """Up to `count` frames spread evenly over a clip, as stored and each with its orientation."""
    with open_clip(source, 1) as clip:
        length = _length(clip)
        count = min(count, max(1, round(length * clip.rate)))
    for index in range(count):
        yield _stored_frame(source, (index + 0.5) * length / count, threads)


def _stored_frame(source: Path, seconds: float, threads: int | None) -> tuple[Image, int]:
    with open_clip(source, min(thread_count(threads), _MOST_DECODER_THREADS)) as clip:
        frame = _seek(clip, seconds) or _last_by(clip, iter(clip), seconds) or clip.first_frame
        layout = Layout.of(frame)
        picture = layout.planes(layout.conform(frame)).shown(layout.height, layout.width)
        return from_float(picture, np.uint8 if layout.coding.bits == 8 else np.uint16), orientation_of(clip.first_frame)


def _length(clip: Clip) -> float:
    # A recording that was never closed states no length.
    return clip.seconds or max(clip.time_of(i) for i in clip if isinstance(i, av.VideoFrame)) + float(1 / clip.rate)


def _seek(clip: Clip, seconds: float) -> av.VideoFrame | None:
    within = min(seconds, clip.seconds)
    # Without an index a seek can land past the key frame, so each try starts further back.
    with suppress(av.FFmpegError):
        for lead in (0, 2, 16, within + 1) if within > 0 else ():
            if frame := _last_by(clip, clip.frames_from(within - lead), seconds):
                return frame
    return None


def _last_by(clip: Clip, items: Iterator[object], seconds: float) -> av.VideoFrame | None:
    last = None
    for item in items:
        if isinstance(item, av.VideoFrame):
            if clip.time_of(item) > seconds + 1e-4:
                break
            last = item
    return last
