"""EXIF, XMP and colour profiles, as ExifTool and Little CMS read them back."""

import io
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageCms, PngImagePlugin, TiffImagePlugin

from unmurk.media.formats import raw
from unmurk.media.metadata import exif, profiles, xmp
from unmurk.media.metadata.directories import Directories
from unmurk.media.photo import Photo, read_photo, without_location, write_photo
from unmurk.media.photo_formats import PHOTO_SUFFIXES

SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".heic", ".avif"]
LATITUDE = (1234567).to_bytes(4, "big")


def packet(body="", attributes=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:e="http://ns.adobe.com/exif/1.0/"'
        f' xmp:Label="récif" {attributes}>{body}</rdf:Description></rdf:RDF></x:xmpmeta>'
    ).encode()


def camera_exif(make="Reefcam"):
    tags = PIL.Image.Exif()
    tags[271] = make
    tags[exif.EXIF] = {0x9003: "2020:01:02 03:04:05", 0x920A: 24.0, exif.MAKER_NOTE: b"private" * 9}
    tags[exif.GPS] = {1: "N", 2: (12.0, 30.0, TiffImagePlugin.IFDRational(1234567, 100000))}
    return tags.tobytes()


def test_metadata_survives_a_chain_of_formats_until_location_is_stripped(scene, tmp_path, tags):
    place = packet("<e:GPSLatitude>12,30.2N</e:GPSLatitude>", 'e:GPSLongitude="45,6.7E"')
    icc = profiles.profile_for(profiles.DISPLAY_P3)
    PIL.Image.fromarray(scene()).save(
        tmp_path / "a.jpg", exif=camera_exif(), xmp=place, icc_profile=icc, comment="45,6.7E"
    )
    photo = read_photo(tmp_path / "a.jpg")
    assert photo.exif == camera_exif()[6:]
    photo = replace(photo, pixels=photo.pixels.astype(np.uint16) * 257)
    for suffix in SUFFIXES:
        write_photo(photo, tmp_path / f"kept{suffix}")
        write_photo(without_location(photo), tmp_path / f"bare{suffix}")
        photo = read_photo(tmp_path / f"kept{suffix}")
        assert photo.icc == icc
        assert b"private" * 9 in photo.exif
        for secret in (LATITUDE, b"12,30.2N", b"45,6.7E"):
            assert secret in (tmp_path / f"kept{suffix}").read_bytes()
            assert secret not in (tmp_path / f"bare{suffix}").read_bytes()
    for found in tags(*tmp_path.glob("kept*"), *tmp_path.glob("bare*")):
        assert found["EXIF:ExifIFD:FocalLength"] == 24
        assert found["EXIF:ExifIFD:DateTimeOriginal"] == "2020:01:02 03:04:05"
        assert found["XMP:XMP-xmp:Label"] == "récif"
        assert any("GPS" in name for name in found) == ("kept" in found["File:System:FileName"])


@pytest.mark.parametrize(("make", "kept"), [("Panasonic", False), ("Reefcam", False), ("OLYMPUS CORPORATION", True)])
def test_stripping_keeps_a_maker_note_only_if_it_holds_no_place(make, kept):
    assert (b"private" in exif.without_location(exif.clean(camera_exif(make)))) == kept


def test_xmp_too_long_for_one_jpeg_segment(scene, tmp_path, tags):
    write_photo(Photo(scene(), xmp=packet(f"<xmp:Nickname>{'fish ' * 30_000}.</xmp:Nickname>")), tmp_path / "a.jpg")
    write_photo(read_photo(tmp_path / "a.jpg"), tmp_path / "b.png")
    for found in tags(tmp_path / "a.jpg", tmp_path / "b.png"):
        assert found["XMP:XMP-xmp:Nickname"].count("fish") == 30_000
        assert found["XMP:XMP-xmp:Label"] == "récif"


