"""Decoded frames: what their numbers mean, and bringing them into a layout that the kernel and an encoder share."""

from dataclasses import dataclass, field, replace

import av
import numpy as np
from av.sidedata.sidedata import Type
from typing_extensions import Self

from unmurk.errors import UnmurkError
from unmurk.planes import Coding, Planes

try:
    from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, Interpolation, VideoReformatter
except ImportError as error:  # Apple silicon before macOS 14 has no newer wheel.
    raise UnmurkError(f"video needs PyAV 17.1, not {av.__version__}: install av from conda-forge") from error

# FFmpeg's AVColorSpace numbers, which PyAV does not name.
_RGB, _BT709, _UNSPECIFIED, _BT601, _BT2020 = 0, 1, 2, 6, 9
_WEIGHTS = {
    _BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    _BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    _BT2020: (0.2627, 0.0593),
    10: (0.2627, 0.0593),
}
_SWS_MATRICES: dict[int | None, int] = {_BT709: Colorspace.ITU709, _BT601: Colorspace.ITU601}
_CENTRE = 2  # As an AVChromaLocation.
_HDR: dict[int, str] = {ColorTrc.ARIB_STD_B67: "hlg", ColorTrc.SMPTE2084: "pq"}
# swscale's default rounding darkens a picture by about a level.
_ACCURATE_RND, _FULL_CHR_H_INT, _FULL_CHR_H_INP = 0x40000, 0x2000, 0x4000  # PyAV 17 does not name them.
EXACT = Interpolation.BICUBIC | _ACCURATE_RND | _FULL_CHR_H_INT | _FULL_CHR_H_INP
# The signs of a display matrix's top-left four entries, for each EXIF orientation but the first.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


def side_data(frame: av.VideoFrame) -> dict[str, bytes]:
    """What travels with a frame, by FFmpeg's name for each kind."""
    return {kind.name: bytes(found) for kind in Type if (found := frame.side_data.get(kind)) is not None}


def display_matrix(frame: av.VideoFrame) -> list[int] | None:
    matrix = side_data(frame).get("DISPLAYMATRIX")
    return None if matrix is None else np.frombuffer(matrix, np.int32).tolist()


def orientation_of(frame: av.VideoFrame) -> int:
    """The frame's rotation and mirror as an EXIF orientation; `frame.rotation` misses the mirror."""
    matrix = display_matrix(frame)
    return 1 if matrix is None else _ORIENTATIONS.get(tuple(np.sign(matrix)[[0, 1, 3, 4]]), 1)


def bits_of(frame: av.VideoFrame) -> int:
    return max(8, *(component.bits for component in frame.format.components))


def chroma_of(frame: av.VideoFrame) -> str:
    """The least of "420", "422" and "444" that holds all the frame's colour."""
    if frame.format.chroma_width(16) == 16:
        return "444"
    return "422" if frame.format.chroma_height(16) == 16 else "420"


def chroma_siting(frame: av.VideoFrame) -> int:
    """Where colour samples lie among the others, in any layout of the frame, as an AVChromaLocation; 0 if unknown."""
    stated = getattr(frame, "chroma_location", 0)  # From PyAV 19.
    return stated or (_CENTRE if chroma_of(frame) == "444" or frame.format.name.startswith("yuvj") else 0)


def _assumed_matrix(width: int, height: int) -> int:
    """Players take an untagged clip for BT.709 if it is high definition, and for BT.601 if not."""
    return _BT709 if width >= 1280 or height > 576 else _BT601


def _is_rgb(frame: av.VideoFrame) -> bool:
    return frame.format.is_rgb or frame.format.has_palette or frame.format.is_bayer


