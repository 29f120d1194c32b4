"""Training examples for the fast models.

A correction acts on each pixel alone, so the loss needs no whole picture: an example is the thumbnail that the network
reads, and a scatter of 7 x 7 windows at the scored size. That is SSIM's own window, at a fiftieth of the cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from typing_extensions import Self

from unmurk.evaluation.protocol import resized
from unmurk.image import Floats, Image, to_float
from unmurk.media.pairs import Pair, find_pairs
from unmurk.methods.predicted import network_inputs
from unmurk.render.shrink import THUMBNAIL_SIDE, shrink, surround, thumbnail
from unmurk.training.data import Pictures, reference_of
from unmurk.training.natural.settings import NaturalSettings
from unmurk.training.natural.teacher import dehazed
from unmurk.training.recipe import Recipe, Sample
from unmurk.water import Water

WINDOW, WINDOWS = 7, 80
_UNPAIRED_SHARE, _UNPAIRED_JITTER = 0.2, 0.1
_WIDTH, _HEIGHT = Recipe.scored_size
_STEPS = np.arange(WINDOW)
_CELLS = (np.arange(THUMBNAIL_SIDE, dtype=np.float32) + 0.5) * 2 / THUMBNAIL_SIDE - 1
_THUMBNAIL_POSITIONS = np.stack(np.meshgrid(_CELLS, _CELLS), axis=2).reshape(-1, 2)


@dataclass(frozen=True)
class View:
    """A crop, and the windows within it."""

    crop: tuple[slice, slice]
    corners: Image
    mirrored: bool
    positions: Floats
    """Of each window's pixels, as x and y from -1 to 1 across the crop."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        # Mostly near-whole pictures, whose statistics chose the reference; a few close crops show open water.
        least = 0.25 if rng.random() < 0.1 else 0.7
        height, width = (int(side * rng.uniform(least, 1)) for side in (_HEIGHT, _WIDTH))
        top, left = rng.integers(_HEIGHT - height + 1), rng.integers(_WIDTH - width + 1)
        corners = rng.integers([[height - WINDOW + 1], [width - WINDOW + 1]], size=(2, WINDOWS))
        y = (corners[0, :, None] + _STEPS.repeat(WINDOW) + 0.5) * 2 / height - 1
        x = (corners[1, :, None] + np.tile(_STEPS, WINDOW) + 0.5) * 2 / width - 1
        mirrored = rng.random() < 0.5
        positions = np.stack([-x if mirrored else x, y], axis=2).astype(np.float32)
        return cls(np.s_[top : top + height, left : left + width], corners, mirrored, positions)

    def windows(self, picture: Image) -> Floats:
        """The windows' pixels, as N x 3."""
        every = sliding_window_view(picture[self.crop], (WINDOW, WINDOW, 3))
        return to_float(every[self.corners[0], self.corners[1]].reshape(-1, 3))

    def pixels(self, picture: Image) -> Floats:
        """The thumbnail's pixels and then the windows', as N x 3, so that one colour change covers both."""
        small = thumbnail(picture[self.crop], threads=1)[:, :: -1 if self.mirrored else 1]
        return np.concatenate([small.reshape(-1, 3), self.windows(picture)]).clip(0, 1)

    def pixel_positions(self) -> Floats:
        """Where each of `pixels` lies, as N x 2."""
        return np.concatenate([_THUMBNAIL_POSITIONS, self.positions.reshape(-1, 2)])


