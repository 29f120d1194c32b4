"""What the page builds its controls from."""

from dataclasses import fields
from typing import Any

from unmurk.adjustments import Adjustments
from unmurk.batch.listing import SUFFIXES
from unmurk.methods.catalogue import CATALOGUE, DEFAULT_METHOD
from unmurk.web.queries import MAX_SIDE
from unmurk.web.uploads import MAX_BYTES

_FIRST = (DEFAULT_METHOD, "vivid")
"""The others are folded away."""
_SLOWEST = {"ccl-net"}
"""Side by side starts these only when asked."""


def offer() -> dict[str, Any]:
    methods = [
        {"name": name, "summary": CATALOGUE[name].summary, "first": name in _FIRST, "slow": name in _SLOWEST}
        for name in dict.fromkeys([*_FIRST, *CATALOGUE])
        if not (CATALOGUE[name].baseline or CATALOGUE[name].needs_distance)
    ]
    controls = [
        {"name": each.name, "neutral": each.default, "slides": each.type in (float, float | None), **each.metadata}
        for each in fields(Adjustments)
    ]
    limits = {"maxBytes": MAX_BYTES, "maxSide": MAX_SIDE, "suffixes": sorted(SUFFIXES)}
    return {"methods": methods, "defaultMethod": DEFAULT_METHOD, "controls": controls, **limits}
