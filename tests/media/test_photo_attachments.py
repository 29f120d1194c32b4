"""What rides along with a picture: a motion photo's clip, and gain maps."""

import io
import re
import struct
from dataclasses import replace

import av
import numpy as np
import PIL.Image
import pytest

from unmurk.media.boxes import boxes, packed
from unmurk.media.formats.heif_items import Item, Property, read_items, write_items
from unmurk.media.metadata import movie
from unmurk.media.photo import Photo, read_photo, without_location, write_photo

PLACE = "+12.3456-045.6789/"
OLD_POINTER = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:GCamera="http://ns.google.com/photos/1.0/camera/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"'
    b' xmp:Rating="4" GCamera:MicroVideo="1" GCamera:MicroVideoOffset="%d"'
    b' GCamera:MicroVideoPresentationTimestampUs="70000"/></rdf:RDF></x:xmpmeta>'
)


@pytest.fixture(scope="module")
def clip():
    content = io.BytesIO()
    with av.open(content, "w", "mp4", options={"movflags": "use_metadata_tags"}) as file:
        file.metadata.update(location=PLACE, comment=PLACE)
        pictures, sound = file.add_stream("libx264", 30, width=32, height=32), file.add_stream("aac", 8000)
        for level in range(5):
            file.mux(pictures.encode(av.VideoFrame.from_ndarray(np.full((32, 32, 3), 40 * level, np.uint8))))
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 2048), np.float32), "fltp")
        silence.sample_rate = 8000
        file.mux([*sound.encode(silence), *pictures.encode(), *sound.encode()])
    content = bytearray(content.getvalue())
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, 0, 65536, 0, -65536, 0)  # A quarter turn.
    return bytes(content)


def samsung(content):
    records = [b"\0\0\xa1\x0a\x08\0\0\0MCC_Data549", b"\0\0\x30\x0a\x10\0\0\0MotionPhoto_Data" + content]
    index = struct.pack("<4sII", b"SEFH", 106, 2)
    for number, record in enumerate(records):
        index += record[:4] + struct.pack("<II", len(b"".join(records[number:])), len(record))
    return b"".join(records) + index + struct.pack("<I4s", len(index), b"SEFT")


STYLES = {
    "google.jpg": lambda clip: clip,
    "samsung.jpg": samsung,
    "google.heic": lambda clip: packed(b"mpvd", clip),
    "samsung.heic": lambda clip: packed(b"mpvd", clip + packed(b"sefd", samsung(b"mpv2" + bytes(8)))),
    "old-samsung.heic": lambda clip: packed(b"sefd", samsung(clip)),
}


def motion_photo(path, pixels, clip):
    write_photo(Photo(pixels, xmp=OLD_POINTER % len(clip)), path)
    path.write_bytes(path.read_bytes() + STYLES[path.name](clip))
    return read_photo(path)


def pointed_at(path):
    """The bytes that a reader of Google's format takes for the clip."""
    content = path.read_bytes()
    return content[-int(re.search(rb'"MotionPhoto" Item:Length="(\d+)"', content)[1]) :]


@pytest.mark.parametrize("name", STYLES)
@pytest.mark.parametrize("suffix", [".jpg", ".heic", ".avif"])
def test_a_motion_photo_keeps_its_clip(scene, tmp_path, clip, name, suffix):
    photo, result = motion_photo(tmp_path / name, scene(32, 32), clip), tmp_path / f"result{suffix}"
    assert write_photo(photo, result) == []
    content = result.read_bytes()
    assert pointed_at(result).startswith(clip)
    assert b'Rating="4"' in content
    assert b"MicroVideoOffset" not in content
    assert content.endswith(b"SEFT") == ("samsung" in name)
    assert read_photo(result).motion == photo.motion
    assert photo.motion.moment == 70000
    if suffix != ".jpg":
        assert [box.end for box in boxes(content) if box.name == b"mpvd"] == [len(content)]
    if suffix != ".jpg" and "samsung" in name:
        at, size = struct.unpack_from(">II", content, content.rindex(b"mpv2") + 4)
        assert content[at : at + size] == clip


def test_exiftool_finds_the_clip(scene, tmp_path, clip, tags):
    photo = motion_photo(tmp_path / "samsung.jpg", scene(32, 32), clip)
    for suffix in (".jpg", ".heic"):
        write_photo(photo, tmp_path / f"result{suffix}")
    jpeg, heic = tags(tmp_path / "result.jpg", tmp_path / "result.heic")
    assert f"{len(clip)} bytes" in jpeg["MakerNotes:Samsung:EmbeddedVideoFile"]
    assert "QuickTime:MotionPhotoVideo" in heic
    assert jpeg["XMP:XMP-GCamera:MotionPhoto"] == heic["XMP:XMP-GCamera:MotionPhoto"] == 1


