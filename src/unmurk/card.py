"""What a method is, and where its weights came from."""

import json
import operator
from dataclasses import asdict, dataclass, field
from typing import Any

from typing_extensions import Self

from unmurk.errors import UnmurkError

FORMAT_VERSION = 2
MAX_INPUT_SIZE = 4096
METADATA_KEY = "unmurk.card"
# Version 1 left the size to the kind.
_FIRST_INPUT_SIZES = {"correction": 128, "ccl-net": 640, "ccl-net-fast": 640, "uw-cvgan": 256}


@dataclass(frozen=True)
class Card:
    """Travels inside a model file, as JSON in the ONNX metadata."""

    name: str
    summary: str
    kind: str = "classical"
    """Which code runs the graph: "correction", "ccl-net", "ccl-net-fast" or "uw-cvgan"; "classical" has no graph."""
    data: str = ""
    recipe: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    terms: str = "MIT"
    input_size: int = 0
    """The side of the square copy that it reads; for an image-to-image method, the long side at which it runs."""
    parameters: int = 0
    multiply_adds: int = 0
    """Of the network, for one 620 x 460 picture; for UW-CVGAN, which resizes, one tile."""
    weights_hash: str = ""
    """SHA-256 of the model file, filled in when it is loaded."""

    def to_json(self) -> str:
        return json.dumps({"version": FORMAT_VERSION, **asdict(self)}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            fields = json.loads(text)
            version = fields.pop("version")
            if version > FORMAT_VERSION:
                raise UnmurkError(f"its format is version {version}, which needs a newer unmurk")
            if version == 1:
                fields["input_size"] = _FIRST_INPUT_SIZES.get(fields.get("kind"), 0)
            if (
                not 0 <= operator.index(fields.get("input_size", 0)) <= MAX_INPUT_SIZE
                or fields.get("multiply_adds", 0) < 0
            ):
                raise ValueError
            return cls(**fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise UnmurkError("its card is damaged") from error
