"""What the pilot can change during a run. Each field of `Adjustments` is a control."""

import threading
from collections.abc import Mapping
from dataclasses import Field, asdict, dataclass, fields, replace
from typing import Any

from unmurk.adjustments import Adjustments
from unmurk.errors import UsageError
from unmurk.options import option

_SWITCHES = {"1": True, "true": True, "on": True, "0": False, "false": False, "off": False}
_STEPS, _STEPS_IN_A_RANGE = {"up": 1, "down": -1}, 20


@dataclass(frozen=True)
class Viewing:
    bypass: bool = option(False, "Send the camera's picture as it is.")
    split: bool = option(False, "Leave the left half as it is.")


_DECLARED = {each.name: each for kind in (Viewing, Adjustments) for each in fields(kind)}


class Controls:
    """Any thread may `change` them; `now` is always a whole, valid state."""

    def __init__(self, adjustments: Adjustments) -> None:
        self.now = self._at_start = Viewing(), adjustments
        self._lock = threading.Lock()

    @property
    def values(self) -> dict[str, Any]:
        return _values(self.now)

    def described(self) -> list[dict[str, Any]]:
        """What a page needs to show each."""
        return [
            {"name": name, "kind": _kind(each), "automatic": each.default is None}
            | {key: each.metadata[key] for key in ("about", "between", "group")}
            for name, each in _DECLARED.items()
        ]

    def change(self, asked: Mapping[str, str]) -> None:
        """Make every change, or raise `UsageError` and make none."""
        with self._lock:
            viewing, adjustments = self.now
            values, at_start = self.values, _values(self._at_start)
            for name, word in asked.items():
                if name == "reset":
                    values |= asdict(self._at_start[1])
                elif name not in _DECLARED:
                    raise UsageError(f"unknown control {name!r}: choose from {', '.join(_DECLARED)}, reset")
                elif (word := word.strip().lower()) == "reset":
                    values[name] = at_start[name]
                else:
                    values[name] = _value(_DECLARED[name], word, values[name])
            viewing = replace(viewing, **{each.name: values.pop(each.name) for each in fields(viewing)})
            self.now = viewing, replace(adjustments, **values)


def _values(state: tuple[Viewing, Adjustments]) -> dict[str, Any]:
    return asdict(state[0]) | asdict(state[1])


def _kind(declared: Field[Any]) -> str:
    return "switch" if declared.type is bool else "number" if declared.type in (float, float | None) else "colour"


def _value(declared: Field[Any], word: str, now: Any) -> Any:
    kind = _kind(declared)
    if declared.default is None and word in ("auto", "none", "null"):
        return None
    if kind == "number" and word in _STEPS:
        low, high = declared.metadata["between"]
        moved = ((low + high) / 2 if now is None else now) + _STEPS[word] * (high - low) / _STEPS_IN_A_RANGE
        return min(max(round(moved, 6), low), high)
    try:
        if kind == "switch":
            return not now if word == "toggle" else _SWITCHES[word]
        return float(word) if kind == "number" else tuple(map(float, word.strip("[]").split(",")))
    except (KeyError, ValueError) as error:
        forms = {"switch": "on, off or toggle", "number": "a number, up or down", "colour": "R,G,B"}
        raise UsageError(f"{declared.name} takes {forms[kind]}, got {word!r}") from error
