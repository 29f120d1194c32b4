"""Enhancing one file, photo or clip."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unmurk.atomic import known_as
from unmurk.errors import UnmurkError, naming
from unmurk.media.metadata.exif import time_taken
from unmurk.media.photo import Photo, read_photo, without_location, write_photo
from unmurk.media.photo_formats import format_for
from unmurk.options import take
from unmurk.pipeline.arguments import AnyPath, Progress
from unmurk.pipeline.output import Output, is_clip
from unmurk.pipeline.placing import UNSTRIPPED, Place, earlier_beside

if TYPE_CHECKING:
    from unmurk.pipeline.treatment import Treatment


@dataclass(frozen=True)
class FileReport:
    notes: list[str] = field(default_factory=list)
    """What could not be kept."""
    frames: int | None = None
    """How many a clip's result has."""
    unreadable_frames: int = 0
    taken: str = ""
    """When a photo was taken, as its EXIF says."""
    held_back: bool = False
    """Whether the method judged that it needs little or no correction."""


def process_file(
    source: Path, destination: Path, treatment: "Treatment", output: Output, progress: Progress | None = None
) -> FileReport:
    """Enhance `source` into `destination`, atomically, replacing what is there. `progress` hears a clip's seconds."""
    if not is_clip(source):
        return _process_photo(read_photo(source), source, destination, treatment, output)
    if output.max_bytes is not None:
        raise UnmurkError(f"cannot keep {source} within a byte budget: that is for photos only")
    from unmurk.pipeline.video import enhance_video

    report = enhance_video(source, destination, treatment, output, progress)
    damage = [f"{report.unreadable_frames} of its frames are damaged or missing"] if report.unreadable_frames else []
    return FileReport(damage + report.notes, report.frames, report.unreadable_frames, held_back=report.held_back)


def _process_photo(photo: Photo, source: Path, destination: Path, treatment: "Treatment", output: Output) -> FileReport:
    from unmurk.pipeline.light import storable
    from unmurk.pipeline.photo import developed, enhance_photo
    from unmurk.pipeline.provenance import stamped, statement_of

    photo = developed(without_location(photo) if output.strip_location else photo, source, treatment.framing)
    with naming(source):
        photo, held_back = enhance_photo(photo, treatment, source)
    photo = stamped(photo, statement_of(treatment, source))
    photo, threads = storable(photo, format_for(destination)), treatment.runtime.threads
    notes = write_photo(photo, destination, quality=output.quality, max_bytes=output.max_bytes, threads=threads)
    return FileReport(notes, taken=time_taken(photo.exif), held_back=held_back)


def enhance_one(
    source: Path,
    destination: AnyPath | None,
    keywords: dict[str, Any],
    overwrite: bool = False,
    progress: Progress | None = None,
) -> tuple[Path, FileReport]:
    """`enhance_file`, with the report."""
    output = take(Output, keywords)

    def load() -> "Treatment":
        from unmurk.pipeline.treatment import Treatment

        return Treatment.of(**keywords)

    place = Place.choose(source, destination, output, overwrite)
    with place.staging() as staged, known_as(staged, place.wanted):
        if is_clip(source):
            report = process_file(source, staged, load(), output, progress)
        else:
            with ThreadPoolExecutor(1) as reader:  # The libraries and the model load while it decodes.
                photo = reader.submit(read_photo, source)
                treatment = load()
            report = _process_photo(photo.result(), source, staged, treatment, output)
        result = place.settle(staged)
    if output.strip_location and place.numbered:
        report.notes.extend(f"{path} {UNSTRIPPED}" for path in earlier_beside([source], [result]))
    return result, report


def enhance_file(
    source: AnyPath,
    destination: AnyPath | None = None,
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Path:
    """Enhance a photo or a clip, and return the result's path.

    `destination` is a file, whose suffix chooses the format, or a folder. Without it, the result is `<stem>-unmurk`
    beside the original. A file with other content is replaced only with `overwrite`, and the original never.

    `options` are those of `enhance`, and the fields of `Output`: `format`, `quality`, `max_bytes` and so on.

    `progress` is told a clip's seconds done and in all. What could not be kept is logged as a warning to the "unmurk"
    logger.
    """
    result, report = enhance_one(Path(source), destination, options, overwrite, progress)
    for note in report.notes:
        logging.getLogger("unmurk").warning("%s: %s", source, note)
    return result
