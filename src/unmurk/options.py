"""Options that are declared once, as a dataclass's fields, and from there become keywords, flags and sliders."""

from dataclasses import field, fields
from typing import Any, TypeVar

from unmurk.errors import UsageError

Value = TypeVar("Value")


def option(
    default: Value,
    about: str,
    *,
    between: tuple[float, float] | None = None,
    alias: str = "",
    group: str = "",
    unit: str = "",
) -> Value:
    """A field with its line of help, the range of its numbers, another name for its flag, and its slider's heading."""
    return field(
        default=default, metadata={"about": about, "between": between, "alias": alias, "group": group, "unit": unit}
    )


def check_range(kind: Any, name: str, value: Any) -> None:
    """Raise `UsageError` unless `value` lies in the range of that option."""
    between = next(each for each in fields(kind) if each.name == name).metadata["between"]
    numbers = value if isinstance(value, tuple) else [value]
    if between and value is not None and not all(between[0] <= number <= between[1] for number in numbers):
        raise UsageError(f"{name} must be between {between[0]} and {between[1]}, got {value}")


def check_ranges(options: Any) -> None:
    for each in fields(options):
        check_range(options, each.name, getattr(options, each.name))


def take(kind: type[Value], keywords: dict[str, Any]) -> Value:
    """Build `kind` from those keywords that are its fields, and remove them."""
    declared: Any = kind
    return kind(**{each.name: keywords.pop(each.name) for each in fields(declared) if each.name in keywords})
