"""Flags that several commands share, made from the options that the library declares."""

from dataclasses import Field, asdict, dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from cyclopts import Parameter

from unmurk.adjustments import Adjustments
from unmurk.cli.reporting import complain
from unmurk.options import option
from unmurk.pipeline.evening import Evening
from unmurk.pipeline.framing import Framing
from unmurk.pipeline.output import Output

Flag = Annotated[bool, Parameter(negative=())]
"""A switch with no --no- form."""


@dataclass
class _Choice:
    method: str = option(
        "natural", "A name from `unmurk methods`, a model file, or a training run's folder.", alias="m"
    )
    correction: Path | None = option(None, "A look saved by `unmurk fit`, applied in place of the method.")
    mask: Path | None = option(None, "A picture that is white on the scene, and black on what to leave as it is.")


@dataclass
class _Distances:
    distance: Path | None = option(None, "For sea-thru: a map in metres, or a folder of maps named as the photos.")
    altitudes: Path | None = option(None, "For sea-thru: a CSV file with each photo's name and altitude in metres.")


@dataclass
class _Running:
    device: str = option("cpu", "Where the network runs: cpu, cuda, cuda:N, coreml or directml.")
    threads: int | None = option(None, "The most threads to use. Default: every core.")
    working_size: int | None = option(
        None, "The long side at which image-to-image methods run. Default: the method's own."
    )


def _flag(declared: Field[Any]) -> tuple[str, Any, Any]:
    alias = declared.metadata["alias"]
    aliases = ["-" * min(len(alias), 2) + alias] if alias else []
    parameter = Parameter(help=declared.metadata["about"], alias=aliases, negative=())
    return declared.name, Annotated[declared.type, parameter], field(default=declared.default)


def _flags(*kinds: Any) -> Any:
    """The annotation of an argument that stands for every field of these classes, each as a flag."""
    group = make_dataclass(
        "Flags", [_flag(each) for kind in kinds for each in fields(kind)], kw_only=True, eq=False, repr=False
    )
    group.__module__ = __name__  # The parser would not look inside a class of the standard library's.
    return Annotated[group | None, Parameter(name="*")]


if TYPE_CHECKING:
    LookFlags: TypeAlias = Any
    FeedFlags: TypeAlias = Any
    FramingFlags: TypeAlias = Any
    OutputFlags: TypeAlias = Any
else:
    LookFlags = _flags(_Choice, Adjustments, Evening, _Distances, Framing, _Running)
    FeedFlags = _flags(_Choice, Adjustments, Evening, _Running)
    FramingFlags = _flags(Framing)
    OutputFlags = _flags(Output)


def keywords(*groups: Any) -> dict[str, Any]:
    """Flags as keywords for the library's functions. Says so if the method will go unused."""
    given = {name: value for group in groups if group is not None for name, value in asdict(group).items()}
    if given.get("correction") is not None and given["method"] != _Choice.method:
        complain("--method is not used, since --correction takes its place; give the method to unmurk fit")
    return given
