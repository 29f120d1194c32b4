"""Looking at single frames of a clip."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from unmurk.errors import UsageError
from unmurk.media.video.frames import Layout, orientation_of
from unmurk.media.video.reading import Clip, open_clip
from unmurk.planes import Planes


def clip_seconds(source: Path) -> float:
    """How long a clip plays."""
    with open_clip(source, 1, glance=True) as clip:
        return _length(clip)


def sample_planes(source: Path, count: int, threads: int | None = None) -> Iterator[tuple[Planes, int]]:
    """Up to `count` frames spread evenly over a clip, as stored and each with its orientation."""
    with open_clip(source, 1, glance=True) as clip:
        length = _length(clip)
        count = min(count, max(1, round(length * clip.rate)))
    for index in range(count):
        yield planes_at(source, (index + 0.5) * length / count, threads)


def planes_at(source: Path, seconds: float, threads: int | None = None) -> tuple[Planes, int]:
    """The frame on show at a time, as stored and with its orientation."""
    if not np.isfinite(seconds):
        raise UsageError(f"a time in a clip must be a finite number of seconds, got {seconds}")
    with open_clip(source, threads, glance=True) as clip:
        frame = _seek(clip, seconds) or _last_by(clip, clip.frames(), seconds) or clip.first_frame
        layout = Layout.of(frame)
        return layout.planes(layout.conform(frame)), orientation_of(clip.first_frame)


def _length(clip: Clip) -> float:
    # A recording that was never closed states no length.
    return clip.seconds or max(map(clip.time_of, clip.frames()), default=0) + float(1 / clip.rate)


def _seek(clip: Clip, seconds: float) -> av.VideoFrame | None:
    within = min(seconds, clip.seconds)
    # Without an index a seek can land past the key frame, so each try starts further back.
    with suppress(av.FFmpegError):
        for lead in (0, 2, 16, within + 1) if within > 0 else ():
            if frame := _last_by(clip, clip.frames_from(within - lead), seconds):
                return frame
    return None


def _last_by(clip: Clip, frames: Iterator[av.VideoFrame], seconds: float) -> av.VideoFrame | None:
    last = None
    for frame in frames:
        if clip.time_of(frame) > seconds + 1e-4:
            break
        last = frame
    return last
