"""Options that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from unmurk.cli.reporting import complain

if TYPE_CHECKING:
    from unmurk.methods.look import Look

Flag = Annotated[bool, Parameter(negative=())]
"""A switch with no --no- form."""


@Parameter(name="*", negative=())
@dataclass(frozen=True, kw_only=True)
class LookOptions:
    method: Annotated[str, Parameter(alias="-m")] = "natural"
    """A name from `unmurk methods`, a model file, or a training run's folder."""
    strength: float = 1.0
    """From 0, which returns the input, to 1."""
    warmth: float = 0.0
    """From -1 (cooler) to 1 (warmer)."""
    grey: Annotated[tuple[float, float, float] | None, Parameter(alias="--gray")] = None
    """R G B, each 0 to 255: a colour in the original that should come out grey."""
    correction: Path | None = None
    """A look saved by `unmurk fit`, applied in place of the method."""
    device: str = "cpu"
    """Where the network runs: cpu, cuda, cuda:N, coreml or directml."""
    threads: int | None = None
    """The most threads to use. Default: every core."""
    working_size: int | None = None
    """The long side at which image-to-image methods run. Default: the method's own."""

    def keywords(self) -> dict[str, Any]:
        """For the library's functions. Says so if the method will go unused."""
        if self.correction is not None and self.method != LookOptions.method:
            complain("--method is not used, since --correction takes its place; give the method to unmurk fit")
        return asdict(self)

    def look(self) -> "Look":
        from unmurk.methods.look import Look

        return Look.of(**self.keywords())
