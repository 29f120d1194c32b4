"""Enhancing one file, photo or clip."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from unmurk.atomic import known_as, staging
from unmurk.errors import UnmurkError
from unmurk.media.metadata.exif import time_taken
from unmurk.media.photo import Photo, read_photo, without_location, write_photo
from unmurk.media.photo_formats import format_for
from unmurk.pipeline.arguments import AnyPath, LookKeywords, Progress, load_look
from unmurk.pipeline.light import storable
from unmurk.pipeline.output import Output, is_clip
from unmurk.pipeline.placing import Place

if TYPE_CHECKING:
    from unmurk.methods.look import Look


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
    """Whether the method judged that a photo needs little or no correction."""


def process_file(
    source: Path, destination: Path, look: "Look", output: Output, progress: Progress | None = None
) -> FileReport:
    """Enhance `source` into `destination`, atomically, replacing what is there. `progress` hears a clip's seconds."""
    if not is_clip(source):
        return _process_photo(read_photo(source), destination, look, output)
    if output.max_bytes is not None:
        raise UnmurkError(f"cannot keep {source} within a byte budget: that is for photos only")
    from unmurk.pipeline.video import enhance_video

    options: dict[str, Any] = {name: getattr(output, name) for name in ("codec", "quality", "strip_location")}
    report = enhance_video(source, destination, look, progress=progress, **options)
    damage = [f"{report.unreadable_frames} of its frames are damaged or missing"] if report.unreadable_frames else []
    return FileReport(damage + report.notes, report.frames, report.unreadable_frames)


def _process_photo(photo: Photo, destination: Path, look: "Look", output: Output) -> FileReport:
    from unmurk.pipeline.photo import enhance_photo, is_held_back

    held_back = is_held_back(photo, look)
    photo = enhance_photo(without_location(photo) if output.strip_location else photo, look)
    photo = storable(photo, format_for(destination))
    notes = write_photo(photo, destination, quality=output.quality, max_bytes=output.max_bytes, threads=look.threads)
    return FileReport(notes, taken=time_taken(photo.exif), held_back=held_back)


def enhance_one(
    source: Path,
    destination: AnyPath | None,
    load_look: Callable[[], "Look"],
    output: Output,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> tuple[Path, FileReport]:
    """`enhance_file`, from parts that are ready, and with the report."""
    place = Place.choose(source, destination, output, overwrite)
    with staging(place.wanted) as staged, known_as(staged, place.wanted):
        if is_clip(source):
            report = process_file(source, staged, load_look(), output, progress)
        else:
            with ThreadPoolExecutor(1) as reader:  # The first look imports Numba, which outlasts decoding.
                photo = reader.submit(read_photo, source)
                look = load_look()
            report = _process_photo(photo.result(), staged, look, output)
        return place.settle(staged), report


def enhance_file(
    source: AnyPath,
    destination: AnyPath | None = None,
    *,
    format: str | None = None,
    quality: int | None = None,
    max_bytes: int | None = None,
    strip_location: bool = False,
    codec: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **look: Unpack[LookKeywords],
) -> Path:
    """Enhance a photo or a clip, and return the result's path.

    `destination` is a file, whose suffix chooses the format, or a folder. Without it, the result is `<stem>-unmurk`
    beside the original. A file with other content is replaced only with `overwrite`, and the original never.

    `look` takes `method`, `strength`, `warmth`, `grey`, `device` and `threads` as `enhance` does, `working_size`, and
    `correction`: a `Correction`, or the path of one, to apply in place of the method.

    `quality` runs from 1 to 100. `max_bytes` is a hard limit on a photo's size. `codec` is for clips, and `progress`
    is told a clip's seconds done and in all. What could not be kept is logged as a warning to the "unmurk" logger.
    """
    output = Output(format, quality, max_bytes, strip_location, codec)
    result, report = enhance_one(Path(source), destination, partial(load_look, **look), output, overwrite, progress)
    for note in report.notes:
        logging.getLogger("unmurk").warning("%s: %s", source, note)
    return result
