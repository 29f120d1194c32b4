"""JPEG, and MPO: several JPEGs in one file."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import imagecodecs
import numpy as np

from unmurk.errors import UnmurkError
from unmurk.media.formats import motion
from unmurk.media.formats.value import GAIN_MAP, GAIN_MAP_NOTE, Data, Photo, Pieces, check_bits, check_side, check_size
from unmurk.media.metadata import exif, xmp
from unmurk.media.metadata.directories import Directories, EditableDirectories
from unmurk.media.metadata.profiles import cmyk_to_rgb

QUALITY = 95
_SEGMENT_SIZE = 65533
MAX_EXIF = _SEGMENT_SIZE - len(exif.PREFIX)
_APP0, _APP1, _APP2, _APP6, _APP13, _COMMENT, _SCAN = (bytes([n]) for n in b"\xe0\xe1\xe2\xe6\xed\xfe\xda")
_XMP, _XMP_EXTENSION = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_ICC, _PHOTOSHOP, _IPTC, _INDEX = b"ICC_PROFILE\0", b"Photoshop 3.0\0", b"8BIM\4\4", b"MPF\0"
_NATIVE = {_APP0: b"JFIF\0", _APP2: _INDEX, _APP6: b"GoPro\0", _COMMENT: b""}
_END = b"\xff\xd9"
_FRAMES = b"\xc0\xc1\xc2\xc3\xc9\xca\xcb"
# Huffman coding spends at least this on a pixel: two bits a block, one if progressive, or one a pixel if lossless.
_FEWEST_BITS = {b"\xc0": 2 / 64, b"\xc1": 2 / 64, b"\xc2": 1 / 64, b"\xc3": 1}
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_CHROMA = {0x22: "420", 0x21: "422"}
_MARKS_WITHIN = 4096
_PICTURES, _MULTI_VIEW, _MOST_VIEWS = 0xB002, 2, 64


def decode(data: Data) -> Photo:
    photo = _decode_one(data)
    segments, others = list(_segments(data)), _other_pictures(data)
    header = b"".join(content for name, content, _ in segments if name in (_APP1, _APP2))
    clip, notes = motion.find(data, segments[-1][2], header)
    headers = (data[at : at + min(size, _MARKS_WITHIN)] for _, at, size in others)
    if re.search(rb"hdr-gain-map|ts:21496", header) or any(re.search(GAIN_MAP, each) for each in headers):
        notes.append(GAIN_MAP_NOTE)
    photo = replace(photo, motion=clip, notes=tuple(notes))
    places = [(at, size) for _, at, size in others] if any(_is_view(data, *other) for other in others) else []
    if not places:
        return replace(photo, native=tuple(item for item in photo.native if item[0] != _APP2))
    check_size(photo.pixels.shape[1], photo.pixels.shape[0] * (len(places) + 1))
    return replace(photo, views=tuple(_decode_one(data[at : at + size]) for at, size in places))


def _segments(data: Data) -> Iterator[tuple[bytes, bytes, int]]:
    """Marker, content and the content's offset, up to and including the first scan's header."""
    at = 2
    while marker := _MARKER.search(data, at):
        start, name = marker.end() + 2, marker[0][1:]
        at = marker.end() + int.from_bytes(data[marker.end() : start], "big")
        yield name, bytes(data[start:at]), start
        if name == _SCAN:
            return
    raise UnmurkError("it is cut short")


def _decode_one(data: Data) -> Photo:
    segments = list(_segments(data))

    def contents(marker: bytes, prefix: bytes) -> list[bytes]:
        return [
            content[len(prefix) :] for name, content, _ in segments if name == marker and content.startswith(prefix)
        ]

    coding, frame = next(((name, content) for name, content, _ in segments if name in _FRAMES), (b"", bytes(8)))
    bits, height, width, channels = struct.unpack_from(">BHHB", frame)
    check_bits(width, height, len(data) - segments[-1][2], _FEWEST_BITS.get(coding, 0))
    if data.rfind(_END, segments[-1][2]) < 0:
        _check_whole(data)
    icc = b"".join(part[2:] for part in sorted(contents(_APP2, _ICC)))
    unpack = partial(imagecodecs.jpeg8_decode, outcolorspace={1: "GRAYSCALE", 4: "CMYK"}.get(channels, "RGB"))
    samples = unpack(data)
    # Where the data runs out before the end marker, libjpeg fills in grey. More data then gives another picture.
    end = data.find(_END, segments[-1][2]) if np.abs(samples[-1, -1] - 2.0 ** (bits - 1)).max() <= 1 else -1
    if end > 0 and not np.array_equal(samples, unpack(data[:end].rstrip(b"\xff") + b"\x55" * 64 + _END)):
        raise UnmurkError("part of its picture is missing")
    if channels == 4:
        samples = cmyk_to_rgb(~samples, icc)  # Adobe stores ink inverted, and everyone follows.

    # EXIF too long for one segment goes on in the next; a second header is a stray copy.
    first, *more = contents(_APP1, exif.PREFIX) or [b""]
    block = exif.clean(first + b"".join(part for part in more if part[:2] not in (b"II", b"MM")))
    packet = next(iter(contents(_APP1, _XMP)), b"")
    extension = b"".join(part[40:] for part in sorted(contents(_APP1, _XMP_EXTENSION)) if part[:32] in packet)
    native = [(name, content) for name, content, _ in segments if name in _NATIVE and content.startswith(_NATIVE[name])]
    return Photo.of(
        samples,
        bits,
        orientation=exif.orientation(block),
        exif=block,
        xmp=xmp.clean(packet, extension),
        icc=icc,
        iptc=_iptc(b"".join(contents(_APP13, _PHOTOSHOP))),
        chroma=_CHROMA.get(frame[7], "444") if frame[10:11] == b"\x11" else "444",
        native=tuple((name, content[:12] + b"\0\0" if name == _APP0 else content) for name, content in native),
    )


def _check_whole(data: Data) -> None:
    """Some cameras write no end marker. libjpeg fills a cut picture with grey, but Pillow tells the two apart."""
    from PIL import JpegImagePlugin

    try:
        JpegImagePlugin.JpegImageFile(io.BytesIO(bytes(data).rstrip(b"\0") + bytes(8))).load()
    except OSError as error:
        raise UnmurkError("it is cut short") from error


def _iptc(resources: bytes) -> bytes:
    """Of Photoshop's resources, the captions and credits. The others include a thumbnail."""
    at = resources.find(_IPTC)
    if at < 0:
        return b""
    at += 6 + (int.from_bytes(resources[at + 6 : at + 7], "big") + 2) // 2 * 2
    return resources[at + 4 : at + 4 + int.from_bytes(resources[at : at + 4], "big")]


