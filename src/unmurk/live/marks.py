"""What is drawn on a live picture: the split view, and the warning that it is frozen."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from unmurk.image import upright
from unmurk.media.video.frames import Layout
from unmurk.planes import Planes

_BLACK, _WHITE, _RED = (16, 128, 128), (235, 128, 128), (70, 104, 216)  # Y, Cb and Cr, in 8 bits.


def copied(frame: av.VideoFrame, layout: Layout) -> av.VideoFrame:
    """A frame that shares no memory with one in `layout`."""
    copy = av.VideoFrame(frame.width, frame.height, layout.pixel_format)
    for new, old in zip(_shown(layout.planes(copy), 1), _shown(layout.planes(frame), 1), strict=True):
        new[:] = old
    for tag, value in layout.tags.items():
        setattr(copy, tag, value)
    return copy


@contextmanager
def left_half_kept(planes: Planes, orientation: int) -> Iterator[None]:
    """Undo the block's work on the left half of the picture, and draw a line there."""
    shown = _shown(planes, orientation)
    middle = shown[0].shape[1] // 4 * 2
    halves = [plane[:, : round(middle * plane.shape[1] / shown[0].shape[1])] for plane in shown]
    before = [half.copy() for half in halves]
    yield
    for half, original in zip(halves, before, strict=True):
        half[:] = original
    shown[0][:, middle : middle + max(1, middle // 400)] = _WHITE[0] << planes.coding.bits - 8


def mark_frozen(planes: Planes, orientation: int, seconds: float) -> None:
    """Dim the picture, and say across it how old it is."""
    minutes, rest = divmod(int(seconds), 60)
    warn(planes, orientation, f"NO VIDEO FOR {minutes} min {rest} s" if minutes else f"NO VIDEO FOR {rest} s")


def warn(planes: Planes, orientation: int, text: str) -> None:
    shown, shift = _shown(planes, orientation), planes.coding.bits - 8
    height, width = shown[0].shape
    top, tall = height // 5 // 2 * 2, max(2, min(height // 2, max(16, min(height, width) // 7)) // 2 * 2)
    for plane, black, level in zip(shown, _BLACK, _RED, strict=True):
        plane[:] = plane // 2 + (black // 2 << shift)
        plane[top * len(plane) // height : (top + tall) * len(plane) // height] = level << shift
    band = shown[0][top : top + tall]
    ink = _lettering(text, *band.shape)
    band[:] = (_RED[0] + ink * (_WHITE[0] - _RED[0])) * (1 << shift)
    for plane in shown[1:]:  # White letters have no colour.
        band = plane[top * len(plane) // height : (top + tall) * len(plane) // height]
        if band.size:
            band[:] = band + _lettering(text, *band.shape) * ((128 << shift) - band.astype(np.float32))


@lru_cache(2)
def _lettering(text: str, height: int, width: int) -> NDArray[np.float64]:
    """Centred text, as each pixel's share of ink."""
    sheet = Image.new("L", (1400, 160))
    ImageDraw.Draw(sheet).text((700, 80), text, 255, ImageFont.load_default(100), "mm", stroke_width=2)
    scale = min(height / sheet.height, width / sheet.width)
    fitted = sheet.resize((max(1, int(sheet.width * scale)), max(1, int(sheet.height * scale))))
    band = Image.new("L", (width, height))
    band.paste(fitted, ((width - fitted.width) // 2, (height - fitted.height) // 2))
    return np.asarray(band, np.float64) / 255


def _shown(planes: Planes, orientation: int) -> list[np.ndarray]:
    """Views of the planes, without their rows' padding, the way up that they are shown."""
    widths = planes.width, planes.chroma_width, planes.chroma_width
    return [upright(plane[:, :width], orientation) for plane, width in zip(planes.arrays, widths, strict=True)]
