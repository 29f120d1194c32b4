"""ICC profiles for colour spaces that a file only names, and CMYK to RGB."""

import io
import struct

import numpy as np

from unmurk.image import Image, peak

# Red, green and blue as x, y. The numbers are H.273's; all of these have a D65 white.
ADOBE_RGB, SRGB, BT2020, DISPLAY_P3 = -1, 1, 9, 12
PRIMARIES = {
    SRGB: ("sRGB primaries", (0.64, 0.33, 0.30, 0.60, 0.15, 0.06)),
    ADOBE_RGB: ("Compatible with Adobe RGB (1998)", (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)),
    BT2020: ("BT.2020 primaries", (0.708, 0.292, 0.170, 0.797, 0.131, 0.046)),
    DISPLAY_P3: ("Display P3", (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)),
}
USUAL_GAMMA = 563 / 256
"""About 2.2; exactly Adobe RGB's."""
SRGB_TRANSFER, UNSPECIFIED = 13, 2
HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
_D65, _D50 = np.array([0.950456, 1, 1.089058]), np.array([0.9642, 1, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def profile_for(primaries: int, gamma: float | None = None, grey: bool = False) -> bytes:
    """A version 4 display profile, with the sRGB curve unless `gamma` is given."""
    name, chromaticities = PRIMARIES[primaries]
    x, y = np.reshape(chromaticities, (3, 2)).T
    to_xyz = np.array([x, y, 1 - x - y])
    adaptation = np.linalg.solve(_BRADFORD, np.diag((_BRADFORD @ _D50) / (_BRADFORD @ _D65)) @ _BRADFORD)
    colorants = (adaptation @ to_xyz * np.linalg.solve(to_xyz, _D65)).T
    kind, curve = (0, [gamma]) if gamma else (3, [2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045])

    tags = {b"desc": _text(name), b"cprt": _text("No copyright"), b"wtpt": b"XYZ \0\0\0\0" + _fixed(_D50)}
    tags[b"chad"] = b"sf32\0\0\0\0" + _fixed(adaptation)
    for index, channel in enumerate([b"k"] if grey else [b"r", b"g", b"b"]):
        if not grey:
            tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + _fixed(colorants[index])
        tags[channel + b"TRC"] = struct.pack(">4s4xH2x", b"para", kind) + _fixed(np.array(curve))
    start, table, body = 132 + 12 * len(tags), b"", b""
    for tag, content in tags.items():
        table += struct.pack(">4sII", tag, start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    space = b"GRAY" if grey else b"RGB "
    fields = (start + len(body), b"\4\x30\0\0mntr" + space + b"XYZ ", 2000, 1, 1, b"acsp", _fixed(_D50), len(tags))
    return struct.pack(">I4x16s3H6x4s28x12s48xI", *fields) + table + body


def _fixed(values: Image) -> bytes:
    return np.rint(values * 65536).astype(">i4").tobytes()


def _text(words: str) -> bytes:
    return struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", 2 * len(words), 28) + words.encode("utf-16-be")


def cmyk_to_rgb(inks: Image, profile: bytes) -> Image:
    """H x W x 4 amounts of ink as sRGB of the same dtype, through their profile if they have one."""
    white = peak(inks.dtype)
    if profile[16:20] != b"CMYK":
        paper = 1 - inks[..., 3:] / np.float32(white)
        return np.rint((np.float32(white) - inks[..., :3]) * paper).astype(inks.dtype)
    import PIL.Image
    from PIL import ImageCms

    step = int(white) // 255
    printed = PIL.Image.frombytes("CMYK", inks.shape[1::-1], (inks // step).astype(np.uint8).tobytes())
    shown = ImageCms.profileToProfile(printed, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
    return np.asarray(shown).astype(inks.dtype) * step
