"""TIFF. Results are uncompressed strips behind their own EXIF, since no library writes deep TIFF with EXIF."""

import io
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from unmurk.errors import UnmurkError
from unmurk.image import Image, as_stored, peak
from unmurk.media.formats import geotiff
from unmurk.media.formats.value import ZEROS_IN_PICTURE, Data, Photo, bands, check_bits, check_size, rescale
from unmurk.media.metadata import exif, xmp
from unmurk.media.metadata.directories import (
    ASCII,
    BYTE,
    LONG,
    SHORT,
    UNDEFINED,
    Directories,
    EditableDirectories,
    Entry,
)
from unmurk.media.metadata.profiles import cmyk_to_rgb

_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _CMYK, _YCBCR, _LAB = 0, 1, 2, 3, 5, 6, 8
_MASK, _MOSAIC = 4, 32803
_DESCRIPTION, _LARGEST_SAMPLE, _DNG_VERSION, _JPEG = 270, 281, 50706, 7
_NOT_ALPHA, _PREMULTIPLIED, _STRAIGHT = 0, 1, 2
_MOST_PREVIEWS = 64
# The most that a compression can save: none, LZW, JPEG, Deflate twice, and PackBits.
_BEST_RATIOS = {1: 1, 5: 4096, _JPEG: 1024, 8: 1032, 32946: 1032, 32773: 64}
# How the pixels are laid out; then blocks that are carried apart, or hold layers and previews of the old picture.
_LAYOUT = {*range(254, 267), 273, *range(277, 282), 284, *range(288, 294), 297, 301, 317, *range(320, 348)}
_LAYOUT |= {*range(512, 531), 532, 32997, 32998, 50674, exif.XMP, exif.IPTC, exif.ICC, 34377, 37724}
_LAYOUT |= {geotiff.NODATA, 33421, 33422}


def _describes_photo(tag: int, entry: Entry) -> bool:
    array_shape = tag == _DESCRIPTION and bytes(entry.value[:8]).startswith((b'{"shape"', b"ImageJ="))
    return tag not in _LAYOUT and not array_shape


def decode(data: Data, path: Path) -> Photo:
    """Pixels are read from `path` straight into their array: a large file is never held twice."""
    import tifffile

    structure = Directories(data)
    entries = structure.entries(structure.first)
    if not entries:
        raise UnmurkError("it is cut short or damaged")
    packet, icc, iptc = (
        bytes(entries[tag].value) if tag in entries else b"" for tag in (exif.XMP, exif.ICC, exif.IPTC)
    )
    block = exif.extract(structure, _describes_photo)
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        check_size(page.imagewidth, page.imagelength)
        if page.is_reduced and page.subifds:
            raise UnmurkError("its first picture is only a preview; a camera RAW file needs its own suffix")
        others = [other.aspage() for other in islice(file.pages, 1, _MOST_PREVIEWS)]
        if not all(other.is_reduced or other.is_mask for other in others) or page.imagedepth > 1:
            raise UnmurkError("it holds several pages; save each as a file of its own")
        _check_whole(page, data)
        samples, fields = _samples(page, data, icc)
        if (mask := geotiff.read_mask(others, samples.shape[:2])) is not None:
            fields["valid"] = mask & fields.get("valid", True)
    photo = Photo.of(
        samples, orientation=exif.orientation(block), exif=block, xmp=xmp.clean(packet), icc=icc, iptc=iptc, **fields
    )
    return replace(photo, alpha=None, extra=photo.alpha) if page.extrasamples[-1:] == (_NOT_ALPHA,) else photo


