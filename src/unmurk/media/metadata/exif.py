"""EXIF, held as the bytes of a TIFF structure. Empty bytes mean that there is none."""

import re
from collections.abc import Callable, Mapping, Set

from unmurk.media.metadata import placeless
from unmurk.media.metadata.directories import (
    LONG,
    SHORT,
    SIGNED_LONG,
    Directories,
    EditableDirectories,
    Entry,
)

PREFIX = b"Exif\0\0"
EXIF, GPS, INTEROPERABILITY = 0x8769, 0x8825, 0xA005
ORIENTATION, MAKER_NOTE, XMP, IPTC, ICC = 274, 0x927C, 700, 33723, 34675
_COLOUR_SPACE, _MAKER_NOTE_SHIFT, _PIXEL_COUNTS = 0xA001, 0xEA1D, (0xA002, 0xA003)
_TIME_TAKEN, _FRACTION_OF_SECOND = 0x9003, 0x9291
_MAKE = 271
_THUMBNAIL_PLACES = ((513, 514), (273, 279))
_FURTHEST_PINNED_NOTE = 1 << 15
_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc4\xdb\xe0-\xef\xfe]")


def clean(block: bytes) -> bytes:
    """EXIF as any format stores it, without its prefix and without the small copies of the picture in it."""
    start = re.search(rb"II\*\0|MM\0\*", block[:20])
    if start is None:
        return b""
    exif = EditableDirectories(block[start.start() :])
    if not exif.entries(exif.first):
        return b""
    thumbnail = exif.entries(exif.next(exif.first))
    exif.blank(exif.link(exif.first), 4)
    used = _end_of_values(exif)
    for starts, sizes in _THUMBNAIL_PLACES:
        for at, size in zip(exif.numbers(thumbnail.get(starts)), exif.numbers(thumbnail.get(sizes)), strict=False):
            # Editors leave stale offsets behind, so only what lies past the values or starts as a JPEG is trusted.
            if at >= used or exif.block[at : at + 2] == b"\xff\xd8":
                exif.blank(at, size)
                if at >= used and not exif.block[at:].strip(b"\0"):
                    del exif.block[at:]
    _blank_previews(exif)
    return bytes(exif.block)


def _end_of_values(exif: Directories) -> int:
    directories = [exif.find(*path) for path in ((), (EXIF,), (GPS,), (EXIF, INTEROPERABILITY))]
    ends = [(entry.at or 0) + len(entry.value) for at in directories for entry in exif.entries(at).values()]
    return max(ends + [exif.link(at) + 4 for at in directories if at])


def _blank_previews(exif: EditableDirectories) -> None:
    """Each maker keeps its previews under other tags, but all of them are JPEG streams."""
    content, end = bytes(exif.block), 0
    while start := _JPEG_START.search(content, end):
        scan = content.find(b"\xff\xda\x00", start.end())
        end = content.find(b"\xff\xd9", scan) + 2
        if scan < 0 or end < 2:
            return
        exif.blank(start.start(), end - start.start())


def extract(source: Directories, wanted: Callable[[int, Entry], bool]) -> bytes:
    """The EXIF within a TIFF or RAW file: the `wanted` entries of its first directory, and the directories below."""
    main = {tag: entry for tag, entry in source.entries(source.first).items() if wanted(tag, entry)}
    below = (source.entries(source.find(*path)) for path in ((EXIF,), (GPS,), (EXIF, INTEROPERABILITY)))
    return assemble(source.order, main, *below)


