"""Files that were sent to the server: where they lie, and what they are called."""

import re
import secrets
from collections.abc import AsyncIterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import anyio

from unmurk.atomic import known_as
from unmurk.batch.listing import SUFFIXES
from unmurk.errors import UnmurkError
from unmurk.media.photo import format_by_content

MAX_BYTES = 256 << 30
"""Five hours of 4K at 120 Mbit/s."""
CHUNK_BYTES = 1 << 20
"""Each read or write of a file is a trip to another thread, which costs more than moving a small chunk."""
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"|?*\u202a-\u202e\u2066-\u2069]')


@dataclass(frozen=True)
class Upload:
    path: Path
    """Chosen by the server. Of the sender's name it has at most a known suffix."""
    name: str
    """A relative path that is safe to unpack on any system."""

    def named_in_errors(self) -> AbstractContextManager[None]:
        return known_as(self.path, Path(self.name))


def new_key() -> str:
    """Nothing lists the keys and no one can guess one, so only whoever sent a file can reach it."""
    return secrets.token_hex(16)


def safe_name(name: str) -> str:
    parts = (_UNSAFE.sub("_", part) for part in re.split(r"[/\\]", name))
    return "/".join(part for part in parts if part.strip(". ")) or "picture"


async def store(chunks: AsyncIterable[bytes], path: Path) -> None:
    """Stream a request's body to disk, whole or not at all."""
    try:
        async with await anyio.open_file(path, "xb") as file:
            pending = bytearray()
            async for chunk in chunks:
                pending += chunk
                if len(pending) >= CHUNK_BYTES:
                    await file.write(pending)
                    pending.clear()
            await file.write(pending)
    except BaseException as error:
        path.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise UnmurkError(f"cannot store the upload: {error.strerror}; TMPDIR chooses where it goes") from error
        raise


async def receive(chunks: AsyncIterable[bytes], name: str, folder: Path) -> Upload:
    name = safe_name(name)
    suffix = PurePosixPath(name).suffix
    path = folder / (new_key() + (suffix if suffix.lower() in SUFFIXES else ""))
    await store(chunks, path)
    if not path.suffix:
        # The result's format follows the name, so a nameless photo is named for what it holds.
        with path.open("rb") as file:
            kind = format_by_content(file.read(64))
        name += f".{kind}" if kind else ""
    return Upload(path, name)