def _check_whole(page: Any, data: Data) -> None:
    places = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if any(at + size > len(data) for at, size in places):
        raise UnmurkError("it is cut short")
    if all(size for _, size in places):  # GDAL leaves out the tiles that hold no data.
        ratio = _BEST_RATIOS.get(page.compression, math.inf)
        check_bits(page.imagewidth, page.imagelength, len(data), page.bitspersample / ratio)
    if len(places) < math.prod(page.chunked):
        raise UnmurkError("part of its picture is missing")
    if page.compression == _JPEG:
        padded = (
            data[at : at + size] for at, size in places if size > 16 and data[at + size - 16 : at + size] == bytes(16)
        )
        if not all(part.rstrip(b"\0").endswith(b"\xff\xd9") for part in padded):
            raise UnmurkError(ZEROS_IN_PICTURE)


def _samples(page: Any, data: Data, icc: bytes) -> tuple[Image, dict[str, Any]]:
    """Grey or RGB with straight alpha, over the whole range of its dtype, and the fields of `Photo` that go with it."""
    kind, bits = page.photometric, page.bitspersample
    if kind == _LAB or (kind == _YCBCR and page.compression != _JPEG):
        import PIL.Image

        with PIL.Image.open(io.BytesIO(data)) as picture:
            turned = picture.getexif().get(exif.ORIENTATION, 1)
            return as_stored(np.asarray(picture.convert("RGB")), turned), {}
    if kind not in (_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _CMYK, _YCBCR, _MOSAIC) or _DNG_VERSION in page.tags:
        raise UnmurkError("it holds sensor data or an unusual colour model; a camera RAW file needs its own suffix")
    if page.samplesperpixel > 4 + (kind == _CMYK):
        raise UnmurkError(f"it has {page.samplesperpixel} channels; a photo has at most 4")
    if page.dtype is None or not (page.dtype.kind == "f" or (page.dtype.kind in "ub" and bits <= 16)):
        raise UnmurkError(f"its samples are {page.dtype}; save it as 8 or 16 bits, or as float in 0..1")

    planes = page.asarray(squeeze=False)[:, 0]
    samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
    nodata = geotiff.declared_nodata(page)
    fields: dict[str, Any] = {"mosaic": kind == _MOSAIC}
    colour_count = samples.shape[2] - len(page.extrasamples)
    if nodata is not None and kind in (_WHITE_IS_ZERO, _PALETTE, _CMYK):  # The value will not mean the same in RGB.
        fields["valid"], nodata = (samples[..., :colour_count] != nodata).any(axis=2), None
    if kind == _PALETTE:
        colours = rescale(page.colormap.T, 65535 if page.colormap.max() > 255 else 255, 8)
        return np.dstack([colours[samples[..., 0].astype(np.uint16)], samples[..., 1:].astype(np.uint8)]), fields
    if page.dtype.kind == "f":
        if holes := geotiff.take_holes(samples, nodata):
            fields |= {"holes": holes, "valid": ~holes[0].any(axis=2) & fields.get("valid", True)}
        samples, bits = samples.astype(np.float32, copy=False), 32
        fields["nodata"] = None if nodata is None else float(geotiff.to_single(nodata))
    else:
        samples, fields["nodata"] = _full_range(samples, page, nodata)
    white = samples.dtype.type(peak(samples.dtype))
    if kind == _WHITE_IS_ZERO:
        samples[..., 0] = white - samples[..., 0]
    if kind == _CMYK:
        samples = np.dstack([cmyk_to_rgb(samples[..., :4], icc), samples[..., 4:]])
    if page.extrasamples[:1] == (_PREMULTIPLIED,):
        for rows in bands(samples):
            straight = samples[rows, :, :-1] / np.maximum(samples[rows, :, -1:] / white, 1e-6)
            samples[rows, :, :-1] = np.minimum(straight + (0.5 if bits < 32 else 0), white)
    return samples, fields


