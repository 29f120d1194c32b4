"""Writing a file so that its final name never shows a partial result."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from unmurk.errors import UnmurkError

PARTIAL_PREFIX = ".unmurk-partial-"
_PARTIAL = re.compile(rf"{re.escape(PARTIAL_PREFIX)}[0-9a-f]{{12}}(\.\w+)?")
_LOCK, _STARTED = "lock", "started"
_ABANDONED_SECONDS = 24 * 3600


@contextmanager
def writing(destination: Path) -> Iterator[None]:
    """Report the system's refusals as one line about `destination`."""
    try:
        yield
    except OSError as error:
        # mkdir reports a file in the way as "File exists", which would read as if the result did.
        cause = "part of its path is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise UnmurkError(f"cannot write {destination}: {cause or error}") from error


def _hidden_beside(destination: Path) -> Path:
    """A new hidden path in the folder of `destination`, with its suffix."""
    return destination.parent / f"{PARTIAL_PREFIX}{secrets.token_hex(6)}{destination.suffix}"


@contextmanager
def staging(destination: Path) -> Iterator[Path]:
    """A hidden path to write to, which is gone afterwards."""
    hidden = _hidden_beside(destination)
    try:
        yield hidden
    finally:
        with suppress(OSError):
            hidden.unlink()


@contextmanager
def long_staging(destination: Path) -> Iterator[Path]:
    """As `staging`, for work that may well be killed. It is in a locked folder, which `clear_abandoned` can judge."""
    import filelock

    clear_abandoned(destination.parent)
    hidden = _hidden_beside(destination)
    folder = hidden.with_name(hidden.stem)
    with ExitStack() as stack:
        with writing(destination):
            folder.mkdir(parents=True)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        with suppress(OSError, NotImplementedError):  # Some network drives have no locks.
            stack.enter_context(filelock.FileLock(folder / _LOCK))
        (folder / _STARTED).touch()  # Only now does a free lock mean that the run is dead.
        yield folder / hidden.name


def clear_abandoned(folder: Path) -> None:
    """Remove what killed runs left in a folder: work whose lock is free, and partial files untouched for a day."""
    import filelock

    try:
        partials = [folder / name for name in os.listdir(folder) if _PARTIAL.fullmatch(name)]  # noqa: PTH208
    except OSError:
        return
    for path in partials:
        with suppress(OSError, NotImplementedError):  # A lock that is held raises a TimeoutError.
            if (path / _STARTED).exists():
                with filelock.FileLock(path / _LOCK, timeout=0):
                    pass
                shutil.rmtree(path)
            elif path.lstat().st_mtime < time.time() - _ABANDONED_SECONDS:
                path.unlink()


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