def test_a_clip_that_cannot_be_kept_is_named(scene, tmp_path, clip):
    photo = motion_photo(tmp_path / "google.jpg", scene(32, 32), clip)
    unreadable = replace(photo, motion=replace(photo.motion, content=clip[:99]))
    cut = motion_photo(tmp_path / "google.jpg", scene(32, 32), clip[:-99])
    cases = [(photo, "a.png", None), (photo, "a.jpg", 9000), (cut, "a.jpg", None)]
    for each, name, budget in [*cases, (without_location(unreadable), "a.jpg", None)]:
        assert "motion clip" in write_photo(each, tmp_path / name, max_bytes=budget)[0]
        assert not re.search(rb"ftyp|MotionPhoto|MicroVideo", (tmp_path / name).read_bytes())


@pytest.mark.parametrize("name", ["samsung.jpg", "google.heic"])
def test_stripping_the_location_clears_the_clip_and_keeps_its_pictures(scene, tmp_path, clip, name):
    def played(content):
        with av.open(io.BytesIO(content)) as file:
            frames = [(frame.time, frame.rotation, frame.to_ndarray().tobytes()) for frame in file.decode(video=0)]
            return frames, [stream.type for stream in file.streams]

    result = tmp_path / f"bare-{name}"
    assert write_photo(without_location(motion_photo(tmp_path / name, scene(32, 32), clip)), result) == []
    assert PLACE.encode() in clip
    assert not re.search(rb"12\.3456|loci|MCC_Data", result.read_bytes())
    assert played(pointed_at(result)) == played(clip)
    assert played(clip)[0][0][1] == -90


def test_real_clips_keep_every_packet_of_picture_and_sound_and_no_position(data, tmp_path, tags):
    def packets(path):
        with av.open(path) as file:
            return [(packet.pts, bytes(packet)) for packet in file.demux(video=0, audio=0)]

    for source in (data / "formats/video").iterdir():
        (tmp_path / source.name).write_bytes(movie.without_location(source.read_bytes()))
        assert packets(tmp_path / source.name) == packets(source)
        assert not re.search(rb"GPS5|ISO6709|\xa9xyz", (tmp_path / source.name).read_bytes())
    assert not [name for found in tags(*tmp_path.iterdir()) for name in found if re.search("GPS|Location", name)]


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        (b"urn:iso:std:iso:ts:21496:-1\0\0\0\0\0", b"", True),
        (b"", b"urn:iso:std:iso:ts:21496:-1\0\0\0\0\0", True),
        (b"", b"urn:com:apple:photo:2020:aux:hdrgainmap", True),
        (b"", b"a preview", False),
    ],
)
def test_a_jpegs_gain_map_is_named(scene, tmp_path, first, second, named):
    picture = PIL.Image.fromarray(scene(32, 32))
    other = picture.resize((16, 16))
    other.encoderinfo = {"xmp": second}
    picture.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[other], xmp=b"")
    content = (tmp_path / "a.jpg").read_bytes()
    assert second in content
    (tmp_path / "a.jpg").write_bytes(
        content[:2] + b"\xff\xe2" + struct.pack(">H", len(first) + 2) + first + content[2:]
    )
    notes = write_photo(read_photo(tmp_path / "a.jpg"), tmp_path / "b.jpg")
    assert ["gain map" in note for note in notes] == [True] * named


@pytest.mark.parametrize("suffix", [".heic", ".avif"])
@pytest.mark.parametrize("maker", ["apple", "iso"])
def test_a_heif_gain_map_is_named(scene, tmp_path, suffix, maker):
    path = tmp_path / f"a{suffix}"
    write_photo(Photo(scene(64, 64)), path)
    plain = path.read_bytes()
    primary, items = read_items(plain)
    picture = items[primary]
    contents = dict.fromkeys((primary, 8), b"".join(plain[start:end] for start, end in picture.extents))
    if maker == "apple":
        kind = Property(b"auxC", bytes(4) + b"urn:com:apple:photo:2020:aux:hdrgainmap\0", True)
        items[8] = replace(picture, properties=[*picture.properties, kind], references={b"auxl": [primary]})
    else:
        size = [each for each in picture.properties if each.name == b"ispe"]
        items[8], items[9] = picture, Item(b"tmap", properties=size, references={b"dimg": [primary, 8]})
        contents[9] = bytes(6) + struct.pack(">14I", *[1] * 14)
    path.write_bytes(b"".join(write_items(plain[: next(boxes(plain)).end], primary, items, contents)))
    assert any("gain map" in note for note in read_photo(path).notes)
