"""The TIFF structure that EXIF, TIFF and most RAW files share: directories of tagged values.

Maker notes point at absolute places in the structure, so edits here never move a byte: they blank or append.
"""

import mmap
import struct
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from typing_extensions import Self

BYTE, ASCII, SHORT, LONG, UNDEFINED, SIGNED_LONG = 1, 2, 3, 4, 7, 9
_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 18: 8, 129: 1}
_INTEGERS = {BYTE: "B", SHORT: "H", LONG: "I", SIGNED_LONG: "i", 13: "I", 16: "Q", 18: "Q"}
_MOST_ENTRIES = 2000


class Entry(NamedTuple):
    kind: int
    value: bytes | memoryview
    at: int | None = None
    """Where the value lies, if it is in the structure already."""


class Directories:
    """Reads what is sound in a damaged structure, and ignores the rest."""

    def __init__(self, block: bytes | bytearray | mmap.mmap) -> None:
        self.block = block
        self.order: Literal["<", ">"] = "<" if block[:2] == b"II" else ">"
        self._big = block[:4] in (b"II+\0", b"MM\0+")

    @property
    def first(self) -> int:
        return self._word("Q", 8) if self._big else self._word("I", 4)

    def _word(self, code: str, at: int) -> int:
        inside = at + struct.calcsize(code) <= len(self.block)
        return struct.unpack_from(self.order + code, self.block, at)[0] if inside else 0

    def entries(self, directory: int) -> dict[int, Entry]:
        """The entries of the directory at this offset, by tag."""
        counter, word, start, width = ("Q", "Q", directory + 8, 8) if self._big else ("H", "I", directory + 2, 4)
        found, step = {}, 4 + 2 * width
        count = min(self._word(counter, directory), _MOST_ENTRIES) if directory >= 8 else 0
        for row in range(start, start + count * step, step):
            kind, at = self._word("H", row + 2), row + 4 + width
            size = _SIZES.get(kind, 0) * self._word(word, row + 4)
            at = self._word(word, at) if size > width else at
            if kind in _SIZES and 8 <= at <= len(self.block) - size:
                found[self._word("H", row)] = Entry(kind, memoryview(self.block)[at : at + size], at)
        return found

    def numbers(self, entry: Entry | None) -> tuple[int, ...]:
        if entry is None or entry.kind not in _INTEGERS:
            return ()
        return struct.unpack(
            f"{self.order}{len(entry.value) // _SIZES[entry.kind]}{_INTEGERS[entry.kind]}", entry.value
        )

    def number(self, entry: Entry | None, default: int = 0) -> int:
        return next(iter(self.numbers(entry)), default)

    def find(self, *pointers: int) -> int:
        """The offset of the directory that a chain of pointer tags leads to from the first one, or 0."""
        directory = self.first
        for tag in pointers:
            directory = self.number(self.entries(directory).get(tag))
        return directory

    def link(self, directory: int) -> int:
        """Where the pointer to the next directory lies."""
        return directory + 2 + 12 * self._word("H", directory)

    def next(self, directory: int) -> int:
        return self._word("I", self.link(directory))


class EditableDirectories(Directories):
    block: bytearray

    def __init__(self, block: bytes) -> None:
        super().__init__(bytearray(block))

    @classmethod
    def empty(cls, order: str = "<") -> Self:
        return cls(b"II*\0\0\0\0\0" if order == "<" else b"MM\0*\0\0\0\0")

    def entries(self, directory: int) -> dict[int, Entry]:
        # A view into the block would stop it from growing, and would change with it.
        return Directories(bytes(self.block)).entries(directory)

    def entry(self, kind: int, *numbers: int) -> Entry:
        return Entry(kind, struct.pack(f"{self.order}{len(numbers)}{_INTEGERS[kind]}", *numbers))

    def put(self, at: int, content: bytes | memoryview) -> None:
        """Overwrite bytes, as far as they lie in the block."""
        content = content[: max(0, len(self.block) - at)]
        self.block[at : at + len(content)] = content

    def blank(self, at: int, size: int) -> None:
        self.put(at, bytes(min(size, len(self.block))))

    def remove(self, directory: int, tags: Iterable[int]) -> None:
        """Take entries out of a directory, and blank their values."""
        entries = self.entries(directory)
        removed = [entries.pop(tag) for tag in tags if tag in entries]
        if not removed:
            return
        following = self.next(directory)
        for entry in removed:
            self.blank(entry.at or 0, len(entry.value))
        self.blank(directory, self.link(directory) + 4 - directory)
        self.put(directory, self._table(entries, following))

    def append(self, entries: Mapping[int, Entry]) -> int:
        """Add a directory, with those of its values that are not in the block yet. Returns its offset."""
        placed = dict(entries)
        for tag, entry in entries.items():
            if entry.at is None and len(entry.value) > 4:
                placed[tag] = entry._replace(at=self._extend(entry.value))
        return self._extend(self._table(placed, 0))

    def replace_first(self, entries: Mapping[int, Entry]) -> None:
        self.put(4, self.entry(LONG, self.append(entries)).value)

    def _extend(self, content: bytes | memoryview) -> int:
        self.block += bytes(len(self.block) % 2)
        self.block += content
        return len(self.block) - len(content)

    def _table(self, entries: Mapping[int, Entry], following: int) -> bytes:
        rows = [struct.pack(f"{self.order}H", len(entries))]
        for tag, (kind, value, at) in sorted(entries.items()):
            field = bytes(value) if len(value) <= 4 else struct.pack(f"{self.order}I", at)
            rows.append(struct.pack(f"{self.order}HHI4s", tag, kind, len(value) // _SIZES[kind], field))
        return b"".join([*rows, struct.pack(f"{self.order}I", following)])
