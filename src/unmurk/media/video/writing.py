"""Writing a clip's corrected frames, with everything else that the source holds, to a new file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer
from av.stream import Disposition

from unmurk.atomic import atomic_path
from unmurk.errors import UnmurkError
from unmurk.media.metadata.statement import Statement
from unmurk.media.video.contents import MAIN, Role
from unmurk.media.video.decoding import as_fraction
from unmurk.media.video.encoding import Encoder
from unmurk.media.video.formats import QUICKTIME, muxer_for
from unmurk.media.video.frames import display_matrix, side_data
from unmurk.media.video.metadata import camcorder_date, history, kept_tags, maker_tag
from unmurk.media.video.movie import Edit, amend, track_boxes
from unmurk.media.video.opening import demuxer_of
from unmurk.media.video.reading import Carried, Clip, Item
from unmurk.media.video.tracks import Tracks, number_of
from unmurk.media.video.viewing import Viewing


class Result:
    """A result being written. It takes a clip's items, with their frames in `layout`."""

    def __init__(self, container: OutputContainer, encoders: Mapping[Role, Encoder], tracks: Tracks) -> None:
        self._container, self._encoders, self._tracks = container, encoders, tracks
        self.layout = encoders[MAIN].layout
        self.notes = list(dict.fromkeys(encoders[MAIN].notes + tracks.notes))

    def write(self, item: Item) -> None:
        if isinstance(item, Carried):
            self._tracks.write(*item)
        else:
            for role, frame in item.items():
                self._container.mux(self._encoders[role].encode(frame))

    def finish(self) -> None:
        for encoder in self._encoders.values():
            self._container.mux(encoder.encode(None))
        self._tracks.finish()
        if self._tracks.spoilt:
            self.notes.append(f"not kept: {self._tracks.spoilt} damaged packets of its sound or other tracks")


@contextmanager
def create_result(
    clip: Clip,
    source: Path,
    destination: Path,
    *,
    codec: str | None,
    quality: int,
    strip_location: bool,
    threads: int,
    statement: Statement,
) -> Iterator[Result]:
    """A result that takes the name `destination` once the block succeeds."""
    muxer, first = muxer_for(destination), clip.first_frame
    tags = kept_tags(clip.container.metadata, strip_location)
    if recorded := camcorder_date(side_data(first).get("SEI_UNREGISTERED", b"")):
        tags.setdefault("creation_time", recorded)
    if demuxer_of(clip.container) == "mxf" and (closed := clip.container.metadata.get("modification_date")):
        tags.setdefault("creation_time", closed)
    originals = track_boxes(source) if demuxer_of(clip.container) == "mov" else {}
    same_boxes = muxer in QUICKTIME and bool(originals) and not strip_location
    options, made = {}, history(clip.container.metadata, statement)
    if muxer in QUICKTIME:
        # The default of a millisecond would round the time at which each track starts.
        ticks = clip.time_base.denominator
        options["movie_timescale"] = str(ticks * max(1, 90000 // ticks))
        if not same_boxes and any(name.lower().startswith("com.") for name in tags):
            options["movflags"] = "use_metadata_tags"
            tags = {name.lower().replace("iso6709", "ISO6709"): value for name, value in tags.items()}
    with atomic_path(destination) as partial_path:
        with writing(f"file:{partial_path}", muxer, options, str(destination)) as container:
            encoders = {
                role: Encoder(
                    container,
                    first,
                    codec=codec,
                    quality=quality,
                    rate=clip.rate,
                    # AVI has no timestamps: it would fill every tick of a finer clock with an empty frame.
                    time_base=1 / clip.rate if muxer == "avi" else clip.time_base,
                    aspect=clip.aspect,
                    threads=threads,
                    camera_messages=recorded is not None and not strip_location,  # They hold a camcorder's GPS.
                )
                for role in clip.lenses
            }
            others = {role: track for role, track in clip.tracks.items() if role not in encoders}
            numbers = {clip.tracks[role].stream.id: number_of(encoder.stream) for role, encoder in encoders.items()}
            tracks = Tracks(container, others, originals, numbers, strip_location)
            result = Result(container, encoders, tracks)
            container.metadata.update(tags if muxer in QUICKTIME else tags | maker_tag(muxer, made))
            container.set_chapters(_chapters(clip))
            edits: dict[int, Edit] = dict(tracks.edits)
            for role, encoder in encoders.items():
                _label(encoder.stream, clip, role, strip_location)
                original = originals.get(clip.tracks[role].stream.id)
                viewing = (
                    Viewing.copied(original, strip_location) if original else Viewing.translated(clip.video, first)
                )
                edits[number_of(encoder.stream)] = partial(viewing.put_in, size=(first.width, first.height))
                if role == MAIN:
                    result.notes += viewing.notes(muxer)
            if muxer in ("avi", "mpegts") and (tags or display_matrix(first)):
                result.notes.append(f"{muxer} has no place for rotation, date, GPS or timecode")
            yield result
            result.finish()
        result.notes += clip.notes
        if muxer in QUICKTIME:
            amend(partial_path, edits, source if same_boxes else None, made)


def _label(video: av.VideoStream, clip: Clip, role: Role, strip_location: bool) -> None:
    for found in (*(track.stream.metadata for track in clip.tracks.values()), clip.container.metadata):
        if role == MAIN and (timecode := found.get("timecode") or found.get("TIMECODE")):
            video.metadata["timecode"] = timecode
    video.metadata.update(kept_tags(clip.tracks[role].stream.metadata, strip_location))
    video.disposition = Disposition.default  # Or a player may choose a larger track of stills.


def _chapters(clip: Clip) -> list[Any]:
    chapters = clip.container.chapters()
    for chapter in chapters:
        late = round(clip.start / (as_fraction(chapter["time_base"]) or 1))
        chapter["start"], chapter["end"] = max(0, chapter["start"] - late), max(0, chapter["end"] - late)
    return chapters


@contextmanager
def writing(address: str, muxer: str, options: dict[str, str], shown_as: str) -> Iterator[OutputContainer]:
    """An output container whose failures are one line, and whose closing never hides an earlier failure."""
    try:
        container = av.open(address, "w", format=muxer, container_options=options)
        try:
            yield container
        except BaseException:
            with suppress(av.FFmpegError):
                container.close()
            raise
        container.close()
    except av.FFmpegError as error:
        raise UnmurkError(f"cannot write {shown_as}: {error.strerror}") from error
