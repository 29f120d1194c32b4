"""Failures that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager


class UnmurkError(Exception):
    """A failure whose message is one line that names the cause."""


class UsageError(UnmurkError, ValueError):
    """A wrong call: an unknown method, a value out of range, an array of the wrong shape."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the import of an optional dependency, so that its absence names the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnmurkError(
            f"{purpose} needs the '{extra}' extra ({error.name} is missing): "
            f'run pip install ".[{extra}]" in the unmurk checkout'
        ) from error


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Have a failure that does not know its file name it."""
    try:
        yield
    except UnmurkError as error:
        raise UnmurkError(f"cannot use {source}: {error}") from error