def _full_range(samples: Image, page: Any, nodata: float | None) -> tuple[Image, float | None]:
    """Integer samples and their no-data value, stretched from the bits in use to 8 or 16."""
    white, bits = 2**page.bitspersample - 1, 8 if page.bitspersample <= 8 else 16
    if nodata is not None and not (0 <= nodata <= white and nodata.is_integer()):
        nodata = None
    # The tag is also used for the largest sample that there happens to be, and editors leave it stale.
    largest = int(np.max(page.tags.valueof(_LARGEST_SAMPLE, white)))
    narrow = 255 <= largest < white and largest & (largest + 1) == 0
    if narrow and samples.max(initial=0, where=True if nodata is None else samples != nodata) <= largest:
        white = largest
    stretched = rescale(samples, white, bits)
    if nodata is None or stretched is samples:
        return stretched, nodata
    if nodata > white:  # It would now be the same as white.
        stretched[samples == white] -= 1
    return stretched, float(rescale(np.array([[nodata]]), white, bits)[0, 0])


def encode(photo: Photo, quality: int | None) -> Iterator[bytes | memoryview]:
    layered = photo if photo.extra is None else replace(photo, alpha=photo.extra)
    samples = layered.samples(photo.bits if photo.bits in (8, 32) else 16)
    if photo.holes and samples.shape == photo.holes[0].shape and photo.bits == 32:
        samples = samples.copy()
        samples[photo.holes[0]] = photo.holes[1]
    strips, mask = [samples[rows] for rows in bands(samples)], geotiff.mask_page(photo)
    # The header's length does not depend on the offsets in it.
    header = _header(photo, strips, mask, len(_header(photo, strips, mask, 0)))
    yield header
    for strip in strips:
        yield strip.astype(strip.dtype.newbyteorder(Directories(header).order), copy=False).view(np.uint8).data
    if mask is not None:
        yield mask.data


def _header(photo: Photo, strips: list[Image], mask: Image | None, start: int) -> bytes:
    header = EditableDirectories(photo.exif) if photo.exif else EditableDirectories.empty()
    (rows, width, channels), bits = strips[0].shape, 8 * strips[0].itemsize
    sizes = [strip.nbytes for strip in strips]
    if start + sum(sizes) + (0 if mask is None else mask.nbytes) >= 2**32:
        raise UnmurkError("a TIFF holds at most 4 GiB; choose PNG")
    entries = {tag: entry for tag, entry in header.entries(header.first).items() if tag not in _LAYOUT}
    entries |= {
        256: header.entry(LONG, width),
        257: header.entry(LONG, len(photo.pixels)),
        258: header.entry(SHORT, *[bits] * channels),
        259: header.entry(SHORT, 1),
        262: header.entry(SHORT, _GREY if photo.grey else _RGB),
        273: header.entry(LONG, *(start + np.cumsum([0, *sizes[:-1]]))),
        277: header.entry(SHORT, channels),
        278: header.entry(LONG, rows),
        279: header.entry(LONG, *sizes),
        284: header.entry(SHORT, 1),
    }
    if channels % 2 == 0:
        entries[338] = header.entry(SHORT, _STRAIGHT if photo.extra is None else _NOT_ALPHA)
    if bits == 32:
        entries[339] = header.entry(SHORT, *[3] * channels)
    if photo.nodata is not None:
        white = 1 if bits == 32 else 2**bits - 1
        entries[geotiff.NODATA] = Entry(ASCII, b"%.17g\0" % (photo.nodata * (white / peak(photo.pixels.dtype))))
    blocks = {exif.XMP: (BYTE, photo.xmp), exif.IPTC: (UNDEFINED, photo.iptc), exif.ICC: (UNDEFINED, photo.profile())}
    header.replace_first(entries | {tag: Entry(kind, value) for tag, (kind, value) in blocks.items() if value})
    if mask is not None:
        shorts = {258: 1, 259: 1, 262: _MASK, 277: 1}
        longs = {254: _MASK, 256: width, 257: len(mask), 273: start + sum(sizes), 278: len(mask), 279: mask.nbytes}
        page = {tag: header.entry(SHORT, value) for tag, value in shorts.items()}
        page |= {tag: header.entry(LONG, value) for tag, value in longs.items()}
        header.put(header.link(header.first), header.entry(LONG, header.append(page)).value)
    return bytes(header.block) + bytes(-len(header.block) % 4)
