"""The least that any tool must do with a file: decode it and encode it again, with the usual library.

`python floors.py SOURCE DESTINATION` is the floor of a whole command, so each library is imported only where needed.
"""

import os
import sys
from pathlib import Path


def recode(source, destination):
    """A photo, a clip or a flat folder of photos, with about the settings of unmurk's results."""
    by_suffix = {".tif": _tiff, ".heic": _heic, ".mp4": _clip}
    (_folder if source.is_dir() else by_suffix.get(source.suffix, _jpeg))(source, destination)


def _jpeg(source, destination):
    from PIL import Image

    with Image.open(source) as picture:
        picture.save(destination, quality=95)


def _tiff(source, destination):
    import tifffile

    tifffile.imwrite(destination, tifffile.imread(source))


def _heic(source, destination):
    import pillow_heif

    pillow_heif.open_heif(source).save(destination, quality=75, enc_params={"preset": "ultrafast"})


def _clip(source, destination):
    """The fastest plain form: both codecs use frame threads, and the encoder chooses its own frame types."""
    import av

    with av.open(source) as clip, av.open(destination, "w") as result:
        old = clip.streams.video[0]
        options = {"preset": "veryfast", "crf": "20"}
        decoder = old.codec_context
        new = result.add_stream("libx264", old.average_rate, options, width=decoder.width, height=decoder.height)
        decoder.thread_type = new.codec_context.thread_type = "AUTO"
        for frame in clip.decode(old):
            frame.pict_type = 0
            result.mux(new.encode(frame))
        result.mux(new.encode())


def _folder(source, destination):
    from concurrent.futures import ProcessPoolExecutor

    destination.mkdir()
    photos, workers = sorted(source.iterdir()), cores()
    results = [destination / photo.name for photo in photos]
    with ProcessPoolExecutor(workers) as pool:
        list(pool.map(_jpeg, photos, results, chunksize=1 + len(photos) // (50 * workers)))


def cores():
    """As unmurk counts them; importing it would slow the floor."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


if __name__ == "__main__":
    recode(*map(Path, sys.argv[1:]))