def test_exif_too_long_for_jpeg_keeps_time_and_place(scene, tmp_path):
    block = PIL.Image.Exif()
    block.load(camera_exif())
    block.get_ifd(exif.EXIF)[exif.MAKER_NOTE] = b"long" * 30_000
    assert "too long" in write_photo(Photo(scene(), exif=block.tobytes()[6:]), tmp_path / "a.jpg")[0]
    kept = read_photo(tmp_path / "a.jpg").exif
    assert LATITUDE in kept
    assert exif.time_taken(kept).startswith("2020")


def test_previews_in_maker_notes_and_xmp_are_removed(scene):
    preview, block = io.BytesIO(), PIL.Image.Exif()
    PIL.Image.fromarray(scene(16, 16)).save(preview, "JPEG")
    block[exif.EXIF] = {exif.MAKER_NOTE: b"before" + preview.getvalue() + b"after"}
    assert b"before" + bytes(preview.tell()) + b"after" in exif.clean(block.tobytes())
    gain_map = 'xmlns:g="http://ns.adobe.com/hdr-gain-map/1.0/" g:Version="1.0"'
    cleaned = xmp.clean(packet("<xmp:Thumbnails>old</xmp:Thumbnails>", gain_map))
    assert "récif".encode() in cleaned
    assert b">old<" not in cleaned
    assert b"gain-map" not in cleaned
    assert xmp.clean(packet()) == packet()


def test_location_is_stripped_from_other_places_too(scene, tmp_path):
    text, block = PngImagePlugin.PngInfo(), camera_exif()
    text.add_text("Raw profile type exif", f"\nexif\n{len(block)}\n{block.hex()}\n", zip=True)
    PIL.Image.fromarray(scene()).save(tmp_path / "magick.png", pnginfo=text)
    photo = read_photo(tmp_path / "magick.png")
    assert LATITUDE in photo.exif
    assert not photo.native
    tifffile.imwrite(tmp_path / "geo.tif", scene(), extratags=[(33922, "d", 6, (0, 0, 0, 151.25, -33.5, 0), True)])
    photo, easting = read_photo(tmp_path / "geo.tif"), np.float64(151.25).tobytes()
    assert easting in photo.exif
    assert easting not in without_location(photo).exif
    names = Photo(scene(), iptc=b"\x1c\2\x5a\0\4Apia\x1c\2\x74\0\2me", xmp=packet('<City xmlns="urn:a">Apia</City>'))
    write_photo(without_location(names), tmp_path / "names.jpg")
    assert b"Apia" not in (tmp_path / "names.jpg").read_bytes()
    assert read_photo(tmp_path / "names.jpg").iptc == b"\x1c\2\x74\0\2me"
    assert xmp.without_location(b"<broken GPSLatitude='1'") == b""


@given(st.lists(st.tuples(st.integers(8, len(camera_exif()) - 1), st.integers(0, 255)), max_size=8), st.integers(0, 40))
def test_damaged_exif_never_stops_a_photo(changes, cut):
    block = bytearray(camera_exif())
    for at, value in changes:
        block[at] = value
    kept = exif.with_orientation(exif.without_location(exif.clean(bytes(block[: len(block) - cut]))), 6)
    assert exif.orientation(kept) == 6
    assert len(exif.within(kept, 100)) <= 100


def test_cr3_keeps_its_exif_in_boxes():
    def box(name, values):
        block = PIL.Image.Exif()
        block.update(values)
        return b"\0\0\0\0" + name + block.tobytes()[6:]

    header = b"\0\0\0\0ftypcrx " + box(b"CMT1", {271: "Canon", 256: 6000}) + box(b"CMT2", {0x9003: "2020:01:02"})
    block = raw._own_exif(header)
    assert exif.time_taken(block) == "2020:01:02"
    assert set(Directories(block).entries(Directories(block).first)) == {271, exif.EXIF}


