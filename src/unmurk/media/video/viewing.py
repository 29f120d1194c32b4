"""What tells a player how to show a picture: its projection, eyes, crop and the light that it was made for."""

import re
import struct
from dataclasses import dataclass
from fractions import Fraction

import av
from typing_extensions import Self

from unmurk.media.video.formats import QUICKTIME
from unmurk.media.video.frames import side_data
from unmurk.media.video.movie import Child, changed, children, entry_of, packed, with_children, with_entry

_ENTRY_FIELDS = 78  # Bytes of a video track's sample description before its boxes.
_NAMES = {
    b"st3d": "the stereo 3D tag",
    b"sv3d": "the 360-degree projection tag",
    b"vexu": "Apple's projection tag",
    b"clap": "the crop",
    b"amve": "the HDR viewing conditions",
}
_COPIED = (*_NAMES, b"hfov", b"mdcv", b"clli")
_SPHERE_V1 = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
_SPHERE_FIELD = re.compile(
    rb"<GSpherical:(Spherical|Stitched|StitchingSoftware|ProjectionType|StereoMode|SourceCount|InitialView\w+"
    rb"|FullPano\w+|CroppedArea\w+)>[^<]*</GSpherical:\1>"
)
_SPHERE_XML = (
    b'<?xml version="1.0"?><rdf:SphericalVideo xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
    b' xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">%s</rdf:SphericalVideo>'
)
_STEREO_MODES = {0: 0, 1: 2, 2: 1}  # Mono, side by side and top and bottom: st3d's numbers for FFmpeg's.


@dataclass(frozen=True)
class Viewing:
    """The boxes that say it in an MP4 or MOV."""

    in_entry: dict[bytes, bytes]
    in_track: list[Child]
    unkept: list[str]

    @classmethod
    def copied(cls, track: bytes, strip_location: bool) -> Self:
        """From the source's own track box."""
        entry = dict(children(entry_of(track)[1], _ENTRY_FIELDS))
        in_entry, unkept = {name: body for name, body in entry.items() if name in _COPIED}, []
        if b"lhvC" in entry:  # Only the first eye is decoded, so the result must not claim two.
            in_entry.pop(b"vexu", None)
            unkept.append("the second eye of a spatial video")
        in_track = [(name, body) for name, body in children(track) if name == b"tapt" and b"clap" in entry]
        for name, body in children(track):
            if name == b"uuid" and body.startswith(_SPHERE_V1):
                known = _SPHERE_V1 + _SPHERE_XML % b"".join(field[0] for field in _SPHERE_FIELD.finditer(body))
                in_track.append((name, known if strip_location else body))
        return cls(in_entry, in_track, unkept)

    @classmethod
    def translated(cls, video: av.VideoStream, frame: av.VideoFrame) -> Self:
        """From what FFmpeg has read in another container, such as Matroska."""
        extras, in_entry, unkept = side_data(frame), {}, []
        if "STEREO3D" in extras:
            kind, flags = struct.unpack_from("2i", extras["STEREO3D"])
            if kind in _STEREO_MODES and not flags:
                in_entry[b"st3d"] = struct.pack(">4xB", _STEREO_MODES[kind])
            else:
                unkept.append(_NAMES[b"st3d"])
        if "SPHERICAL" in extras:
            if sphere := _sphere(extras["SPHERICAL"]):
                in_entry[b"sv3d"] = sphere
            else:
                unkept.append(_NAMES[b"sv3d"])
        if crop := getattr(video.codec_context, "coded_side_data", {}).get("frame_cropping"):  # From PyAV 19.
            top, bottom, left, right = struct.unpack_from("<4i", crop)
            width, height = frame.width - left - right, frame.height - top - bottom
            in_entry[b"clap"] = struct.pack(">8i", width, 1, height, 1, left - right, 2, top - bottom, 2)
        return cls(in_entry, [], unkept)

    def notes(self, muxer: str) -> list[str]:
        """What a result in this container does not keep."""
        held = {*self.in_entry, *(b"sv3d" for name, _ in self.in_track if name == b"uuid")}
        homeless = [f"{what}; MP4 and MOV keep it" for name, what in _NAMES.items() if name in held]
        return [f"not kept: {what}" for what in self.unkept + homeless * (muxer not in QUICKTIME)]

    def put_in(self, track: bytes, size: tuple[int, int]) -> bytes:
        """A result's track box with these boxes. `size` is the source's, to which the result may have added an edge."""
        codec, entry = entry_of(track)
        in_entry = dict(self.in_entry)
        if len(in_entry.get(b"clap", b"")) == 32:
            stored = struct.unpack_from(">2H", entry, 24)
            in_entry[b"clap"], shown = _crop(in_entry[b"clap"], size, stored)
            track = changed(track, [b"tkhd"], lambda header: _scaled(header, shown, stored))
        track = with_entry(track, (codec, with_children(entry, in_entry.items(), _ENTRY_FIELDS)))
        return with_children(track, self.in_track)


def _sphere(mapping: bytes) -> bytes | None:
    """Google's Spherical Video V2 box for FFmpeg's AVSphericalMapping."""
    projection, yaw, pitch, roll, left, top, right, bottom, padding = struct.unpack_from("4i5I", mapping)
    if projection in (0, 2):
        layout = b"equi", struct.pack(">4x4I", top, bottom, left, right)
    elif projection == 1:
        layout = b"cbmp", struct.pack(">8xI", padding)
    else:
        return None
    pose = b"prhd", struct.pack(">4x3i", yaw, pitch, roll)
    return packed([(b"svhd", b"\0\0\0\0unmurk\0"), (b"proj", packed([pose, layout]))])


def _crop(box: bytes, old: tuple[int, ...], new: tuple[int, ...]) -> tuple[bytes, list[Fraction]]:
    """A crop, which is placed by the picture's centre, for a picture that grew at its far edges; and its size."""
    numbers = struct.unpack(">iIiIiIiI", box)
    *shown, x, y = (Fraction(top, bottom or 1) for top, bottom in zip(numbers[::2], numbers[1::2], strict=True))
    if old == new:
        return box, shown
    offsets = (round(2 * offset) + before - after for offset, before, after in zip((x, y), old, new, strict=True))
    return box[:16] + b"".join(struct.pack(">2i", min(max(half, -(2**31)), 2**31 - 1), 2) for half in offsets), shown


def _scaled(header: bytes, shown: list[Fraction], stored: tuple[int, ...]) -> bytes:
    """A track's header, with the size at which it is shown cut down to the crop's."""
    sides = zip(struct.unpack(">2I", header[-8:]), shown, stored, strict=True)
    return header[:-8] + struct.pack(">2I", *(round(side * min(abs(part) / whole, 1)) for side, part, whole in sides))
