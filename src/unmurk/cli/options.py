"""Options that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from unmurk.methods.look import Look

Flag = Annotated[bool, Parameter(negative=())]
"""A switch with no --no- form."""


@Parameter(name="*", negative=())
@dataclass(frozen=True, kw_only=True)
class LookOptions:
    method: str = "natural"
    """A name from `unmurk methods`, or a model file."""
    strength: float = 1.0
    """From 0, which returns the input, to 1."""
    warmth: float = 0.0
    """From -1 (cooler) to 1 (warmer)."""
    grey: tuple[float, float, float] | None = None
    """R G B, each 0 to 255: a colour in the original that should come out grey."""
    correction: Path | None = None
    """A look saved by `unmurk fit`, applied in place of the method."""
    device: str = "cpu"
    """Where the network runs: cpu, cuda, cuda:N, coreml or directml."""
    threads: int | None = None
    """The most threads to use. Default: every core."""
    working_size: int | None = None
    """The long side at which image-to-image methods run. Default: the method's own."""

    def look(self) -> "Look":
        from unmurk.methods.look import Look

        return Look.of(**asdict(self))
