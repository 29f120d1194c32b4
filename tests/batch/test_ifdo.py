import hashlib
import json
import shutil
import subprocess
from datetime import datetime, timezone

import av
import ifdo
import numpy as np
import pytest

from unmurk import UnmurkError, enhance_many
from unmurk.cli import main
from unmurk.media.photo import Photo, write_photo

TAKEN = ["-DateTimeOriginal=2024:03:01 01:30:00", "-SubSecTimeOriginal=25", "-Make=Acme", "-Model=Acme One"]
PLACE = ["-GPSLatitude=14.25", "-GPSLatitudeRef=S", "-GPSLongitude=170.5", "-GPSLongitudeRef=W"]
DEPTH = ["-GPSAltitude=12.5", "-GPSAltitudeRef#=1", "-OffsetTimeOriginal=+02:00"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory, scene):
    folder = tmp_path_factory.mktemp("dive")
    for seed, (name, tags) in enumerate({"a.jpg": TAKEN + PLACE + DEPTH, "récif/b.jpg": TAKEN}.items()):
        write_photo(Photo(scene(32, 48, seed)), folder / name)
        subprocess.run(["exiftool", "-q", "-overwrite_original", *tags, folder / name], check=True)
    return folder


def run(originals, out, **options):
    report = enhance_many(originals, out, method="grey-world", threads=1, **{"ifdo": True} | options)
    assert not report.failures
    return ifdo.iFDO.load(out / "unmurk-ifdo.json"), report


@pytest.mark.parametrize("kind", ["jpg", "png", "tiff", "webp", "heic", "avif"])
def test_the_facts_are_the_files_own(originals, tmp_path, kind):
    found, report = run(originals, tmp_path, format=kind)
    header, (first, second) = found.image_set_header, found.image_set_items.values()
    assert list(found.image_set_items) == [f"a.{kind}", f"récif/b.{kind}"]
    assert first.image_hash_sha256 == hashlib.sha256((tmp_path / f"a.{kind}").read_bytes()).hexdigest()
    assert first.image_datetime == datetime(2024, 2, 29, 23, 30, 0, 250000, timezone.utc)
    assert (first.image_latitude, first.image_longitude, first.image_altitude_meters) == (-14.25, -170.5, -12.5)
    assert header.image_latitude is second.image_latitude is header.image_pi is header.image_creators is None
    assert (header.image_sensor.name, header.image_acquisition) == ("Acme One", "photo")
    assert '"method":"grey-world"' in header.image_curation_protocol
    assert all(any(word in note for note in report.notes) for word in ("image-pi", "no time zone"))


def test_a_second_run_gives_the_same_file_and_never_loses_an_edit(originals, tmp_path):
    path = run(originals, tmp_path / "out")[1].ifdos[0]
    content = path.read_bytes()
    assert run(originals, tmp_path / "out")[1].already_done == 2
    assert path.read_bytes() == content
    edited = json.loads(content)
    edited["image-set-header"] |= {"image-pi": {"name": "The PI"}, "image-set-handle": "https://example.org/set"}
    path.write_text(json.dumps(edited))
    with pytest.raises(UnmurkError, match="--ifdo-from"):
        run(originals, tmp_path / "out")
    header = run(originals, tmp_path / "out", ifdo_from=path.rename(tmp_path / "mine.json"))[0].image_set_header
    assert (header.image_pi.name, header.image_set_handle) == ("The PI", "https://example.org/set")


def test_the_originals_ifdo_gives_its_navigation_but_not_its_identity_and_stripping_leaves_no_position(
    originals, tmp_path
):
    (tmp_path / "raw.yaml").write_text("""
image-set-header: {image-set-name: raw, image-set-uuid: theirs, image-set-handle: theirs, image-quality: raw,
                   image-project: {name: Survey}, image-latitude: 5, image-datetime-format: "%d.%m.%Y %H:%M"}
image-set-items:
  B.JPG: {image-uuid: theirs, image-latitude: 5.5, image-meters-above-ground: 2, image-datetime: 01.03.2024 10:00}
""")
    options = {"ifdo_from": tmp_path / "raw.yaml", "format": "png"}
    found, report = run(originals, tmp_path / "out", **options)
    item = found.image_set_items["récif/b.png"]
    assert (item.image_latitude, item.image_meters_above_ground, item.image_datetime.hour) == (5.5, 2, 10)
    assert (found.image_set_header.image_project.name, found.image_set_header.image_quality) == ("Survey", "processed")
    assert "theirs" not in report.ifdos[0].read_text()
    assert run(originals, tmp_path / "out", ifdo=False, format="png", strip_location=True)[1].unstripped == report.ifdos
    assert not run(originals, tmp_path / "out", strip_location=True, **options)[1].unstripped
    assert "itude" not in report.ifdos[0].read_text()


def test_clips_get_a_file_of_their_own(originals, tmp_path, capsys):
    shutil.copytree(originals, tmp_path / "dive")
    with av.open(tmp_path / "dive/c.mp4", "w") as container:
        container.metadata.update(creation_time="2024-03-01T08:00:00Z", location="-14.2500-170.5000/")
        stream = container.add_stream("libx264", 25, width=64, height=48)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))) + stream.encode())
    assert main(["enhance", str(tmp_path / "dive"), "--ifdo", "-m", "none", "--threads", "1"]) == 0
    assert "unmurk-ifdo-clips.json" in capsys.readouterr().out
    found = ifdo.iFDO.load(tmp_path / "dive-unmurk/unmurk-ifdo-clips.json")
    [item] = found.image_set_items["c.mp4"]
    assert (item.image_datetime.hour, item.image_latitude, item.image_longitude) == (8, -14.25, -170.5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("image-latitude: 95", "image-latitude.*90"),
        ("pi: x", "'pi' is not a field"),
        ("[", "not an iFDO"),
        ("", "not an"),
    ],
)
def test_wrong_facts_are_refused_before_any_work(originals, tmp_path, content, cause):
    (tmp_path / "facts.yaml").write_text(content)
    with pytest.raises(UnmurkError, match=cause):
        run(originals, tmp_path / "out", ifdo_from=tmp_path / "facts.yaml")
    assert not (tmp_path / "out").exists()
