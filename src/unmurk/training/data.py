"""Training pictures: reading, keeping them in memory, and the validation split."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from unmurk.errors import UsageError
from unmurk.image import Image
from unmurk.media.pairs import Pair
from unmurk.pipeline.light import read_rgb8
from unmurk.render.shrink import shrink

_CACHE_BYTES = 2 << 30
_SAME_SCENE = 0.85


class Pictures:
    """Reads files as uint8 RGB through `prepare`, and keeps the first 2 GB of results."""

    def __init__(self, prepare: Callable[[Image], Image]) -> None:
        self._prepare = prepare
        self._kept: dict[Path, Image] = {}
        self._room = _CACHE_BYTES

    def __getitem__(self, path: Path) -> Image:
        if path in self._kept:
            return self._kept[path]
        picture = self._prepare(read_rgb8(path))
        if picture.nbytes <= self._room:
            self._kept[path] = picture
            self._room -= picture.nbytes
        return picture


def reference_of(pair: Pair) -> Path:
    """A pair's target. A picture from a plain folder is its own."""
    return pair.reference or pair.raw


def split(pairs: Sequence[Pair], share: float, seed: int, fold: int = 0) -> tuple[list[Pair], list[Pair]]:
    """Training and validation pairs. Frames of one scene stay on one side, or validation would reward memory."""
    if share == 0:
        return list(pairs), []
    folds = round(1 / share)
    if fold >= folds:
        raise UsageError(f"fold must be below {folds} when the validation share is {share}")
    scenes = _scenes(pairs)
    if len(scenes) < 2:
        raise UsageError("the pairs show only one scene, so none can be held out: add more, or pass --validation 0")
    order = np.random.default_rng(seed).permutation(len(scenes))
    held = {index for scene in order[fold % len(scenes) :: folds] for index in scenes[scene]}
    training = [pair for index, pair in enumerate(pairs) if index not in held]
    return training, [pairs[index] for index in sorted(held)]


def _scenes(pairs: Sequence[Pair]) -> list[list[int]]:
    """Group pictures whose coarse edges correlate."""
    scenes: list[list[int]] = []
    leaders = np.empty((len(pairs), 11 * 11), np.float32)
    for index, pair in enumerate(pairs):
        grey = shrink(read_rgb8(pair.raw), 12, 12).mean(axis=2)
        edges = (grey[1:, 1:] - grey[:-1, :-1]).ravel()
        edges -= edges.mean()
        edges /= np.linalg.norm(edges) + 1e-6
        likeness = leaders[: len(scenes)] @ edges
        if scenes and likeness.max() > _SAME_SCENE:
            scenes[likeness.argmax()].append(index)
        else:
            leaders[len(scenes)] = edges
            scenes.append([index])
    return scenes
