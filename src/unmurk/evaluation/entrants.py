"""What is being compared: methods, model files, functions and folders of outputs."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmurk.errors import UsageError
from unmurk.evaluation.outputs import Outputs, find_outputs
from unmurk.image import Image, from_float, to_float
from unmurk.media.names import folded
from unmurk.media.pairs import Pair
from unmurk.methods.catalogue import CATALOGUE, RUN_MODEL, Method, load
from unmurk.methods.enhancer import Enhancer, ImageToImage
from unmurk.pipeline.light import read_rgb8

Function = Callable[[Image], ArrayLike]
"""Takes H x W x 3 uint8 RGB, and returns the like, or uint16, or floats in 0..1."""
Entered = Method | Function
_MOST_OVERSHOOT = 4
"""Floats above this are levels of 255, not a network's unclipped 0..1."""


@dataclass
class Entrant:
    label: str
    source: str
    """The name or path that it was given by."""
    run: Function | None = None
    outputs: Outputs | None = None

    @property
    def folder_name(self) -> str:
        return re.sub(r"[^\w-]+", "-", self.label).strip("-") or "method"

    def lacks(self, pair: Pair) -> bool:
        return self.outputs is not None and folded(pair.name) not in self.outputs.paths

    def fits(self, raw: Image) -> bool:
        """Whether a fitted correction stands in for the method on a picture this large."""
        return isinstance(self.run, ImageToImage) and not self.run.is_exact_for(raw)

    def result(self, pair: Pair, raw: Image) -> tuple[Image, float | None]:
        """The enhanced picture, and the seconds that a method took over it."""
        if self.run is None:
            assert self.outputs is not None
            return read_rgb8(self.outputs.paths[folded(pair.name)]), None
        own = raw.copy()  # A function may work in place.
        start = time.perf_counter()
        result = self.run(own)
        seconds = time.perf_counter() - start
        return self._as_rgb8(np.array(result)), seconds

    def _as_rgb8(self, result: Image) -> Image:
        if result.ndim != 3 or result.shape[2] != 3 or not result.size:
            raise UsageError(f"{self.label} must return an H x W x 3 RGB picture, but its shape is {result.shape}")
        if result.dtype in (np.uint8, np.uint16):
            return result if result.dtype == np.uint8 else from_float(to_float(result), np.uint8)
        if result.dtype.kind != "f" or not np.abs(result).max() <= _MOST_OVERSHOOT:
            found = f"{result.dtype} from {result.min()} to {result.max()}"
            raise UsageError(f"{self.label} must return uint8, uint16 or floats in 0..1, but gave {found}")
        return from_float(result.astype(np.float32).clip(0, 1), np.uint8)


def gather_entrants(
    methods: Entered | Sequence[Entered] | Mapping[str, Entered],
    pairs: Sequence[Pair],
    suffix: str | None,
    **runtime: Any,
) -> list[Entrant]:
    """Load each one, and give it a label and a folder name that no other has."""
    if isinstance(methods, Mapping):
        listed = list(methods.values())
    else:
        listed = list(methods) if isinstance(methods, Sequence) and not isinstance(methods, str) else [methods]
    if not listed:
        raise UsageError("give at least one method to evaluate")
    keys = {folded(pair.name) for pair in pairs}
    entrants = [_entrant(method, keys, suffix, runtime) for method in listed]
    for entrant, label in zip(entrants, methods if isinstance(methods, Mapping) else (), strict=False):
        entrant.label = label
    labels = Counter(entrant.label for entrant in entrants)
    taken = set()
    for entrant in entrants:
        label = entrant.label = entrant.source if labels[entrant.label] > 1 else entrant.label
        copy = 1
        while folded(entrant.folder_name) in taken:
            copy += 1
            entrant.label = f"{label} ({copy})"
        taken.add(folded(entrant.folder_name))
    return entrants


def _entrant(method: Entered, keys: Set[str], suffix: str | None, runtime: dict[str, Any]) -> Entrant:
    if isinstance(method, Enhancer):
        return Entrant(method.card.name, method.card.name, method)
    if callable(method):
        name = getattr(getattr(method, "func", method), "__name__", type(method).__name__)
        return Entrant(name, name, method)
    if not isinstance(method, str | os.PathLike):
        raise UsageError(f"a method must be a name, a path or a function, got {type(method).__name__}")
    source, path = os.fspath(method), Path(method)
    if isinstance(method, str) and method.lower() in CATALOGUE:
        return Entrant(method.lower(), method.lower(), load(method, **runtime))
    if os.path.isdir(source):  # noqa: PTH112
        if _is_training_run(path, keys, suffix):
            return Entrant(path.resolve().name, source, load(path, **runtime))
        return Entrant(f"{path.resolve().name}/", source, outputs=find_outputs(path, keys, suffix))
    with suppress(OSError):  # `load` names the cause.
        if path.name != source and not path.exists():
            raise UsageError(f"there is no model file or folder of outputs at {source!r}")
    return Entrant(path.name, source, load(method, **runtime))


def _is_training_run(folder: Path, keys: Set[str], suffix: str | None) -> bool:
    """A run holds sample pictures, and a folder of outputs may hold its model, so the pictures' names decide."""
    if not os.path.lexists(folder / RUN_MODEL):
        return False
    try:
        return not find_outputs(folder, keys, suffix).paths
    except UsageError:
        return True
