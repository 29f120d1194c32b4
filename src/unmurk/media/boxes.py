"""The nested boxes that MP4, MOV, HEIC and AVIF files are made of."""

import mmap
import struct
from collections.abc import Iterator
from typing import NamedTuple


class Box(NamedTuple):
    name: bytes
    start: int
    body: int
    end: int
    """Past the end of the data, in a file that was cut short."""


def boxes(data: bytes | bytearray | mmap.mmap, start: int = 0, end: int | None = None) -> Iterator[Box]:
    end = len(data) if end is None else end
    while start + 8 <= min(end, len(data)):
        size, name = struct.unpack_from(">I4s", data, start)
        header = 16 if size == 1 else 8
        size = int.from_bytes(data[start + 8 : start + 16], "big") if size == 1 else size or end - start
        if size < header:
            return
        yield Box(name, start, start + header, start + size)
        start += size


def packed(name: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", len(content) + 8, name) + content