@pytest.mark.parametrize(
    ("arguments", "colour", "in_srgb"),
    [
        ((profiles.SRGB,), (30, 150, 170), (30, 150, 170)),
        ((profiles.DISPLAY_P3,), (234, 51, 35), (255, 0, 0)),
        ((profiles.ADOBE_RGB, profiles.USUAL_GAMMA), (144, 255, 60), (0, 255, 0)),
        ((profiles.SRGB, 1.0), (55, 55, 55), (128, 128, 128)),
        ((profiles.SRGB, 1.0, True), 55, (128, 128, 128)),
    ],
)
def test_made_profiles_give_known_colours(arguments, colour, in_srgb):
    patch = PIL.Image.new("L" if colour == 55 else "RGB", (1, 1), colour)
    profile = io.BytesIO(profiles.profile_for(*arguments))
    shown = ImageCms.profileToProfile(patch, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
    assert shown.getpixel((0, 0)) == pytest.approx(in_srgb, abs=4)


@pytest.mark.parametrize("suffix", [".heic", ".avif", ".png"])
def test_a_named_colour_space_is_kept_or_becomes_a_profile(scene, tmp_path, suffix):
    for cicp in ((9, 16), (12, 13)):
        write_photo(Photo(scene(32, 32), cicp=cicp), tmp_path / f"{cicp[0]}{suffix}")
        assert read_photo(tmp_path / f"{cicp[0]}{suffix}").cicp == cicp
    write_photo(read_photo(tmp_path / f"12{suffix}"), tmp_path / "p3.jpg")
    assert read_photo(tmp_path / "p3.jpg").icc == profiles.profile_for(profiles.DISPLAY_P3)


@pytest.mark.parametrize("suffix", [".heic", ".avif"])
@pytest.mark.parametrize(("cicp", "in_png"), [((12, 2), (12, 13)), ((2, 16), (1, 16)), ((2, 2), None), ((2, 13), None)])
def test_a_colour_space_that_is_half_named_keeps_that_half(scene, tmp_path, suffix, cicp, in_png):
    write_photo(Photo(scene(32, 32), cicp=cicp), tmp_path / f"a{suffix}")
    photo = read_photo(tmp_path / f"a{suffix}")
    write_photo(photo, tmp_path / "a.png")
    assert (photo.cicp, read_photo(tmp_path / "a.png").cicp) == (in_png and cicp, in_png)


def test_real_files_keep_their_tags_in_every_format(data, tmp_path, tags):
    def cropped(photo):
        alpha = None if photo.alpha is None else photo.alpha[:16, :16]
        return replace(photo, pixels=photo.pixels[:16, :16], alpha=alpha, views=tuple(map(cropped, photo.views)))

    sources = [path for path in sorted((data / "formats").rglob("*")) if path.suffix.lower() in PHOTO_SUFFIXES]
    expected = {}
    for source, before in zip(sources, tags(*sources), strict=True):
        photo = cropped(read_photo(source))
        for suffix in SUFFIXES if photo.exif else []:
            write_photo(photo, tmp_path / (source.name + suffix))
            expected[tmp_path / (source.name + suffix)] = before
    groups = ("EXIF:ExifIFD", "EXIF:GPS", "EXIF:IFD0:M", "EXIF:IFD0:Orientation", "MakerNotes", "ICC_Profile", "XMP")
    left_out = ("PreviewImageStart", "hdrgm", "Container", "HasExtendedXMP")
    for before, after in zip(expected.values(), tags(*expected), strict=True):
        kept = [name for name in before if name.startswith(groups) and not any(word in name for word in left_out)]
        assert {name: after.get(name) for name in kept} == {name: before[name] for name in kept}
        assert after.get("ExifTool:Warning") == before.get("ExifTool:Warning")
        assert not [name for name in after if name.endswith(("ThumbnailImage", "PhotoshopThumbnail", "hdrgm:Version"))]
    for suffix in (".jpg", ".png"):
        assert "Adobe RGB".encode("utf-16-be") in read_photo(tmp_path / f"olympus_ep3_adobergb_no_icc.jpg{suffix}").icc
