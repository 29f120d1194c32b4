"""A sample of pictures, spread evenly over photos, clips and folders."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from unmurk.batch.listing import Listing, nothing_in
from unmurk.errors import UnmurkError, naming
from unmurk.media.photo import Photo, read_photo
from unmurk.pipeline.framing import Framing
from unmurk.pipeline.output import Output, is_clip
from unmurk.pipeline.photo import developed

DEFAULT_SAMPLE = 48

Result = TypeVar("Result")


def sampled(
    paths: list[Path],
    count: int,
    study: Callable[[Photo, Path], Result],
    on_failure: Callable[[str], None],
    framing: Framing,
    threads: int | None = None,
) -> Iterator[Result]:
    """What `study` makes of each picture. A file that gives nothing is a failure, and an error if all are.

    Clips share what the photos leave of `count`.
    """
    listing = Listing(paths, Output())
    problems = Counter(found.problem for found in listing)
    total, failures = problems.pop("", 0), list(problems)
    if not total:
        raise UnmurkError(failures[0]) if failures else nothing_in(paths)
    picks = {int((index + 0.5) * total / min(count, total)) for index in range(min(count, total))}
    files = (found.source for found in listing if not found.problem)
    sources = [source for index, source in enumerate(files) if index in picks]
    frames = 1 + (count - len(sources)) // max(1, sum(map(is_clip, sources)))
    seen = False
    for source in sources:
        try:
            for result in _studied(source, _photos(source, frames, framing, threads), study):
                seen = True
                yield result
        except UnmurkError as error:
            failures.append(str(error))
    if not seen:
        raise UnmurkError(failures[0])
    for failure in failures:
        on_failure(failure)


def _photos(source: Path, frames: int, framing: Framing, threads: int | None) -> Iterator[Photo]:
    if is_clip(source):
        from unmurk.pipeline.stills import sample_frames

        yield from (Photo(*frame) for frame in sample_frames(source, frames, threads))
    else:
        yield developed(read_photo(source), source, framing)


def _studied(source: Path, photos: Iterator[Photo], study: Callable[[Photo, Path], Result]) -> Iterator[Result]:
    failure, used = None, False
    for photo in photos:
        try:
            with naming(source):
                yield study(photo, source)
            used = True
        except UnmurkError as error:
            failure = error
    if failure and not used:
        raise failure
