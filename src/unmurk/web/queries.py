"""What a request may say. None of it is a path, and anything else is refused."""

from dataclasses import fields
from typing import Annotated

from pydantic import BaseModel, Field, field_validator

from unmurk.methods.catalogue import CATALOGUE, DEFAULT_METHOD
from unmurk.methods.look import Colour
from unmurk.pipeline.output import Output

MAX_SIDE = 16384
Share = Annotated[float, Field(ge=0, le=1)]


class Strict(BaseModel, extra="forbid", allow_inf_nan=False):
    pass


class Named(Strict):
    name: str = Field("", max_length=1000)


class Moment(Strict):
    seconds: float = Field(0.0, ge=0)


class Choices(Strict):
    """The fields of a `Look`."""

    method: str = DEFAULT_METHOD
    strength: float = 1.0
    warmth: float = 0.0
    grey: str | None = Field(None, pattern=r"^\d+(\.\d+)?(,\d+(\.\d+)?){2}$")
    """R,G,B."""
    look: str | None = None
    """The key of a locked correction."""

    @field_validator("method")
    @classmethod
    def _bundled(cls, method: str) -> str:
        if method.lower() not in CATALOGUE:
            raise ValueError(f"choose from {', '.join(CATALOGUE)}")
        return method.lower()

    @property
    def grey_levels(self) -> Colour | None:
        if self.grey is None:
            return None
        red, green, blue = map(float, self.grey.split(","))
        return red, green, blue


class Storing(Strict):
    """The fields of an `Output`."""

    format: str | None = None
    quality: int | None = None
    max_bytes: int | None = None
    strip_location: bool = False
    codec: str | None = None

    @property
    def output(self) -> Output:
        return Output(**{field.name: getattr(self, field.name) for field in fields(Output)})


class Sized(Moment):
    side: int = Field(MAX_SIDE, ge=16, le=MAX_SIDE)


class Place(Moment):
    x: Share
    y: Share


class Viewing(Choices, Moment):
    pass


class Previewing(Choices, Sized):
    pass


class Enhancing(Named, Choices, Storing):
    pass


class Exporting(Storing):
    files: dict[str, Choices] = Field(min_length=1)
    """By each upload's key."""
