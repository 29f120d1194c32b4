"""The pictures to score: a folder's, or a clip's frames."""

import math
import os
from collections.abc import Generator, Iterable
from pathlib import Path

from unmurk.image import Image, from_float, to_float
from unmurk.media.pairs import Pair, Pairs, find_pairs
from unmurk.pipeline.light import read_rgb8
from unmurk.pipeline.output import is_clip


class Dataset:
    def __init__(self, path: Path) -> None:
        self.is_clip = is_clip(path) and not os.path.isdir(path)  # noqa: PTH112
        self.found = Pairs(_frames(path), []) if self.is_clip else find_pairs(path)
        self._path = path

    def read(self, pairs: Iterable[Pair]) -> Generator[tuple[Pair, Image | None], None, None]:
        """A clip's frames are decoded in turn. For a picture, `raw` does the reading, which may fail for it alone."""
        if not self.is_clip:
            yield from ((pair, None) for pair in pairs)
            return
        from unmurk.pipeline.stills import each_frame

        frames = enumerate(each_frame(self._path), 1)
        for pair in pairs:
            if (show := next((show for number, show in frames if number == int(pair.name)), None)) is None:
                return
            yield pair, from_float(to_float(show()), "uint8")

    @staticmethod
    def raw(pair: Pair, frame: Image | None) -> Image:
        return read_rgb8(pair.raw) if frame is None else frame

    def name(self, pair: Pair) -> str:
        return pair.name if self.is_clip else pair.name + pair.raw.suffix


def _frames(path: Path) -> list[Pair]:
    """Numbered from 1, as FFmpeg's %06d numbers them."""
    from unmurk.media.video.reading import open_clip

    with open_clip(path, 1) as clip:
        count = clip.video.frames or math.ceil(clip.seconds * clip.rate) or sum(1 for _ in clip.frames())
    return [Pair(f"{number:06}", path, None) for number in range(1, count + 1)]
