"""Failures and notes, in words for someone who has the page and not the command."""

import re
from collections.abc import Mapping
from typing import Any

_ADVICE_TO_GIVE_A_FLAG = re.compile(r"[;:] (?:[^;:]* )?--[a-z][^;:]*$")
_EXPECTED = {"float": "a number", "finite": "a number", "int": "a whole number", "bool": "true or false"}


def without_flags(line: str) -> str:
    """A line of the library's, less any closing advice about an option of the command."""
    return _ADVICE_TO_GIVE_A_FLAG.sub("", line)


def refusal(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, as a cause."""
    name, kind = error["loc"][-1], error["type"]
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind == "extra_forbidden":
        return f"there is no option called {name}"
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        return f"{name} must be {expected}"
    return f"{name} is too long" if kind == "string_too_long" else f"{name} is missing, or out of range"
