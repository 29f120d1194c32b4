"""What a player needs in order to show the same picture: levels, siting, projection and crop."""

import shutil
import struct
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest

from unmurk.media.video.encoding import Encoder
from unmurk.media.video.frames import side_data
from unmurk.media.video.movie import amend, child, children, entry_of, packed, track_boxes, with_children, with_entry
from unmurk.media.video.viewing import Viewing

SPHERE_V1 = bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + (
    b'<rdf:SphericalVideo xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
    b' xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">'
    b"<GSpherical:Spherical>true</GSpherical:Spherical><GSpherical:Stitched>true</GSpherical:Stitched>"
    b"<GSpherical:StitchingSoftware>test</GSpherical:StitchingSoftware>"
    b"<GSpherical:ProjectionType>equirectangular</GSpherical:ProjectionType>"
    b"<GSpherical:StereoMode>top-bottom</GSpherical:StereoMode><Place>12.3456</Place></rdf:SphericalVideo>"
)
POSE = b"prhd", struct.pack(">4x3i", 90 << 16, -5 << 16, 3 << 16)
SPHERES = [
    [(b"st3d", b"\0\0\0\0" + mode), (b"sv3d", packed([(b"svhd", b"\0\0\0\0test\0"), (b"proj", packed([POSE, kind]))]))]
    for mode, kind in [(b"\1", (b"equi", struct.pack(">4x4I", 1, 2, 3, 4))), (b"\2", (b"cbmp", bytes(11) + b"\2"))]
]
CROP = b"clap", struct.pack(">8i", 80, 1, 50, 1, 3, 1, -2, 1)
newest_pyav = pytest.mark.skipif(not hasattr(av.VideoFrame, "chroma_location"), reason="needs PyAV 19")


def tagged(path, in_entry=(), in_track=()):
    def edit(track):
        codec, entry = entry_of(track)
        return with_children(with_entry(track, (codec, entry + packed(in_entry))), in_track)

    amend(path, {1: edit}, None)
    return path


def as_matroska(path):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs FFmpeg")
    subprocess.run(["ffmpeg", "-v", "error", "-i", path, "-c", "copy", path.with_suffix(".mkv")], check=True)
    return path.with_suffix(".mkv")


def picture_boxes(path):
    return dict(children(entry_of(track_boxes(path)[1])[1], 78))


@pytest.mark.parametrize(("codec", "suffix"), [("prores", ".mov"), ("prores", ".mkv"), ("ffv1", ".avi")])
@pytest.mark.parametrize(("pixels", "matrix"), [("yuvj420p", 1), ("yuvj420p", 6), ("yuv420p10le", 1)])
def test_a_full_range_clip_keeps_its_levels(make, out, enhance, played, codec, suffix, pixels, matrix):
    ramp = np.linspace(0, 255, 96)[None, :, None] * np.repeat([[[1, 1, 1]], [[0.5, 0.8, 0.9]]], 32, axis=0)
    context, out = {"color_range": 2, "colorspace": matrix}, out.with_suffix(suffix)
    source = make(pixels=pixels, frames=1, picture=ramp.astype(np.uint8), context=context, options={"crf": "1"})
    enhance(source, out, red=1, codec=codec)
    difference = played(out).rgb() - played(source).rgb()
    assert np.abs(difference).mean() < 1
    assert np.abs(difference[:, :30]).max() <= 2
    assert np.abs(difference.mean(axis=(0, 1, 2))).max() < 1


@newest_pyav
@pytest.mark.parametrize("siting", [1, 2, 3])
@pytest.mark.parametrize(("codec", "suffix"), [("h264", ".mp4"), ("hevc", ".mp4"), ("ffv1", ".mkv")])
def test_chroma_siting_is_kept(make, out, enhance, played, siting, codec, suffix):
    source = make(frames=1, context={"chroma_sample_location": siting})
    enhance(source, out.with_suffix(suffix), codec=codec)
    assert [played(path).frames()[0].chroma_location for path in (source, out.with_suffix(suffix))] == [siting] * 2


