"""Writing a clip's corrected frames, with everything else that the source holds, to a new file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import OutputContainer

from unmurk.atomic import atomic_path
from unmurk.errors import UnmurkError
from unmurk.media.video.encoding import Encoder
from unmurk.media.video.formats import muxer_for
from unmurk.media.video.frames import display_matrix, side_data
from unmurk.media.video.metadata import camcorder_date, copy_camera_boxes, kept_tags
from unmurk.media.video.reading import Clip, Item
from unmurk.media.video.tracks import Tracks

_QUICKTIME = ("mp4", "mov")


class Result:
    """A result being written. It takes frames in `layout`, and the packets of the clip's other tracks."""

    def __init__(self, container: OutputContainer, encoder: Encoder, tracks: Tracks) -> None:
        self._container, self._encoder, self._tracks = container, encoder, tracks
        self.layout = encoder.layout
        self.notes = list(dict.fromkeys(encoder.notes + tracks.notes))

    def write(self, item: Item) -> None:
        if isinstance(item, av.VideoFrame):
            self._container.mux(self._encoder.encode(item))
        else:
            self._tracks.write(item)

    def finish(self) -> None:
        self._container.mux(self._encoder.encode(None))
        self._tracks.finish()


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
) -> Iterator[Result]:
    """A result that takes the name `destination` once the block succeeds."""
    muxer = muxer_for(destination)
    tags = kept_tags(clip.container.metadata, strip_location)
    if recorded := camcorder_date(side_data(clip.first_frame).get("SEI_UNREGISTERED", b"")):
        tags.setdefault("creation_time", recorded)
    same_boxes = muxer in _QUICKTIME and clip.container.format.name.startswith("mov") and not strip_location
    options = {}
    if muxer in _QUICKTIME:
        # The default of a millisecond would round the time at which each track starts.
        ticks = clip.time_base.denominator
        options["movie_timescale"] = str(ticks * max(1, 90000 // ticks))
        if not same_boxes and any(name.lower().startswith("com.") for name in tags):
            options["movflags"] = "use_metadata_tags"
            tags = {name.lower().replace("iso6709", "ISO6709"): value for name, value in tags.items()}
    with atomic_path(destination) as partial:
        with writing(f"file:{partial}", muxer, options, str(destination)) as container:
            encoder = Encoder(
                container,
                clip.first_frame,
                codec=codec,
                quality=quality,
                rate=clip.rate,
                # AVI has no timestamps: it would fill every tick of a finer clock with an empty frame.
                time_base=1 / clip.rate if muxer == "avi" else clip.time_base,
                aspect=clip.aspect,
                threads=threads,
                camera_messages=recorded is not None and not strip_location,  # They hold a camcorder's GPS.
            )
            others = [track for track in clip.container.streams if track is not clip.video]
            result = Result(container, encoder, Tracks(container, others, strip_location))
            container.metadata.update(tags)
            container.set_chapters(clip.container.chapters())
            for found in (*(track.metadata for track in others), clip.container.metadata):
                if timecode := found.get("timecode") or found.get("TIMECODE"):
                    encoder.stream.metadata["timecode"] = timecode
            encoder.stream.metadata.update(kept_tags(clip.video.metadata, strip_location))
            if muxer in ("avi", "mpegts") and (tags or display_matrix(clip.first_frame)):
                result.notes.append(f"{muxer} has no place for rotation, date, GPS or timecode")
            yield result
            result.finish()
        if same_boxes:
            copy_camera_boxes(source, partial)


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
