"""The EXIF tags and XMP properties that are known to hold no position. Free text can hold one under any name."""

import re

# Camera, orientation, resolution, colour, program, time, photographer, rating and copyright.
_MAIN = {271, 272, 274, 282, 283, 296, 301, 305, 306, 315, 318, 319, 529, 531, 532, 18246, 18249, 33432, 50735}
# The standard's exposure, time, optics and surroundings (such as water depth), in runs that pass over its free text.
_DETAILS = {0x829A, 0x829D, 0x8822, 0x8827, *range(0x8830, 0x8836), 0x9000, 0x9003, 0x9004, *range(0x9010, 0x9013)}
_DETAILS |= {0x9101, 0x9102, *range(0x9201, 0x920B), 0x9214, *range(0x9290, 0x9293), *range(0x9400, 0x9406)}
_DETAILS |= {*range(0xA000, 0xA004), 0xA20B, *range(0xA20E, 0xA211), 0xA214, 0xA215, 0xA217, *range(0xA300, 0xA303)}
_DETAILS |= {*range(0xA401, 0xA40B), 0xA40C, 0xA420, *range(0xA430, 0xA436), 0xA437, 0xA439, 0xA460, 0xA461, 0xA500}
EXIF_TAGS = frozenset(_MAIN | _DETAILS)
"""Of the main and EXIF directories."""

MAKERS = re.compile(rb"apple|canon|fujifilm|olympus|om digital", re.I)
"""Nikon, Panasonic, Sony and others can write a position or place names into their maker notes; these do not."""

_CAMERA = "BodySerialNumber|SerialNumber|Firmware|Lens(ID|Info|Make|Model|SerialNumber|Specification)?"
_PROPERTIES = {
    "purl.org/dc/elements/1.1": "creator|date|format|rights",
    "ns.adobe.com/xap/1.0": "(Create|Metadata|Modify)Date|CreatorTool|Label|Rating",
    "ns.adobe.com/xap/1.0/rights": "Marked|Owner|UsageTerms",
    "ns.adobe.com/photoshop/1.0": "ColorMode|Credit|DateCreated|ICCProfile",
    "ns.adobe.com/tiff/1.0": "Artist|Copyright|DateTime|Make|Model|Orientation|ResolutionUnit|Software|[XY]Resolution",
    "ns.adobe.com/exif/1.0": r"(Aperture|Brightness|ShutterSpeed)Value|ColorSpace|DateTime\w+|Exposure\w+|FNumber"
    r"|Focal\w+|ISOSpeedRatings|MeteringMode|WhiteBalance",
    "ns.adobe.com/exif/1.0/aux": _CAMERA,
    "cipa.jp/exif/1.0": f"{_CAMERA}|PhotographicSensitivity|WaterDepth",
    # What makes a panorama show as one, and the calibration that photogrammetry starts from.
    "ns.google.com/photos/1.0/panorama": r"\w+(Pixels|Degrees)|ProjectionType|UsePanoramaViewer",
    "pix4d.com/camera/1.0": r"ModelType|Perspective\w+|Fisheye\w+|PrincipalPoint|Pitch|Roll|Yaw",
    "www.dji.com/drone-dji/1.0": r"(Flight|Gimbal)(Pitch|Roll|Yaw)Degree|Calibrated\w+|Dewarp(Data|Flag)",
}
XMP_PROPERTIES = re.compile("|".join(f"http://{re.escape(space)}/?({names})" for space, names in _PROPERTIES.items()))
"""Matches a property's namespace followed by its name."""