def _is_full_range(frame: av.VideoFrame) -> bool:
    return not _is_rgb(frame) and (frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj"))


@dataclass(frozen=True)
class Layout:
    """The planar YUV form in which a clip is corrected and encoded."""

    width: int
    height: int
    pixel_format: str
    coding: Coding
    tags: dict[str, int]
    """The four colour tags, by their names on a frame or an encoder."""
    _new_matrix: int | None = None
    """The matrix to which frames are converted, if they do not keep their own."""
    _reformatter: VideoReformatter = field(default_factory=VideoReformatter)

    @classmethod
    def of(cls, frame: av.VideoFrame, chroma: str | None = None, bits: int | None = None) -> Self:
        """The layout nearest to a decoded frame. Only a frame can tell: a GoPro's header gives the wrong range."""
        chroma = chroma or chroma_of(frame)
        bits = bits or next((depth for depth in (8, 10, 12) if depth >= bits_of(frame)), 16)
        tags = {name: getattr(frame, name) for name in ("colorspace", "color_range", "color_primaries", "color_trc")}
        if _is_rgb(frame):
            tags |= {"colorspace": _BT709, "color_range": ColorRange.MPEG}
        elif tags["colorspace"] == _RGB:
            tags["colorspace"] = _UNSPECIFIED
        if _is_full_range(frame):
            tags["color_range"] = ColorRange.JPEG
        hdr = _HDR.get(frame.color_trc)
        guess = _BT2020 if hdr else _assumed_matrix(frame.width, frame.height)
        weights = _WEIGHTS.get(tags["colorspace"], _WEIGHTS[guess])
        coding = Coding(*weights, bits, _is_full_range(frame), hdr, frame.color_primaries != ColorPrimaries.BT709)
        pixel_format = f"yuv{chroma}p{f'{bits}le' if bits > 8 else ''}"
        return cls(frame.width, frame.height, pixel_format, coding, tags, _BT709 if _is_rgb(frame) else None)

    def limited(self) -> Self:
        """This layout in the limited range."""
        coding = self.coding._replace(full_range=False)
        return replace(self, coding=coding, tags=self.tags | {"color_range": ColorRange.MPEG})

    def untagged(self) -> Self:
        """This layout with the range and the matrix that a player assumes when it is told none."""
        matrix, layout = _assumed_matrix(self.width, self.height), self.limited()
        red, blue = _WEIGHTS[matrix]
        if (red, blue) == (self.coding.red_weight, self.coding.blue_weight):
            return layout
        coding = layout.coding._replace(red_weight=red, blue_weight=blue)
        return replace(layout, coding=coding, tags=layout.tags | {"colorspace": matrix}, _new_matrix=matrix)

    def conform(self, frame: av.VideoFrame) -> av.VideoFrame:
        """`frame` in this layout, and safe to write to: the decoder may still be predicting from its own copy."""
        found = frame.width, frame.height, frame.format.name.replace("yuvj", "yuv"), _is_full_range(frame)
        if self._new_matrix or found != (self.width, self.height, self.pixel_format, self.coding.full_range):
            frame = self._reformatter.reformat(
                frame,
                self.width,
                self.height,
                self.pixel_format,
                dst_colorspace=_SWS_MATRICES.get(self._new_matrix),
                src_color_range=ColorRange.JPEG if _is_full_range(frame) else frame.color_range,
                dst_color_range=ColorRange.JPEG if self.coding.full_range else ColorRange.MPEG,
                interpolation=EXACT,
                threads=1,
            )
        frame.make_writable()
        return frame

    def planes(self, frame: av.VideoFrame) -> Planes:
        """Views of a frame that is in this layout."""
        luma, cb, cr = self._arrays(frame)
        return Planes(luma, cb, cr, frame.width, frame.planes[1].width, self.coding, frame.interlaced_frame)

    def padded(self, frame: av.VideoFrame, width: int, height: int) -> av.VideoFrame:
        """A frame in this layout, grown to a size by repeating its last column and row."""
        if (frame.width, frame.height) == (width, height):
            return frame
        grown = av.VideoFrame(width, height, self.pixel_format)
        for plane, old, new in zip(frame.planes, self._arrays(frame), self._arrays(grown), strict=True):
            new[:] = np.pad(old[:, : plane.width], ((0, len(new) - len(old)), (0, new.shape[1] - plane.width)), "edge")
        return grown

    def _arrays(self, frame: av.VideoFrame) -> list[np.ndarray]:
        dtype = np.uint8 if self.coding.bits == 8 else np.uint16
        return [np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1) for plane in frame.planes]