def _index(data: Data) -> tuple[int, Directories] | None:
    """The multi-picture index, and the offset that its own offsets count from."""
    for name, content, at in _segments(data):
        if name == _APP2 and content.startswith(_INDEX):
            return at + len(_INDEX), Directories(content[len(_INDEX) :])
    return None


def _other_pictures(data: Data) -> list[tuple[int, int, int]]:
    """Type, offset and size of each further picture: a view, a preview or a map."""
    base, index = _index(data) or (0, Directories(b""))
    entry = index.entries(index.first).get(_PICTURES)
    if entry is None or len(entry.value) % 16 or len(entry.value) > 16 * _MOST_VIEWS:
        return []
    pictures = list(struct.iter_unpack(f"{index.order}III4x", entry.value))[1:]
    places = [(base + at, size) for _, size, at in pictures]
    if any(data[at : at + 2] != b"\xff\xd8" for at, _ in places):
        if any(kind >> 16 & 0xFF == _MULTI_VIEW for kind, _, _ in pictures) and places[-1][0] >= len(data):
            raise UnmurkError("it is cut short")
        return []  # An editor moved the pictures and kept the index.
    return [(kind, *place) for (kind, _, _), place in zip(pictures, places, strict=True)]


def _is_view(data: Data, kind: int, at: int, size: int) -> bool:
    if kind & 0xFFFFFF:
        return kind >> 16 & 0xFF == _MULTI_VIEW
    other = data[at : at + size]
    if re.search(GAIN_MAP + rb"|depth", other[:_MARKS_WITHIN]):
        return False
    sizes = [[content[1:6] for name, content, _ in _segments(each) if name in _FRAMES] for each in (data, other)]
    return sizes[0] == sizes[1]


def encode(photo: Photo, quality: int | None) -> Pieces:
    if not photo.views:
        return _encode_one(replace(photo, native=tuple(item for item in photo.native if item[0] != _APP2)), quality)
    pictures = [bytearray().join(_encode_one(view, quality)) for view in (photo, *photo.views)]
    base, old = _index(pictures[0]) or (0, Directories(b""))
    index, start = EditableDirectories(bytes(old.block)), 0
    table = index.entries(index.first)[_PICTURES].at or 0
    for number, picture in enumerate(pictures):
        index.put(table + 16 * number + 4, struct.pack(f"{index.order}II", len(picture), start and start - base))
        start += len(picture)
    pictures[0][base : base + len(index.block)] = index.block
    return pictures


def _encode_one(photo: Photo, quality: int | None) -> Pieces:
    check_side(photo, 65500, "JPEG")
    subsampling = None if photo.grey else photo.chroma
    # Optimal Huffman tables save a few percent for twice the time: worth it only where size was asked for.
    level = quality or QUALITY
    picture = memoryview(
        imagecodecs.jpeg8_encode(photo.samples(8), level, subsampling=subsampling, optimize=level < 90)
    )
    own_header_end = 4 + int.from_bytes(picture[4:6], "big")
    header = b"".join(
        b"\xff" + name + (len(content) + 2).to_bytes(2, "big") + content for name, content in _metadata(photo)
    )
    return [b"\xff\xd8", header, picture[own_header_end:]]


def _metadata(photo: Photo) -> Iterator[tuple[bytes, bytes]]:
    density = [item for item in photo.native if item[0] == _APP0][:1]
    yield from density if density or photo.exif else [(_APP0, b"JFIF\0\1\1\0\0\1\0\1\0\0")]
    if photo.exif:
        yield _APP1, exif.PREFIX + photo.exif
    packet, extension = xmp.split(photo.xmp, _SEGMENT_SIZE - len(_XMP) - 2)
    if packet:
        yield _APP1, _XMP + packet
    step = _SEGMENT_SIZE - 128
    label = _XMP_EXTENSION + xmp.digest(extension) + len(extension).to_bytes(4, "big")
    for at in range(0, len(extension), step):
        yield _APP1, label + at.to_bytes(4, "big") + extension[at : at + step]
    icc = photo.profile()
    for number, at in enumerate(range(0, len(icc), step), 1):
        yield _APP2, _ICC + bytes([number, -(-len(icc) // step)]) + icc[at : at + step]
    resource = photo.iptc and _IPTC + b"\0\0" + len(photo.iptc).to_bytes(4, "big") + photo.iptc + bytes(
        len(photo.iptc) % 2
    )
    for at in range(0, len(resource), step):
        yield _APP13, _PHOTOSHOP + resource[at : at + step]
    yield from (item for item in photo.native if item[0] in (_APP2, _APP6, _COMMENT))
