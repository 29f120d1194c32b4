"""AVIF. Pillow writes only 8 bits and rewrites EXIF, and imagecodecs writes no metadata, so that is added here."""

import io
import struct
from dataclasses import replace

import imagecodecs
import PIL.Image

from unmurk.errors import UnmurkError
from unmurk.media.boxes import boxes
from unmurk.media.formats.heif import colour_numbers, open_container, stored_bits, turning
from unmurk.media.formats.heif_items import Item, Property, read_items, write_items
from unmurk.media.formats.value import Data, Photo, Pieces, check_side

QUALITY = 90
# libavif refuses to read more than this.
_LONGEST_SIDE, _MOST_PIXELS = 32768, 16384**2
_MOST_STRETCH = 16


def decode(data: Data) -> Photo:
    _, fields = open_container(data)
    for item in read_items(data)[1].values():
        if item.kind == b"av01" and item.extents:
            coded = _coded_pixels(bytes(data[item.extents[0][0] : item.extents[0][0] + 16]))
            for width, height in (struct.unpack_from(">II", size, 4) for size in item.contents(b"ispe")):
                if coded and width * height > _MOST_STRETCH * coded:  # libavif would stretch it to that size.
                    raise UnmurkError(f"it is damaged: {coded} coded pixels cannot hold {width} x {height}")
    return Photo.of(imagecodecs.avif_decode(data), **fields)


def _coded_pixels(start: bytes) -> int | None:
    """Width times height, from the short sequence header that an AV1 still starts with (AV1, 5.5.1)."""
    header = start.removeprefix(b"\x12\0")
    if len(header) < 9 or header[0] != 0x0A or not header[2] & 0x08:
        return None
    bits = f"{int.from_bytes(header[2:9], 'big'):056b}"
    width_end = 19 + int(bits[10:14], 2)
    height_end = width_end + 1 + int(bits[14:18], 2)
    return (int(bits[18:width_end], 2) + 1) * (int(bits[width_end:height_end], 2) + 1)


def encode(photo: Photo, quality: int | None) -> Pieces:
    check_side(photo, _LONGEST_SIDE, "AVIF")
    if photo.pixels.size // 3 > _MOST_PIXELS:
        raise UnmurkError(f"AVIF holds at most {_MOST_PIXELS // 10**6} megapixels; choose PNG or TIFF")
    # imagecodecs writes grey only without loss. Pillow stands in for 8 bits; deeper grey with a quality becomes RGB.
    photo = replace(photo, grey=photo.grey and photo.alpha is None and (photo.bits == 8 or quality in (None, 100)))
    bare = _bare_file(photo, quality or QUALITY)
    primary, items = read_items(bare)
    contents = {number: b"".join(bare[start:end] for start, end in item.extents) for number, item in items.items()}
    (colours,) = items[primary].contents(b"colr")
    described = [Property(b"colr", b"prof" + photo.profile())] if photo.profile() else []
    described.append(Property(b"colr", colours[:4] + struct.pack(">HH", *colour_numbers(photo)) + colours[8:]))
    items[primary].properties = [each for each in items[primary].properties if each.name != b"colr"] + described
    for item in items.values():
        item.properties += turning(photo.orientation)
    blocks = {(b"Exif", b"\0"): photo.exif and bytes(4) + photo.exif, (b"mime", b"\0application/rdf+xml\0"): photo.xmp}
    for (kind, label), block in blocks.items():
        if block:
            number = max(items) + 1
            items[number], contents = Item(kind, label, references={b"cdsc": [primary]}), {number: block} | contents
    return write_items(bare[: next(boxes(bare)).end], primary, items, contents)


def _bare_file(photo: Photo, quality: int) -> bytes:
    bits = stored_bits(photo)
    samples, speed = photo.samples(bits), 6 if photo.pixels.size < 3_000_000 else 8
    if photo.grey and bits == 8:
        content, grey = io.BytesIO(), PIL.Image.fromarray(samples[..., 0])
        grey.save(content, "AVIF", quality=quality, speed=speed, subsampling="4:0:0", max_threads=1, autotiling=False)
        return content.getvalue()
    return bytes(
        imagecodecs.avif_encode(samples, quality, speed=speed, bitspersample=bits, pixelformat="yuv420", numthreads=1)
    )