class Samples:
    def __init__(self, pairs: Sequence[Pair], settings: NaturalSettings, *, whole: bool = False) -> None:
        """With `whole`, examples also carry the reference's thumbnail."""
        self.pairs, self.settings, self.whole = list(pairs), settings, whole
        self.pictures = Pictures(partial(resized, width=_WIDTH, height=_HEIGHT))
        self.taught = Pictures(_taught)
        self.clear, self.murky = _by_folder(settings.clear), _by_folder(settings.murky)
        self._degradations: dict[Path, Floats] = {}

    def __call__(self, rng: np.random.Generator) -> Sample:
        settings, view = self.settings, View.random(rng)
        pair = self.pairs[rng.integers(len(self.pairs))]
        reference = self.pictures[reference_of(pair)]
        needed = rng.random() >= settings.unchanged
        paired = needed and not (self.murky and rng.random() < _UNPAIRED_SHARE)
        source = _drawn(self.murky, rng) if needed and not paired else pair.raw
        kind = rng.random()
        if not needed:
            if self.clear and kind < 0.6:
                reference = self.pictures[_drawn(self.clear, rng)]
            pixels = _varied(view.pixels(reference), rng, 0.06 if kind < 0.6 else 0.02)
        elif not paired:
            pixels = _varied(view.pixels(self.pictures[source]), rng, _UNPAIRED_JITTER)
        elif kind < settings.simulated:
            pixels = _submerged(view.pixels(reference), view, rng)
        elif kind < settings.simulated + settings.transplanted:
            degradation = self._degradation(self.pairs[rng.integers(len(self.pairs))])
            pixels = (view.pixels(reference) @ degradation[:3] + degradation[3]).clip(0, 1)
        else:
            pixels = _varied(view.pixels(self.pictures[source]), rng, settings.jitter)
        if needed and rng.random() < (0.05 if paired else 0.3):
            pixels = _starved_of_red(pixels, rng)
        target = view.pixels(reference) if self.whole else view.windows(reference)
        if paired and rng.random() < settings.lamp_lit:
            light = _lamp(view, rng)
            # The target keeps a trace of the falloff: a lamp-lit scene made even would look false.
            pixels, target = pixels * light, target * light[-len(target) :] ** 0.3
        small = pixels[: THUMBNAIL_SIDE**2].reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)
        sample = network_inputs(small) | {
            "surround": surround(small)[None],
            "positions": view.positions,
            "raw": _planes(pixels[THUMBNAIL_SIDE**2 :]),
            "reference": _planes(target[-WINDOWS * WINDOW**2 :]),
            "needed": np.array(needed, np.float32),
            "paired": np.array(paired, np.float32),
        }
        if settings.teacher:
            sample["taught"] = _planes(view.windows(self.taught[source]))
        if self.whole:
            sample["whole_reference"] = target[: THUMBNAIL_SIDE**2].T.reshape(sample["thumbnail"].shape)
        return sample

    def _degradation(self, pair: Pair) -> Floats:
        """The 4 x 3 affine map from a pair's reference to its raw picture."""
        if pair.raw not in self._degradations:
            raw, clear = (shrink(self.pictures[path], 32, 32).reshape(-1, 3) for path in (pair.raw, reference_of(pair)))
            # Channels of one picture move together, so a ridge keeps the map valid for another picture's colours.
            spread = np.cov(np.hstack([clear, raw]).T)
            prior = np.diag(np.sqrt(spread.diagonal()[3:] / (spread.diagonal()[:3] + 1e-4)))
            matrix = np.linalg.solve(spread[:3, :3] + 0.005 * np.eye(3), spread[:3, 3:] + 0.005 * prior)
            self._degradations[pair.raw] = np.vstack([matrix, raw.mean(0) - clear.mean(0) @ matrix]).astype(np.float32)
        return self._degradations[pair.raw]


def _taught(picture: Image) -> Image:
    return dehazed(resized(picture, _WIDTH, _HEIGHT))


def _by_folder(folder: str | None) -> list[list[Path]]:
    groups: dict[Path, list[Path]] = {}
    for pair in find_pairs(folder).pairs if folder else ():
        groups.setdefault(pair.raw.parent, []).append(pair.raw)
    return list(groups.values())


def _drawn(groups: list[list[Path]], rng: np.random.Generator) -> Path:
    """Each subfolder is as likely as another, so that a rare kind of water is not drowned out."""
    group = groups[rng.integers(len(groups))]
    return group[rng.integers(len(group))]


def _planes(windows: Floats) -> Floats:
    return np.ascontiguousarray(windows.T).reshape(3, WINDOWS, WINDOW**2)


def _varied(pixels: Floats, rng: np.random.Generator, amount: float) -> Floats:
    """Another exposure and white balance: more often darker, since brightening would clip."""
    log_gain = amount * (rng.normal(0, 0.5, 3) + 0.7 - rng.exponential(1.5))
    return (pixels @ np.diag(np.exp(log_gain).astype(np.float32))).clip(0, 1)


def _starved_of_red(pixels: Floats, rng: np.random.Generator) -> Floats:
    """Deeper water: a camera's colour matrix takes green and blue from the little red that is left, until it clips."""
    matrix = np.eye(3, dtype=np.float32)
    matrix[:, 0] = rng.uniform(0.3, 1), -rng.uniform(0, 0.3), -rng.uniform(0, 0.2)
    matrix[1, 1] = rng.uniform(0.7, 1)
    return (pixels @ matrix).clip(0, 1)


def _submerged(pixels: Floats, view: View, rng: np.random.Generator) -> Floats:
    """Under random water, on a sloping bed that falls away towards the top."""
    slope = np.array([rng.normal(0, 0.2), -rng.uniform(0, 0.6)], np.float32)
    return Water.random(rng).submerge(pixels, rng.uniform(0.7, 4) * np.exp(view.pixel_positions() @ slope))


def _lamp(view: View, rng: np.random.Generator) -> Floats:
    """The light on each pixel, as N x 1, from a dim lamp aimed near the middle."""
    offsets = view.pixel_positions() - rng.normal(0, 0.3, 2).astype(np.float32)
    beam = np.exp(-np.square(offsets) @ np.full(2, rng.uniform(0, 1.5), np.float32))
    return (rng.uniform(0.35, 1) * (0.15 + 0.85 * beam))[:, None]
