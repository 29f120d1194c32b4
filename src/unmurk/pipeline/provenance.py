"""The settings that decide a result, for a batch's record and for the result's own metadata."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmurk import __version__
from unmurk.correction import Correction
from unmurk.correction.look import Look
from unmurk.correction.value import NEUTRAL
from unmurk.media.formats.value import Photo
from unmurk.media.metadata import xmp
from unmurk.media.metadata.statement import Statement
from unmurk.pipeline.output import Output
from unmurk.pipeline.treatment import Treatment


def describe(treatment: Treatment, output: Output) -> dict[str, Any]:
    """Everything that decides what a batch's results look like."""
    distances = {"distances_sha256": treatment.distances and treatment.distances.digest()}
    return {"unmurk": __version__, **_method(treatment), **_options(treatment), **distances, **asdict(output)}


def _method(treatment: Treatment) -> dict[str, Any]:
    if isinstance(treatment.method, Correction):
        return {"correction_sha256": _look_hash(treatment.method)}
    card, size = treatment.enhancer.card, treatment.enhancer.runtime.working_size
    return {"method": card.name, "weights_sha256": card.weights_hash or None, "working_size": size}


def _options(treatment: Treatment) -> dict[str, Any]:
    mask = {"mask_sha256": None if treatment.mask is None else _array_hash(treatment.mask)}
    return asdict(treatment.adjustments) | asdict(treatment.evening) | asdict(treatment.framing) | mask


def _look_hash(look: Correction) -> str:
    survey = Look.of(look, origin=None).members()
    return _array_hash(*(getattr(look, name) for name in NEUTRAL), np.frombuffer(json.dumps(survey).encode(), np.uint8))


def _array_hash(*arrays: ArrayLike) -> str:
    digest = hashlib.sha256()
    for values in map(np.asarray, arrays):
        digest.update(str(values.shape).encode() + values.tobytes())
    return digest.hexdigest()


def without_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Of what `describe` gave, the method and the choices that were made about the pixels."""
    plain, skipped = _options(Treatment()), {"unmurk", *asdict(Output())}
    return {name: value for name, value in settings.items() if name not in skipped and plain.get(name) != value}


def choices(treatment: Treatment) -> dict[str, Any]:
    """They hold no path, place or time, so one input under the same settings always gives the same bytes."""
    return without_defaults(_method(treatment) | _options(treatment))


def statement_of(treatment: Treatment, source: Path | None = None, **more: Any) -> Statement:
    """`source` is a photo that may have a distance of its own."""
    if treatment.distances and source and not treatment.adjustments.keep_the_input:
        metres = treatment.distances.metres_for(source)
        more |= {"distance": round(metres.item(), 4)} if metres.size == 1 else {"distance_sha256": _array_hash(metres)}
    return Statement.of(__version__, choices(treatment) | more)


def with_origin(correction: Correction, command: str, **facts: Any) -> Look:
    """A look that says how it was made, and by which hash its results will name it."""
    origin = {"unmurk": __version__, "command": command, **facts, "sha256": _look_hash(correction)}
    return Look.of(correction, origin=origin)


def stamped(photo: Photo, statement: Statement) -> Photo:
    """With the statement at the end of each of its pictures' XMP history."""
    views = tuple(stamped(view, statement) for view in photo.views)
    return replace(photo, xmp=xmp.with_events(photo.xmp, [statement]), views=views)
