"""The items of a HEIC or AVIF file: its pictures, tiles and metadata blocks (ISO/IEC 23008-12)."""

import struct
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from unmurk.errors import UnmurkError
from unmurk.media.boxes import Box, boxes, packed
from unmurk.media.formats.value import Data


class Property(NamedTuple):
    name: bytes
    content: bytes
    essential: bool = False


@dataclass
class Item:
    kind: bytes = b""
    label: bytes = b"\0"
    """Its name and, for XMP, its media type, each ending in a zero."""
    properties: list[Property] = field(default_factory=list)
    """In the order in which they apply."""
    references: dict[bytes, list[int]] = field(default_factory=dict)
    extents: list[tuple[int, int]] = field(default_factory=list)
    """Where each of its parts starts and ends in the file that it was read from. Empty for one inside `meta`."""

    def contents(self, name: bytes) -> list[bytes]:
        return [each.content for each in self.properties if each.name == name]


class _Fields:
    """Reads a box that starts with a version and flags."""

    def __init__(self, data: Data, box: Box) -> None:
        self.content, self.at = bytes(data[box.body : box.end]), 0
        self.version, self.flags = self.number(1), self.number(3)

    def take(self, size: int) -> bytes:
        self.at += size
        if self.at > len(self.content):
            raise UnmurkError("its header is damaged")
        return self.content[self.at - size : self.at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "big")


def read_items(data: Data) -> tuple[int, dict[int, Item]]:
    """The number of the primary picture, and every item by number."""
    top = next((box for box in boxes(data) if box.name == b"meta"), None)
    meta = {box.name: box for box in boxes(data, top.body + 4, top.end)} if top else {}
    if not meta.keys() >= {b"pitm", b"iinf", b"iloc", b"iprp"}:
        raise UnmurkError("it is cut short or damaged")
    items: dict[int, Item] = defaultdict(Item)
    for box in boxes(data, meta[b"iinf"].body + (8 if data[meta[b"iinf"].body] else 6), meta[b"iinf"].end):
        fields = _Fields(data, box)
        item, _ = items[fields.number(4 if fields.version > 2 else 2)], fields.take(2)
        item.kind, item.label = fields.content[fields.at :][:4], fields.content[fields.at + 4 :]
    if b"iref" in meta:
        size = 4 if data[meta[b"iref"].body] else 2
        for box in boxes(data, meta[b"iref"].body + 4, meta[b"iref"].end):
            places = (box.body, *range(box.body + size + 2, min(box.end, meta[b"iref"].end), size))
            source, *targets = (int.from_bytes(data[at : at + size], "big") for at in places)
            items[source].references[box.name] = targets
    _read_extents(_Fields(data, meta[b"iloc"]), items)
    _read_properties(data, meta[b"iprp"], items)
    fields = _Fields(data, meta[b"pitm"])
    return fields.number(4 if fields.version else 2), items


def _read_extents(fields: _Fields, items: dict[int, Item]) -> None:
    (offset_size, length_size), (base_size, index_size) = (divmod(byte, 16) for byte in fields.take(2))
    number_size = 4 if fields.version > 1 else 2
    for _ in range(fields.number(number_size)):
        item, in_file = items[fields.number(number_size)], not (fields.version and fields.number(2) & 15)
        fields.take(2)
        base, count = fields.number(base_size), fields.number(2)
        for _ in range(count if offset_size + length_size else 0):
            fields.take(index_size if fields.version else 0)
            start, length = base + fields.number(offset_size), fields.number(length_size)
            if in_file:
                item.extents.append((start, start + length))


def _read_properties(data: Data, within: Box, items: dict[int, Item]) -> None:
    every: list[Property] = []
    for box in boxes(data, within.body, within.end):
        if box.name == b"ipco":
            every = [Property(each.name, bytes(data[each.body : each.end])) for each in boxes(data, box.body, box.end)]
        elif box.name == b"ipma":
            fields = _Fields(data, box)
            size = 2 if fields.flags & 1 else 1
            for _ in range(fields.number(4)):
                item = items[fields.number(4 if fields.version else 2)]
                links = [divmod(fields.number(size), 2 ** (8 * size - 1)) for _ in range(fields.number(1))]
                item.properties += [every[index - 1]._replace(essential=bool(must)) for must, index in links if index]


def write_items(brands: bytes, primary: int, items: dict[int, Item], contents: dict[int, bytes]) -> list[bytes]:
    """A file that starts with the box `brands`, and holds a few items with the given contents."""
    entries, references, links, every = b"", b"", b"", []
    for number, item in items.items():
        entries += packed(b"infe", struct.pack(">B3xH2x", 2, number) + item.kind + item.label)
        for name, targets in item.references.items():
            references += packed(name, struct.pack(f">HH{len(targets)}H", number, len(targets), *targets))
        if item.properties:
            every += [each for each in item.properties if each not in every]
            indices = [every.index(each) + 1 | each.essential << 7 for each in item.properties]
            links += struct.pack(">HB", number, len(indices)) + bytes(indices)
    links = struct.pack(">4xI", sum(bool(item.properties) for item in items.values())) + links
    properties = packed(b"ipco", b"".join(packed(each.name, each.content) for each in every)) + packed(b"ipma", links)
    before = packed(b"hdlr", bytes(8) + b"pict" + bytes(13)) + packed(b"pitm", struct.pack(">4xH", primary))
    after = packed(b"iinf", struct.pack(">4xH", len(items)) + entries)
    after += (references and packed(b"iref", bytes(4) + references)) + packed(b"iprp", properties)

    def header(start: int) -> bytes:
        places = struct.pack(">4xBxH", 0x44, len(contents))  # Offsets and lengths take four bytes each.
        for number, content in contents.items():
            places += struct.pack(">H2xHII", number, 1, start, len(content))
            start += len(content)
        meta = packed(b"meta", bytes(4) + before + packed(b"iloc", places) + after)
        return brands + meta + struct.pack(">I4s", 8 + sum(map(len, contents.values())), b"mdat")

    return [header(len(header(0))), *contents.values()]
