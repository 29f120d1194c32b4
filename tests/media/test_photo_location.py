"""Stripping the location keeps only what is known to hold none."""

from dataclasses import replace

import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from unmurk.media.metadata import exif, placeless, xmp
from unmurk.media.photo import read_photo, without_location, write_photo

PLACE = "16.9186S 145.7781E"
SPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "dwc": "http://rs.tdwg.org/dwc/index.htm",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "rov": "urn:rov",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}
PACKET = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="{PLACE}"><!-- {PLACE} --><note>{PLACE}</note>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="{PLACE}" {" ".join(f'xmlns:{name}="{space}"' for name, space in SPACES.items())}
 xmp:Rating="4" GPano:ProjectionType="equirectangular" rov:Fix="{PLACE}" plain="{PLACE}"><?fix {PLACE}?>
<exif:UserComment><rdf:Alt><rdf:li xml:lang="x-default">{PLACE}</rdf:li></rdf:Alt></exif:UserComment>
<dc:coverage>{PLACE}</dc:coverage><dc:subject><rdf:Bag><rdf:li>{PLACE}</rdf:li></rdf:Bag></dc:subject>
<dwc:Event rdf:parseType="Resource"><dwc:fieldNotes>{PLACE}</dwc:fieldNotes></dwc:Event>
<dc:rights><rdf:Alt><rdf:li xml:lang="x-default" rov:Fix="{PLACE}">Reef survey</rdf:li></rdf:Alt></dc:rights>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


def holds_place(content):
    return any(PLACE.encode(coding) in content for coding in ("ascii", "utf-16-le"))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".heic", ".avif"])
def test_a_position_in_free_text_is_removed(scene, tmp_path, suffix):
    block = PIL.Image.Exif()
    block.update({270: PLACE, 271: "Reefcam", 274: 6} | dict.fromkeys(range(0x9C9B, 0x9CA0), PLACE.encode("utf-16-le")))
    block[exif.EXIF] = {0x9003: "2020:01:02 03:04:05", 0x9286: b"ASCII\0\0\0" + PLACE.encode(), 0x9403: 18.5}
    PIL.Image.fromarray(scene(32, 32)).save(tmp_path / "a.jpg", exif=block.tobytes() + PLACE.encode(), xmp=PACKET)
    photo = replace(read_photo(tmp_path / "a.jpg"), iptc=b"\x1c\2\x78\0\x12" + PLACE.encode())
    write_photo(without_location(photo), tmp_path / f"bare{suffix}")
    assert not holds_place((tmp_path / f"bare{suffix}").read_bytes())
    bare, kept = read_photo(tmp_path / f"bare{suffix}"), PIL.Image.Exif()
    kept.load(bare.exif)
    assert (kept[271], bare.orientation, kept.get_ifd(exif.EXIF)[0x9403]) == ("Reefcam", 6, 18.5)
    assert all(value in bare.xmp for value in (b'Rating="4"', b"equirectangular", b'"x-default">Reef survey'))


def test_a_geotiff_loses_its_metadata_and_keeps_its_no_data_value(scene, tmp_path):
    tags = [(42112, "s", 0, f'<GDALMetadata><Item name="FIX">{PLACE}</Item></GDALMetadata>'), (42113, "s", 0, "0")]
    tifffile.imwrite(tmp_path / "a.tif", scene(32, 32), description=PLACE, metadata=None, extratags=tags)
    write_photo(read_photo(tmp_path / "a.tif"), tmp_path / "kept.tif")
    write_photo(without_location(read_photo(tmp_path / "a.tif")), tmp_path / "bare.tif")
    assert (tmp_path / "kept.tif").read_bytes().count(PLACE.encode()) == 2
    assert not holds_place((tmp_path / "bare.tif").read_bytes())
    assert read_photo(tmp_path / "bare.tif").nodata == 0


@given(st.integers(1, 65535).filter(lambda tag: tag not in placeless.EXIF_TAGS), st.booleans())
def test_no_unknown_tag_survives(tag, in_details):
    text = {tag: exif.Entry(2, PLACE.encode())}
    block = exif.assemble("<", {271: exif.Entry(2, b"Reefcam\0")} | ({} if in_details else text), text, text, {})
    assert holds_place(block)
    assert not holds_place(exif.without_location(block))


@pytest.mark.parametrize("coding", ["utf-8", "utf-16"])
def test_stripping_xmp_twice_changes_nothing(coding):
    once = xmp.without_location(PACKET.decode().encode(coding))
    assert not holds_place(once)
    assert xmp.without_location(once) == once
