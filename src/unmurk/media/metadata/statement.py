"""How a result says that unmurk made it."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from typing_extensions import Self

_LINE = re.compile(r'(unmurk [\w.+!-]+) (\{(?:[^{}"]|"(?:[^"\\]|\\.)*")*\})', re.ASCII)


class Statement(NamedTuple):
    agent: str
    """"unmurk" and its version."""
    parameters: str
    """A flat JSON object, in ASCII."""

    @classmethod
    def of(cls, version: str, settings: Mapping[str, Any]) -> Self:
        return cls(f"unmurk {version}", json.dumps(settings, separators=(",", ":")))

    @classmethod
    def all_in(cls, text: str) -> list[Self]:
        return [cls(*found) for found in _LINE.findall(text)]

    def __str__(self) -> str:
        return f"{self.agent} {self.parameters}"