def assemble(order: str, *directories: Mapping[int, Entry]) -> bytes:
    """EXIF from the entries of its main, EXIF, GPS and interoperability directories, as other structures hold them."""
    exif, note = EditableDirectories.empty(order), directories[1].get(MAKER_NOTE)
    main, details, gps, interoperability = (
        {tag: Entry(kind, value) for tag, (kind, value, _) in entries.items() if kind not in (13, 16, 18)}
        for entries in directories
    )
    if note and note.at and MAKER_NOTE in details and len(note.value) > 4:
        # Near the start it keeps its place, so its pointers hold. Otherwise a standard tag says how far it moved.
        at = note.at if note.at <= _FURTHEST_PINNED_NOTE else len(exif.block)
        exif.block += bytes(at - len(exif.block)) + note.value
        details[MAKER_NOTE] = note._replace(at=at)
        if 0 < note.at - at < 2**31:
            details[_MAKER_NOTE_SHIFT] = exif.entry(SIGNED_LONG, at - note.at)
    for parent, tag, child in ((details, INTEROPERABILITY, interoperability), (main, EXIF, details), (main, GPS, gps)):
        parent.pop(tag, None)
        if child:
            parent[tag] = exif.entry(LONG, exif.append(child))
    exif.replace_first(main)
    return clean(bytes(exif.block))


def orientation(block: bytes) -> int:
    exif = Directories(block)
    value = exif.number(exif.entries(exif.first).get(ORIENTATION))
    return value if 1 <= value <= 8 else 1


def with_orientation(block: bytes, value: int) -> bytes:
    if orientation(block) == value:
        return block
    exif = EditableDirectories(block) if block else EditableDirectories.empty()
    entries, new = exif.entries(exif.first), exif.entry(SHORT, value)
    old = entries.get(ORIENTATION)
    if old and old.at and (old.kind, len(old.value)) == (SHORT, 2):
        exif.put(old.at, new.value)
    else:
        exif.replace_first(entries | {ORIENTATION: new})
    return bytes(exif.block)


def without_location(block: bytes) -> bytes:
    """Only the tags that are known to hold no position, built anew so that no stray byte stays behind."""
    exif = Directories(block)
    main, details, interoperability = (exif.entries(exif.find(*at)) for at in ((), (EXIF,), (EXIF, INTEROPERABILITY)))
    kept: Set[int] = placeless.EXIF_TAGS
    if _MAKE in main and placeless.MAKERS.match(main[_MAKE].value):
        kept |= {MAKER_NOTE, _MAKER_NOTE_SHIFT}

    def only(entries: Mapping[int, Entry], tags: Set[int]) -> dict[int, Entry]:
        return {tag: entry for tag, entry in entries.items() if tag in tags}

    return assemble(
        exif.order, only(main, placeless.EXIF_TAGS), only(details, kept), {}, only(interoperability, {1, 2})
    )


def without_size(block: bytes) -> bytes:
    exif = EditableDirectories(block)
    exif.remove(exif.find(EXIF), _PIXEL_COUNTS)
    return bytes(exif.block)


def within(block: bytes, size: int) -> bytes:
    """At most `size` bytes of it: the longest values go first, so time, GPS and focal length stay longest."""
    exif = Directories(block)
    directories = [exif.entries(exif.find(*path)) for path in ((), (EXIF,), (GPS,), (EXIF, INTEROPERABILITY))]
    for longest in (size, size // 4, 256, 32):
        if len(block) <= size:
            return block
        kept = ({tag: entry for tag, entry in each.items() if len(entry.value) <= longest} for each in directories)
        block = assemble(exif.order, *kept)
    return block if len(block) <= size else b""


def declares_adobe_rgb(block: bytes) -> bool:
    """Cameras that embed no profile say so by the DCF option file mark, or by an unofficial colour space number."""
    exif = Directories(block)
    space = exif.number(exif.entries(exif.find(EXIF)).get(_COLOUR_SPACE))
    index = exif.entries(exif.find(EXIF, INTEROPERABILITY)).get(1)
    return space == 2 or (space != 1 and index is not None and bytes(index.value[:3]) == b"R03")


def time_taken(block: bytes) -> str:
    exif = Directories(block)
    entries = exif.entries(exif.find(EXIF))
    parts = (bytes(entries[tag].value[:32]) for tag in (_TIME_TAKEN, _FRACTION_OF_SECOND) if tag in entries)
    return ".".join(part.strip(b"\0 ").decode("latin-1") for part in parts).strip(".")
