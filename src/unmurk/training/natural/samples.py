"""Training examples for the fast models: pairs, simulated dives, and pictures that have no reference."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from unmurk.evaluation.protocol import resized
from unmurk.image import Floats
from unmurk.media.pairs import Pair, pictures_by_key
from unmurk.methods.predicted import network_inputs
from unmurk.render.shrink import surround, thumbnail
from unmurk.training.data import Pictures, reference_of
from unmurk.training.natural.settings import NaturalSettings
from unmurk.training.natural.variations import (
    hold_up_panel,
    recolouring,
    staged,
    through_red_filter,
    with_red_thing,
    with_slate,
)
from unmurk.training.natural.views import WINDOW, WINDOWS, View
from unmurk.training.recipe import Recipe, Sample
from unmurk.water import Dive, clear_hue

KINDS = ("paired", "simulated", "unpaired", "well_lit", "land")
_UNPAIRED_SIZE = 288, 240


class _Folder:
    """Pictures by name. A subfolder is drawn from by the root of its size, so a rare kind is not drowned out."""

    def __init__(self, folder: str | None) -> None:
        self.paths = pictures_by_key(Path(folder)) if folder else {}
        self._listed = list(self.paths.values())
        sizes = Counter(path.parent for path in self._listed)
        self._reach = np.cumsum([sizes[path.parent] ** -0.5 for path in self._listed])

    def __bool__(self) -> bool:
        return bool(self.paths)

    def draw(self, rng: np.random.Generator) -> Path:
        return self._listed[np.searchsorted(self._reach, rng.random() * self._reach[-1])]


class Samples:
    def __init__(self, pairs: Sequence[Pair], settings: NaturalSettings, side: int) -> None:
        """`side` is the network's input size."""
        self.pairs, self.settings, self.side = list(pairs), settings, side
        self.whole = False
        """Whether pairs also carry a square copy of the reference."""
        self.large = Pictures(partial(resized, width=Recipe.scored_size[0], height=Recipe.scored_size[1]))
        self.small = Pictures(partial(resized, width=_UNPAIRED_SIZE[0], height=_UNPAIRED_SIZE[1]))
        self.land, self.murky, self.well_lit = map(_Folder, (settings.clear, settings.murky, settings.well_lit))
        by_stem = {path.stem: path for path in _Folder(settings.masks).paths.values()}
        self.masks = {path: by_stem[path.stem] for path in self.murky.paths.values() if path.stem in by_stem}
        self._masked = list(self.masks)
        shares: dict[Callable[[np.random.Generator], Sample], float] = {
            self._simulated: settings.simulated,
            self._unpaired: settings.unpaired * bool(self.murky),
            self._land: settings.unchanged * bool(self.land),
            self._well_lit: 0.06 * bool(self.well_lit),
        }
        self.uses_pairs = sum(shares.values()) < 0.999
        shares[self._paired] = max(0, 1 - sum(shares.values()))
        self._makers, self._reach = list(shares), np.cumsum(list(shares.values()))

    def __call__(self, rng: np.random.Generator) -> Sample:
        return self._makers[np.searchsorted(self._reach, rng.random() * self._reach[-1], "right")](rng)

    def for_gate(self, rng: np.random.Generator) -> Sample:
        """Only whether a picture is under water. Half are not."""
        kind, view = rng.random(), View.random(rng, close=0.3)
        if kind < 0.5:
            square = view.square(self.small[self.land.draw(rng)], self.side)
        elif kind < 0.63 or not (self.murky or self.uses_pairs):
            # The same scenes on both sides show that the water decides, and not the subject.
            square = view.square(self.small[self.land.draw(rng)], self.side)
            square = Dive.random(rng, square, lamps=0).photograph(square)
        else:
            paired = self.uses_pairs and (kind < 0.69 or not self.murky)
            path = self.pairs[rng.integers(len(self.pairs))].raw if paired else self.murky.draw(rng)
            square = view.square(self.small[path], self.side)
            square = recolouring(rng, square, 0.05)(square)
        return network_inputs(square) | {"land": np.array(kind < 0.5, np.float32)}

    def _paired(self, rng: np.random.Generator) -> Sample:
        pair, view = self.pairs[rng.integers(len(self.pairs))], View.random(rng)
        reference = view.cropped(self.large[reference_of(pair)])
        jitter = self.settings.jitter * (rng.random() < 0.6)
        sample = self._real("paired", view, pair.raw, rng, jitter)
        sample["target"] = _planes(view.windows(reference))
        if self.whole:
            sample["whole_target"] = _planes(view.square(self.large[reference_of(pair)], self.side))
        return sample

    def _unpaired(self, rng: np.random.Generator) -> Sample:
        masked = self._masked and rng.random() < 0.4
        path = self._masked[rng.integers(len(self._masked))] if masked else self.murky.draw(rng)
        jitter = self.settings.jitter * (rng.random() < 0.6)
        return self._real("unpaired", View.random(rng, close=0.3), path, rng, jitter)

    def _land(self, rng: np.random.Generator) -> Sample:
        return self._real("land", View.random(rng, close=0.3), self.land.draw(rng), rng, 0)

    def _well_lit(self, rng: np.random.Generator) -> Sample:
        return self._real("well_lit", View.random(rng, close=0.3), self.well_lit.draw(rng), rng, 0)

    def _real(self, kind: str, view: View, path: Path, rng: np.random.Generator, jitter: float) -> Sample:
        picture = (self.large if kind == "paired" else self.small)[path]
        slate = None
        if kind == "unpaired" and path not in self.masks:
            # Brightening a dark picture is what bleaches red things, and few of those have any.
            if picture[::8, ::8].mean() < 200 * rng.random() ** 2:
                picture = with_red_thing(rng, picture)
            if rng.random() < 0.25:
                picture, slate = with_slate(rng, picture)
        crop, square = view.cropped(picture), view.square(picture, self.side)
        if kind != "paired":
            view = view.seeking_red(square)
        raw = view.windows(crop)
        target = _planes(raw)
        filtered = rng.random() < {"paired": 1.2 * jitter, "well_lit": 0.12}.get(kind, 0)
        if filtered or jitter:
            recolour = through_red_filter(rng, square) if filtered else recolouring(rng, square, jitter)
            square, raw = recolour(square), recolour(raw)
        sample = self._sample(kind, square, raw, view.positions(crop)) | {"target": target}
        if path in self.masks:
            sample["water"] = view.windows(view.cropped(self.small[self.masks[path]]))[None, ..., 0]
        if slate is not None:
            sample["water"] += view.windows(view.cropped(slate))
        return sample

    def _simulated(self, rng: np.random.Generator) -> Sample:
        view, source = View.random(rng, close=0.4), rng.random()
        dry = bool(self.land) and (source < 0.6 or not (self.well_lit or self.uses_pairs))
        if dry or (self.well_lit and (source < 0.88 or not self.uses_pairs)):
            path = (self.land if dry else self.well_lit).draw(rng)
        else:
            path = reference_of(self.pairs[rng.integers(len(self.pairs))])
        plain = rng.random() < 0.17
        clear = staged(rng, view.square(self.small[path], self.side), plain=plain)
        lamps = self.settings.lamp_lit * (2 if plain else 1)
        dive = Dive.random(rng, clear, open_water=0.25 if plain else 0.6, lamps=lamps)
        if rng.random() < 0.3:
            hold_up_panel(rng, clear, dive.distance)
        square = dive.photograph(clear)
        view = view.seeking_red(square)
        noise = rng.standard_normal((WINDOWS, WINDOW**2, 3), np.float32) * rng.uniform(0.001, 0.006)
        sample = self._sample("simulated", square, (view.windows(square) + noise).clip(0, 1), view.positions(square))
        sample["target"] = _planes(view.windows(dive.ideal(clear, square)))
        if dry or plain:  # The other scenes hold water of their own.
            sample["water"] = view.windows(dive.openness)[None]
        return sample

    def _sample(self, kind: str, square: Floats, raw: Floats, positions: Floats) -> Sample:
        """Its target is the picture itself, and its share of open water is -1, for unknown."""
        square = np.ascontiguousarray(square)
        small = thumbnail(square, threads=1)
        sample = network_inputs(square, small) | {name: np.array(name == kind, np.float32) for name in KINDS}
        if self.whole:
            sample["whole_target"] = sample["thumbnail"]
        return sample | {
            "surround": surround(small)[None],
            "positions": positions,
            "raw": _planes(raw),
            "target": _planes(raw),
            "hue": _planes(clear_hue(raw.mean(1, keepdims=True))),
            "water": np.full((1, WINDOWS, WINDOW**2), -1, np.float32),
        }


def _planes(pixels: Floats) -> Floats:
    return np.ascontiguousarray(pixels.transpose(2, 0, 1))