@pytest.mark.parametrize("strip", [False, True])
@pytest.mark.parametrize("tags", [{"in_track": [(b"uuid", SPHERE_V1)]}, *({"in_entry": boxes} for boxes in SPHERES)])
def test_a_sphere_stays_a_sphere(make, out, enhance, played, tags, strip):
    source = tagged(make(frames=1), **tags)
    assert enhance(source, out, strip_location=strip).notes == []
    before, after = (side_data(played(path).frames()[0]) for path in (source, out))
    assert (after["SPHERICAL"], after["STEREO3D"][:8]) == (before["SPHERICAL"], before["STEREO3D"][:8])
    assert (b"12.3456" in out.read_bytes()) == ("in_track" in tags and not strip)
    assert any("360-degree" in note for note in enhance(source, out.with_suffix(".mkv")).notes)


@pytest.mark.parametrize("boxes", SPHERES)
def test_a_sphere_in_matroska_stays_a_sphere(make, out, enhance, boxes):
    assert enhance(as_matroska(tagged(make(frames=1), boxes)), out).notes == []
    assert picture_boxes(out)[b"st3d"] == boxes[0][1]
    assert child(picture_boxes(out)[b"sv3d"], b"proj") == child(boxes[1][1], b"proj")


@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
def test_a_crop_and_hdr_viewing_conditions_are_kept(make, out, enhance, suffix):
    boxes = {CROP, (b"amve", struct.pack(">I2H", 3_140_000, 15635, 16450)), (b"clli", struct.pack(">2H", 900, 300))}
    enhance(tagged(make(frames=1), boxes), out.with_suffix(suffix), strip_location=True)
    assert boxes <= picture_boxes(out.with_suffix(suffix)).items()
    assert child(track_boxes(out.with_suffix(suffix))[1], b"tkhd")[-8:] == struct.pack(">2I", 80 << 16, 50 << 16)


def test_a_crop_stays_in_place_when_an_edge_is_added(make, out, enhance):
    enhance(tagged(make(pixels="yuv444p", size=(64, 95), frames=1), [CROP]), out)
    assert picture_boxes(out)[b"clap"] == struct.pack(">8i", 80, 1, 50, 1, 5, 2, -4, 2)


@newest_pyav
def test_a_crop_in_matroska_is_kept(make, out, enhance, tmp_path):
    with av.open(tagged(make(frames=1), [CROP])) as old, av.open(tmp_path / "a.mkv", "w") as new:
        packet, track = next(old.demux()), new.add_stream_from_template(old.streams[0])
        packet.stream = track
        new.mux(packet)
    enhance(tmp_path / "a.mkv", out)
    assert picture_boxes(out)[b"clap"] == struct.pack(">8i", 80, 1, 50, 1, 6, 2, -4, 2)


def test_a_spatial_video_is_not_passed_off_as_having_two_eyes(make):
    source = tagged(make(frames=1), [(b"lhvC", b"second layer"), (b"vexu", b"both eyes")])
    viewing = Viewing.copied(track_boxes(source)[1], strip_location=False)
    assert (viewing.in_entry, viewing.notes("mov")) == ({}, ["not kept: the second eye of a spatial video"])


@pytest.mark.parametrize(
    ("width", "height", "rate", "encoder"),
    [
        (5312, 2988, 30, "libx265"),
        (4000, 3000, 30, "libx265"),
        (5120, 720, 30, "libx265"),
        (3840, 2160, 120, "libx265"),
        (4096, 2304, 30, "libx264"),
        (2160, 3840, 60, "libx264"),
        (1920, 1080, 240, "libx264"),
    ],
)
def test_what_h264_decoders_refuse_is_written_as_hevc(tmp_path, width, height, rate, encoder):
    with av.open(tmp_path / "a.mp4", "w") as container:
        timing = {"rate": Fraction(rate), "time_base": Fraction(1, rate)}
        made = Encoder(
            container, av.VideoFrame(width, height), codec=None, quality=70, aspect=None, threads=1, **timing
        )
        assert made.stream.codec_context.name == encoder
