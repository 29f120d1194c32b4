"""Writing a file so that its final name never shows a partial result."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unmurk.errors import UnmurkError

PARTIAL_PREFIX = ".unmurk-partial-"


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """Yield a temporary path beside `destination`, with its suffix, that takes its name if the block succeeds."""
    partial = destination.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(6)}{destination.suffix}")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(exist_ok=False)
        yield partial
        os.replace(partial, destination)  # noqa: PTH105
    except OSError as error:
        # mkdir reports a file in the way as "File exists", which would read as if the result did.
        cause = "part of its path is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise UnmurkError(f"cannot write {destination}: {cause or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomically(destination: Path, content: bytes | memoryview) -> None:
    """Write `content` to `destination`, whole or not at all."""
    with atomic_path(destination) as partial:
        partial.write_bytes(content)
