"""Enhancing a video file."""

from dataclasses import dataclass
from pathlib import Path

import av

from unmurk.errors import naming
from unmurk.media.video.formats import check_codec, muxer_for, quality_for
from unmurk.media.video.frames import orientation_of
from unmurk.media.video.reading import open_clip
from unmurk.media.video.writing import create_result
from unmurk.pipeline.arguments import Progress
from unmurk.pipeline.frames import FrameEnhancer
from unmurk.pipeline.output import Output
from unmurk.pipeline.placing import protect_original
from unmurk.pipeline.treatment import Treatment
from unmurk.threads import thread_count


@dataclass(frozen=True)
class VideoReport:
    frames: int
    """How many were written."""
    unreadable_frames: int
    """How many of the source's were missing, or were damaged and patched up by the decoder."""
    notes: list[str]
    """What could not be kept."""
    held_back: bool
    """Whether the method judged that most frames need little or no correction."""


def enhance_video(
    source: Path,
    destination: Path,
    treatment: Treatment,
    output: Output = Output(),  # noqa: B008
    progress: Progress | None = None,
) -> VideoReport:
    """Write an enhanced copy of a clip, whole or not at all.

    `progress` is called with the seconds done and their total; raising from it cancels.
    """
    codec = check_codec(output.codec, muxer_for(destination))
    protect_original(source, destination)
    quality, threads = (
        quality_for(output.quality, treatment.adjustments.strength),
        thread_count(treatment.runtime.threads),
    )
    frames, done, resized = 0, 0.0, False
    # The decoder and the encoder run on threads of their own, so both overlap with correcting on this one.
    with open_clip(source, threads) as clip:
        enhancer = FrameEnhancer(treatment, orientation_of(clip.first_frame))
        with create_result(
            clip,
            source,
            destination,
            codec=codec,
            quality=quality,
            strip_location=output.strip_location,
            threads=threads,
        ) as result:
            layout = result.layout
            for item in clip:
                if isinstance(item, av.VideoFrame):
                    resized |= (item.width, item.height) != (layout.width, layout.height)
                    frames, done = frames + 1, clip.time_of(item)
                    if progress:
                        progress(max(done, 0), max(done, clip.seconds))
                    item = layout.conform(item)
                    with naming(source):
                        enhancer.enhance_planes(layout.planes(item), done)
                result.write(item)
            if progress:
                progress(*[max(done, clip.seconds)] * 2)
        if resized:
            result.notes.append(f"the frame size changes part-way; all are scaled to {layout.width} x {layout.height}")
        return VideoReport(frames, clip.unreadable_frames, result.notes, enhancer.held_back)
