"""What is being compared: methods, model files and folders of outputs."""

import os
import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unmurk.errors import UsageError
from unmurk.image import Image
from unmurk.media.names import folded
from unmurk.media.pairs import Pair, pictures_by_key
from unmurk.methods.catalogue import CATALOGUE, RUN_MODEL, Method, load
from unmurk.methods.enhancer import Enhancer, ImageToImage
from unmurk.pipeline.light import read_rgb8


@dataclass
class Entrant:
    label: str
    source: str
    """The name or path that it was given by."""
    enhancer: Enhancer | None = None
    outputs: dict[str, Path] = field(default_factory=dict)
    """For a folder: its pictures, by `folded` name."""

    @property
    def folder_name(self) -> str:
        return re.sub(r"[^\w-]+", "-", self.label).strip("-") or "method"

    def lacks(self, pair: Pair) -> bool:
        return self.enhancer is None and folded(pair.name) not in self.outputs

    def fits(self, raw: Image) -> bool:
        """Whether a fitted correction stands in for the method on a picture this large."""
        return isinstance(self.enhancer, ImageToImage) and not self.enhancer.is_exact_for(raw)

    def result(self, pair: Pair, raw: Image) -> tuple[Image, float | None]:
        """The enhanced picture, and the seconds that a method took over it."""
        if self.enhancer is None:
            return read_rgb8(self.outputs[folded(pair.name)]), None
        start = time.perf_counter()
        return self.enhancer(raw), time.perf_counter() - start


def gather_entrants(methods: Sequence[Method], pairs: Sequence[Pair], **runtime: Any) -> list[Entrant]:
    """Load each one, and give it a label and a folder name that no other has."""
    if not methods:
        raise UsageError("give at least one method to evaluate")
    entrants = [_entrant(method, pairs, runtime) for method in methods]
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


def _entrant(method: Method, pairs: Sequence[Pair], runtime: dict[str, Any]) -> Entrant:
    if isinstance(method, Enhancer):
        return Entrant(method.card.name, method.card.name, method)
    source, path = os.fspath(method), Path(method)
    if isinstance(method, str) and method.lower() in CATALOGUE:
        return Entrant(method.lower(), method.lower(), load(method, **runtime))
    if os.path.isdir(source):  # noqa: PTH112
        if _is_training_run(path, pairs):
            return Entrant(path.resolve().name, source, load(path, **runtime))
        return Entrant(f"{path.resolve().name}/", source, outputs=pictures_by_key(path))
    with suppress(OSError):  # `load` names the cause.
        if path.name != source and not path.exists():
            raise UsageError(f"there is no model file or folder of outputs at {source!r}")
    return Entrant(path.name, source, load(method, **runtime))


def _is_training_run(folder: Path, pairs: Sequence[Pair]) -> bool:
    """A run holds sample pictures, and a folder of outputs may hold its model, so the pictures' names decide."""
    if not os.path.lexists(folder / RUN_MODEL):
        return False
    try:
        return pictures_by_key(folder).keys().isdisjoint(folded(pair.name) for pair in pairs)
    except UsageError:
        return True
