"""Cameras' and streams' addresses, which may hold a password."""

import os
import re
from pathlib import Path

from unmurk.errors import UsageError

# One letter is a Windows drive, and a path keeps only one of the slashes.
_SCHEME = r"(\w{2,}):[/\\]+"
_REVEALING = re.compile(rf"\b({_SCHEME}(.*@|\S+[/\\?]\S)|[a-z][\w.-]+:[^\s/\\]+@)\S*", re.I)


def redacted(address: str) -> str:
    """An address that is safe to log. Cameras take passwords before the host, in the path and in the query."""
    if not (scheme := re.match(_SCHEME, address)):
        return "the address given" if re.search(r"[@=]", address) else address
    login, _, place = address[scheme.end() :].rpartition("@")
    host = re.match(r"(\[[\da-f:]+\]|[\w.-]*)(:\d+)?(?=[/\\?]|$)", place, re.I)
    return f"{scheme[1]}://{host[0] if host and not re.search('[?=]', login) else '...'}"


def check_port(address: str) -> None:
    """FFmpeg would take a port that is too large for another one."""
    port = re.search(r":(\d+)$", name := redacted(address))
    if port and not 0 < int(port[1]) < 2**16:
        raise UsageError(f"{name} needs a port from 1 to 65535")


def without_passwords(message: str) -> str:
    """With each address in it `redacted`."""
    return _REVEALING.sub(lambda address: redacted(address[0]), message)


def as_file(path: str | os.PathLike[str]) -> Path:
    """Taken for a file's path, an address would be quoted whole in messages and records, password and all."""
    if (scheme := re.match(_SCHEME, os.fspath(path))) and not os.path.isdir(scheme[0]):  # noqa: PTH112
        raise UsageError("an address is not a file: for cameras and streams, use unmurk live")
    return Path(path)
