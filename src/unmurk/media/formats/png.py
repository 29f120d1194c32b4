"""PNG."""

import struct
import zlib
from collections.abc import Iterator

import imagecodecs
import numpy as np

from unmurk.errors import UnmurkError
from unmurk.image import Image
from unmurk.media.formats.value import GAIN_MAP_NOTE, Data, Photo, Pieces, check_bits, rescale
from unmurk.media.metadata import exif, xmp
from unmurk.media.metadata.profiles import SRGB, SRGB_TRANSFER, UNSPECIFIED, USUAL_GAMMA

_HEADER_END = 33
_XMP = b"XML:com.adobe.xmp"
_RAW_PROFILE = b"Raw profile type "
_TEXT = (b"tEXt", b"zTXt", b"iTXt")
_NATIVE = (b"gAMA", b"cHRM", b"sRGB", b"pHYs", b"tIME", b"sCAL")
_MOST_INFLATED, _BEST_DEFLATE_RATIO = 1 << 26, 1032
_CHANNELS = {2: 3, 4: 2, 6: 4}


def _chunks(data: Data) -> Iterator[tuple[bytes, bytes]]:
    at = 8
    while at + 8 <= len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        if name == b"IEND":
            return
        if at + size + 12 > len(data):
            raise UnmurkError("it is cut short")
        if name != b"IDAT":
            yield name, bytes(data[at + 8 : at + 8 + size])
        at += size + 12


def decode(data: Data) -> Photo:
    width, height, bits, colour_type = struct.unpack_from(">IIBB", data, 16)
    check_bits(width, height, len(data), bits * _CHANNELS.get(colour_type, 1) / _BEST_DEFLATE_RATIO)
    chunks = list(_chunks(data))
    found = dict(chunks)
    if int.from_bytes(found.get(b"acTL", b"")[:4], "big") > 1:
        raise UnmurkError("it is an animation, not a photo")
    native, blocks = [], {b"exif": found.get(b"eXIf", b"")}
    for name, content in chunks:
        keyword = content.partition(b"\0")[0] if name in _TEXT else b""
        if keyword == _XMP:
            blocks[b"xmp"] = _text(name, content)
        elif keyword.startswith(_RAW_PROFILE):  # As ImageMagick and GIMP store metadata: a name, a length, then hex.
            kind = keyword.removeprefix(_RAW_PROFILE).replace(b"APP1", b"exif")
            blocks[kind] = blocks.get(kind) or bytes.fromhex(b"".join(_text(name, content).split()[2:]).decode())
        elif name in _NATIVE + _TEXT:
            native.append((name, content))
    block = exif.clean(blocks[b"exif"])
    gamma = 100_000 / (int.from_bytes(found.get(b"gAMA", b""), "big") or 1)
    unusual = 0.1 < gamma < 10 and abs(gamma - USUAL_GAMMA) > 0.05 and not found.keys() & {b"iCCP", b"sRGB", b"cICP"}
    return Photo.of(
        _full_range(imagecodecs.png_decode(data), max(found.get(b"sBIT", b"")[:3], default=16)),
        orientation=exif.orientation(block),
        exif=block,
        xmp=xmp.clean(blocks.get(b"xmp", b"")),
        icc=_inflate(found.get(b"iCCP", b"").partition(b"\0")[2][1:]),
        cicp=(found[b"cICP"][0], found[b"cICP"][1]) if b"cICP" in found else None,
        gamma=gamma if unusual else None,
        native=tuple(native),
        notes=(GAIN_MAP_NOTE,) if b"gdAT" in found else (),
    )


def _full_range(samples: Image, bits: int) -> Image:
    """A PNG that uses fewer than its 16 bits should be stretched already, but some cameras store the plain values."""
    if samples.dtype != np.uint16 or not 8 <= bits < 16 or samples.max() >= 2**bits:
        return samples
    # Stretched values this low, of a very dark picture, would leave most levels unused.
    levels = np.unique(samples[:: max(1, len(samples) // 256)])
    return rescale(samples, 2**bits - 1, 16) if (np.diff(levels) == 1).any() else samples


def _inflate(content: bytes) -> bytes:
    try:
        return zlib.decompressobj().decompress(content, _MOST_INFLATED)
    except zlib.error:
        return b""


def _text(name: bytes, content: bytes) -> bytes:
    rest = content.partition(b"\0")[2]
    if name == b"iTXt":
        text = rest[2:].split(b"\0", 2)[-1]
        return _inflate(text) if rest[:1] == b"\1" else text
    return _inflate(rest[1:]) if name == b"zTXt" else rest


def encode(photo: Photo, quality: int | None) -> Pieces:
    # On photos, run lengths after the Paeth filter are as small as the default search and several times faster.
    options = {"strategy": imagecodecs.PNG.STRATEGY.RLE, "filter": imagecodecs.PNG.FILTER.PAETH}
    picture = memoryview(imagecodecs.png_encode(photo.samples(8 if photo.bits == 8 else 16), 1, **options))
    chunks = [(name, content) for name, content in photo.native if len(name) == 4]
    if icc := photo.profile():
        chunks = [(b"iCCP", b"ICC profile\0\0" + zlib.compress(icc)), *(item for item in chunks if item[0] != b"sRGB")]
    if photo.cicp:
        pairs = zip(photo.cicp, (SRGB, SRGB_TRANSFER), strict=True)  # Readers pass over a chunk that leaves one open.
        chunks.insert(0, (b"cICP", bytes([*(usual if n == UNSPECIFIED else n for n, usual in pairs), 0, 1])))
    if photo.exif:
        chunks.append((b"eXIf", photo.exif))
    if photo.xmp:
        chunks.append((b"iTXt", _XMP + bytes(5) + photo.xmp))
    packed = (
        len(body).to_bytes(4, "big") + name + body + zlib.crc32(name + body).to_bytes(4, "big") for name, body in chunks
    )
    return [picture[:_HEADER_END], *packed, picture[_HEADER_END:]]
