"""Camera RAW, in only."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from unmurk.errors import UnmurkError, needs_extra
from unmurk.media.formats.value import ZEROS_IN_PICTURE, Data, Photo, check_size
from unmurk.media.metadata import exif, xmp
from unmurk.media.metadata.directories import Directories
from unmurk.media.metadata.profiles import DISPLAY_P3, profile_for

_ORIENTATIONS = {0: 1, 1: 2, 3: 3, 2: 4, 4: 5, 6: 6, 7: 7, 5: 8}
"""From LibRaw's `flip`."""
# The rest of a RAW file's first directory describes its sensor data or a preview.
_DESCRIPTIVE = {270, 271, 272, 274, 305, 306, 315, 18246, 33432, 36867, 50735}
_HEADER_SIZE = 1 << 20
_OWN_ZEROS = 64
"""As many as the end of sound data may hold."""
_STDERR_LOCK = threading.Lock()


@contextmanager
def _silenced() -> Iterator[None]:
    """LibRaw prints its own line about a damaged file, and rawpy cannot turn that off."""
    if os.name == "nt":  # This would close a handle that other libraries hold, and their next line could hit any file.
        yield
        return
    with _STDERR_LOCK, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        saved = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def decode(data: Data) -> Photo:
    with needs_extra("raw", "camera RAW"):
        import rawpy

    try:
        with rawpy.RawPy() as raw:
            with _silenced():
                raw.open_buffer(io.BytesIO(data))
                check_size(raw.sizes.raw_width, raw.sizes.raw_height)
                raw.unpack()
            if _reads_zeros(raw, data):
                raise UnmurkError(ZEROS_IN_PICTURE)
            orientation = _ORIENTATIONS.get(raw.sizes.flip, 1)
            pixels = raw.postprocess(
                output_bps=16,
                use_camera_wb=True,
                no_auto_bright=True,
                adjust_maximum_thr=0,  # Otherwise white would follow each frame's brightest pixel.
                user_flip=0,
                output_color=rawpy.ColorSpace.P3D65,  # sRGB would clip the little red that water leaves.
                gamma=(2.4, 12.92),
            )
            block = _own_exif(data) or _preview_exif(raw)
    except rawpy.LibRawError as error:
        raise UnmurkError("it is cut short, damaged, or not a RAW file that LibRaw knows") from error
    structure = Directories(data)
    packet = structure.entries(structure.first).get(exif.XMP) if data[:2] in (b"II", b"MM") else None
    packet_text = xmp.clean(bytes(packet.value)) if packet else b""
    return Photo.of(pixels, orientation=orientation, exif=block, xmp=packet_text, icc=profile_for(DISPLAY_P3))


def _reads_zeros(raw: Any, data: Data) -> bool:
    """Whether the file ends in zeros that stand in for samples. Padding does not: other bytes give the same picture."""
    import rawpy

    if data[-max(2 * _OWN_ZEROS, len(data) // 100) :].strip(b"\0"):
        return False
    with rawpy.RawPy() as other:
        with _silenced():
            other.open_buffer(io.BytesIO((data[:].rstrip(b"\0") + bytes(_OWN_ZEROS)).ljust(len(data), b"\x55")))
            other.unpack()
        if np.array_equal(raw.raw_image_visible, other.raw_image_visible):
            return False
        # Uncompressed black is zeros too, but a scene fades into it.
        edge = raw.raw_image_visible[:, -32:]
        last_lit = edge[edge.reshape(len(edge), -1).any(axis=1)][-2:]
        is_black = not edge[-1].any() and other.raw_image_visible[-1, -32:].any()
        return not is_black or bool((last_lit > raw.white_level / 100).any())


def _own_exif(data: Data) -> bytes:
    if data[:2] in (b"II", b"MM") and data[2:4] != b"U\0":  # Panasonic's own directory lacks the maker note.
        return exif.extract(Directories(data), lambda tag, _: tag in _DESCRIPTIVE)
    if data[4:12] != b"ftypcrx ":
        return b""
    # CR3 keeps the main, EXIF and GPS directories in boxes, each a TIFF structure of its own.
    places = [data.find(name, 0, _HEADER_SIZE) for name in (b"CMT1", b"CMT2", b"CMT4")]
    boxes = [Directories(data[at + 4 : at + _HEADER_SIZE] if at > 0 else b"") for at in places]
    main, details, gps = (box.entries(box.first) for box in boxes)
    return exif.assemble(boxes[0].order, {tag: main[tag] for tag in _DESCRIPTIVE & main.keys()}, details, gps, {})


def _preview_exif(raw: Any) -> bytes:
    """Fujifilm and Panasonic keep the full EXIF in the embedded JPEG."""
    import rawpy

    with suppress(rawpy.LibRawError):
        preview = bytes(raw.extract_thumb().data)
        if (at := preview.find(exif.PREFIX, 0, 64)) > 0:
            return exif.clean(preview[at : at - 2 + int.from_bytes(preview[at - 2 : at], "big")])
    return b""
