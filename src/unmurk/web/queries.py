"""What a request may say. None of it is a path, and anything else is refused."""

import re
from dataclasses import fields
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model, field_validator

from unmurk.adjustments import Adjustments
from unmurk.methods.catalogue import CATALOGUE, DEFAULT_METHOD
from unmurk.options import take
from unmurk.pipeline.output import Output

MAX_SIDE = 16384
Share = Annotated[float, Field(ge=0, le=1)]
Corners = Annotated[list[tuple[Share, Share]], Field(min_length=4, max_length=4)]
"""Of a chart, as shares of the upright width and height."""


class Strict(BaseModel, extra="forbid", allow_inf_nan=False):
    pass


class Named(Strict):
    name: str = Field("", max_length=1000)


class Moment(Strict):
    seconds: float = Field(0.0, ge=0)


def _parameters(kind: Any, **instead: Any) -> Any:
    """A model with the fields of these options."""
    declared: dict[str, Any] = {each.name: (each.type, each.default) for each in fields(kind)}
    return create_model(kind.__name__, __base__=Strict, **declared | instead)


class Choices(_parameters(Adjustments, grey=(str | None, None))):  # type: ignore[misc]
    """A method and the user's controls, with the grey point as R,G,B."""

    method: str = DEFAULT_METHOD
    look: str | None = None
    """The key of a locked correction."""

    @field_validator("method")
    @classmethod
    def _bundled(cls, method: str) -> str:
        if method.lower() not in CATALOGUE:
            raise ValueError(f"unknown method {method!r}: choose from {', '.join(CATALOGUE)}")
        return method.lower()

    @field_validator("grey")
    @classmethod
    def _three_levels(cls, grey: str | None) -> str | None:
        if grey is not None and not re.fullmatch(r"\d+(\.\d+)?(,\d+(\.\d+)?){2}", grey):
            raise ValueError("grey must be three levels between 0 and 255, as in 40,120,140")
        return grey

    @property
    def adjustments(self) -> Adjustments:
        return take(Adjustments, dict(self) | {"grey": self.grey and self.grey.split(",")})


class Storing(_parameters(Output)):  # type: ignore[misc]
    @property
    def output(self) -> Output:
        return take(Output, dict(self))


class Sized(Moment):
    side: int = Field(MAX_SIDE, ge=16, le=MAX_SIDE)


class Place(Moment):
    x: Share
    y: Share


class Viewing(Choices, Moment):
    pass


class Previewing(Choices, Sized):
    clipping: bool = False
    """Whether to mark it."""


class Enhancing(Named, Choices, Storing):
    pass


class Exporting(Storing):
    files: dict[str, Choices] = Field(min_length=1)
    """By each upload's key."""
