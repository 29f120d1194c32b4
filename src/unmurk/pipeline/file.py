"""Enhancing one file, photo or clip."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from unmurk.media.photo import read_photo, write_photo
from unmurk.methods.look import Look
from unmurk.pipeline.output import Output, is_clip


def process_file(
    source: Path, destination: Path, look: Look, output: Output, progress: Callable[[float, float], None] | None = None
) -> list[str]:
    """Enhance `source` into `destination`, atomically, and return notes for the user.

    `progress` is given a clip's seconds done and in all.
    """
    if is_clip(source):
        from unmurk.pipeline.video import enhance_video

        options: dict[str, Any] = {"codec": output.codec, "quality": output.quality}
        return enhance_video(
            source, destination, look, strip_location=output.strip_location, progress=progress, **options
        ).notes
    photo = read_photo(source)
    write_photo(replace(photo, pixels=look.apply(photo.pixels, photo.orientation)), destination, quality=output.quality)
    return []


def enhance_file(
    source: str | os.PathLike[str], destination: str | os.PathLike[str] | None = None, **options: Any
) -> Path:
    source, output = Path(source), Output()
    result = Path(destination) if destination else source.with_name(output.default_name(source))
    process_file(source, result, Look.of(**options), output)
    return result
