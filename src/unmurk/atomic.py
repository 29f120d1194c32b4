"""Writing a file so that its final name never shows a partial result."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unmurk.errors import UnmurkError

PARTIAL_PREFIX = ".unmurk-partial-"


@contextmanager
def writing(destination: Path) -> Iterator[None]:
    """Report the system's refusals as one line about `destination`."""
    try:
        yield
    except OSError as error:
        # mkdir reports a file in the way as "File exists", which would read as if the result did.
        cause = "part of its path is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise UnmurkError(f"cannot write {destination}: {cause or error}") from error


def hidden_beside(destination: Path) -> Path:
    """A new hidden path in the folder of `destination`, with its suffix."""
    return destination.parent / f"{PARTIAL_PREFIX}{secrets.token_hex(6)}{destination.suffix}"


@contextmanager
def staging(destination: Path) -> Iterator[Path]:
    """A hidden path to write to, which is gone afterwards."""
    hidden = hidden_beside(destination)
    try:
        yield hidden
    finally:
        with suppress(OSError):
            hidden.unlink()


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """Yield a temporary path beside `destination`, with its suffix, that takes its name if the block succeeds."""
    with writing(destination), staging(destination) as partial:
        destination.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(exist_ok=False)
        yield partial
        partial.replace(destination)


def write_atomically(destination: Path, content: bytes | memoryview) -> None:
    """Write `content` to `destination`, whole or not at all."""
    with atomic_path(destination) as partial:
        partial.write_bytes(content)


@contextmanager
def known_as(staged: Path, destination: Path) -> Iterator[None]:
    """Have errors name a result by its final path, not by the hidden one that it is first written under."""
    try:
        yield
    except UnmurkError as error:
        error.args = (str(error).replace(str(staged), str(destination)).replace(staged.name, destination.name),)
        raise
