"""The clip that a phone's motion photo carries after its picture, in Google's way and in Samsung's."""

import re
import struct
from itertools import islice, takewhile

from unmurk.media.boxes import boxes, packed
from unmurk.media.formats.value import Data, Motion
from unmurk.media.metadata import xmp

FORMATS = ("jpeg", "heic", "avif")
_MOMENT = re.compile(rb"PresentationTimestampUs(?:=[\"']|>)(\d{1,15})")
_START = re.compile(rb"ftyp[ -~]{4}")
_MOST_STARTS = 16
_SAMSUNG_CLIP, _SAMSUNG_VERSION = (0x0A30, b"MotionPhoto_Data"), (0x0A31, b"MotionPhoto_Version")
_DESCRIPTION = (
    '<rdf:Description rdf:about="" xmlns:GCamera="http://ns.google.com/photos/1.0/camera/"'
    ' xmlns:Container="http://ns.google.com/photos/1.0/container/"'
    ' xmlns:Item="http://ns.google.com/photos/1.0/container/item/" GCamera:MotionPhoto="1"'
    ' GCamera:MotionPhotoVersion="1" GCamera:MotionPhotoPresentationTimestampUs="{moment}">'
    '<Container:Directory><rdf:Seq><rdf:li rdf:parseType="Resource">'
    '<Container:Item Item:Mime="image/{kind}" Item:Semantic="Primary" Item:Length="0" Item:Padding="{padding}"/>'
    '</rdf:li><rdf:li rdf:parseType="Resource">'
    '<Container:Item Item:Mime="video/{container}" Item:Semantic="MotionPhoto" Item:Length="{length}"/>'
    "</rdf:li></rdf:Seq></Container:Directory></rdf:Description>"
)


def find(data: Data, start: int, packet: bytes) -> tuple[Motion | None, list[str]]:
    """The clip after `start`, or a note if it is not whole. Makers point at it in many ways, so it is searched for."""
    notes = []
    for match in islice(_START.finditer(data, start), _MOST_STARTS):
        at = match.start() - 4
        if data[at : at + 3] != bytes(3):
            continue
        found = takewhile(lambda box: box.name.isalnum() and box.name != b"sefd", boxes(data, at))
        whole = [box for box in found if box.end <= len(data)]
        if {box.name for box in whole} >= {b"moov", b"mdat"}:
            moment = _MOMENT.search(packet)
            return Motion(bytes(data[at : whole[-1].end]), int(moment[1]) if moment else -1, data[-4:] == b"SEFT"), []
        notes = ["its motion clip is cut short, and is left out"]
    return None, notes


def described(packet: bytes, clip: Motion, kind: str) -> bytes:
    """XMP that points at the clip, which it finds by counting back from the end of the file."""
    before, after = around(clip, kind, 0)
    description = _DESCRIPTION.format(
        moment=clip.moment,
        kind=kind,
        padding=len(before),
        container="quicktime" if clip.content[8:10] == b"qt" else "mp4",
        length=len(clip.content) + len(after),
    )
    return xmp.with_description(packet, description)


def around(clip: Motion, kind: str, offset: int) -> tuple[bytes, bytes]:
    """What goes before and after the clip, in a file whose picture ends at `offset`."""
    if kind == "jpeg":
        return _samsung_trailer(len(clip.content)) if clip.samsung else (b"", b"")
    pointer = struct.pack(">4sII", b"mpv2", offset + 8, len(clip.content))
    after = packed(b"sefd", pointer.join(_samsung_trailer(len(pointer)))) if clip.samsung else b""
    return struct.pack(">I4s", 8 + len(clip.content) + len(after), b"mpvd"), after


def _samsung_trailer(size: int) -> tuple[bytes, bytes]:
    """What goes around `size` bytes: two named records, then an index that counts back to them."""
    first, second = (struct.pack("<2xHI", tag, len(name)) + name for tag, name in (_SAMSUNG_CLIP, _SAMSUNG_VERSION))
    second += b"mpv3"
    index = struct.pack("<4sII", b"SEFH", 107, 2)
    index += first[:4] + struct.pack("<II", len(first) + size + len(second), len(first) + size)
    index += second[:4] + struct.pack("<II", len(second), len(second))
    return first, second + index + struct.pack("<I4s", len(index), b"SEFT")
