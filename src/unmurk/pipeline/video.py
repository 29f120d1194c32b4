"""Enhancing a video file."""

from dataclasses import dataclass
from pathlib import Path

from unmurk.errors import naming
from unmurk.media.video.contents import MAIN
from unmurk.media.video.formats import check_codec, muxer_for, quality_for
from unmurk.media.video.frames import orientation_of
from unmurk.media.video.reading import Carried, open_clip
from unmurk.media.video.writing import create_result
from unmurk.pipeline.arguments import Progress
from unmurk.pipeline.lenses import LensesEnhancer
from unmurk.pipeline.output import Output
from unmurk.pipeline.placing import protect_original
from unmurk.pipeline.provenance import statement_of
from unmurk.pipeline.treatment import Treatment
from unmurk.threads import thread_count


@dataclass(frozen=True)
class VideoReport:
    frames: int
    """How many were written."""
    unreadable_frames: int
    """How many of the source's were missing, or were damaged and patched up by the decoder."""
    notes: list[str]
    """What could not be kept, or had to be assumed."""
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
    quality = quality_for(output.quality, treatment.adjustments.strength)
    threads = thread_count(treatment.runtime.threads)
    frames, done, sizes = 0, 0.0, set()
    # The decoder and the encoder run on threads of their own, so both overlap with correcting on this one.
    with open_clip(source, threads, output.rate) as clip:
        first = clip.first_frame
        enhancer = LensesEnhancer(treatment, orientation_of(first), len(clip.lenses), first.height)
        with create_result(
            clip,
            source,
            destination,
            codec=codec,
            quality=quality,
            strip_location=output.strip_location,
            threads=threads,
            statement=statement_of(treatment),
        ) as result:
            layout = result.layout
            for item in clip:
                if not isinstance(item, Carried):
                    sizes |= {(frame.width, frame.height) for frame in item.values()}
                    frames, done = frames + (MAIN in item), min(map(clip.time_of, item.values()))
                    if progress:
                        progress(max(done, 0), max(done, clip.seconds))
                    item = {lens: layout.conform(frame) for lens, frame in item.items()}
                    moment = [layout.planes(item[lens]) if lens in item else None for lens in clip.lenses]
                    with naming(source):
                        enhancer.enhance(moment, done)
                result.write(item)
            if progress:
                progress(*[max(done, clip.seconds)] * 2)
        if len(sizes) > 1:
            result.notes.append(f"the frame size changes part-way; all are scaled to {layout.width} x {layout.height}")
        return VideoReport(frames, clip.unreadable_frames, result.notes, enhancer.held_back)
