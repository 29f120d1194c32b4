"""Results say how they were made. ExifTool and FFmpeg do the reading."""

import json
import subprocess

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmurk
from unmurk import Correction, enhance_file
from unmurk.media.metadata import xmp
from unmurk.media.metadata.statement import Statement
from unmurk.media.photo import Photo, read_photo, write_photo
from unmurk.metrics.chart import COLORCHECKER
from unmurk.pipeline.live import enhance_live
from unmurk.pipeline.treatment import Treatment

AGENT = f"unmurk {unmurk.__version__}"
LOOK = Correction(np.diag([1.5, 1, 1]))


def exiftool(*arguments):
    return subprocess.run(["exiftool", "-q", *map(str, arguments)], capture_output=True, check=True).stdout


def history(path):
    [found] = json.loads(exiftool("-json", "-struct", "-History", "-Warning", path))
    assert "Warning" not in found
    return found.get("History", [])


@pytest.fixture
def source(tmp_path, scene):
    write_photo(Photo(scene()), tmp_path / "Bonaire.jpg")
    return tmp_path / "Bonaire.jpg"


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
def test_a_photo_names_version_method_weights_and_settings(source, tmp_path, suffix):
    [event] = history(enhance_file(source, tmp_path / f"out.{suffix}", strength=0.7, grey=(10, 90, 99)))
    weights = unmurk.load().card.weights_hash
    settings = {"method": "natural", "weights_sha256": weights, "strength": 0.7, "grey": [10, 90, 99]}
    assert (event["SoftwareAgent"], json.loads(event["Parameters"])) == (AGENT, settings)


def test_no_path_gets_in_and_the_bytes_depend_on_nothing_else(source, tmp_path):
    results = []
    for place, threads in (("Palau", 1), ("Truk", 2)):
        LOOK.save(tmp_path / f"{place}.json")
        write_photo(Photo(np.full((12, 16, 3), 255, np.uint8)), tmp_path / f"{place}.png")
        files = {"correction": tmp_path / f"{place}.json", "mask": tmp_path / f"{place}.png"}
        results.append(enhance_file(source, tmp_path / f"{place}.jpg", threads=threads, **files))
    assert results[0].read_bytes() == results[1].read_bytes()
    assert list(json.loads(history(results[0])[0]["Parameters"])) == ["correction_sha256", "mask_sha256"]


def test_a_history_is_extended_and_stripping_keeps_only_unmurks_part(source, tmp_path):
    exiftool("-overwrite_original", "-History={Action=saved,Parameters=/dives/Bonaire}", "-Rating=4", source)
    first = enhance_file(source, tmp_path / "first.jpg")
    assert [event["Action"] for event in history(first)] == ["saved", "edited"]
    exiftool("-overwrite_original", "-XMP:City=Bonaire", first)  # This rewrites the events as elements.
    second = enhance_file(first, tmp_path / "second.jpg", strength=0, strip_location=True)
    assert [json.loads(event["Parameters"]).get("strength") for event in history(second)] == [None, 0]
    assert b"Bonaire" not in second.read_bytes()
    assert exiftool("-s3", "-Rating", second).strip() == b"4"


@pytest.mark.parametrize("budget", [700, 2000, 4000, 20000])
def test_a_byte_budget_holds_and_keeps_the_history_if_it_has_room(source, tmp_path, budget):
    exiftool("-overwrite_original", f"-Description={'coral ' * 2000}", source)
    result = enhance_file(source, tmp_path / "out.webp", max_bytes=budget)
    assert result.stat().st_size <= budget
    assert len(history(result)) == (budget >= 4000)


@given(st.lists(st.text(), min_size=1, max_size=3), st.sampled_from([b"", b"junk", b"<a>\0"]))
def test_any_name_stays_text_in_a_history(names, packet):
    statements = [Statement.of("1.0", {"method": name}) for name in names]
    for statement in statements:
        packet = xmp.with_events(packet, [statement])
    assert xmp.own_history(packet) == xmp.with_events(b"", statements)
    assert Statement.all_in("; ".join(map(str, statements))) == statements


def test_a_cameras_malformed_packet_is_kept(tmp_path, scene):
    start = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description Camera:Yaw="12"/>'
    write_photo(Photo(scene(), xmp=start + b"</rdf:RDF></x:xmpmeta>"), tmp_path / "a.png")
    packet = read_photo(enhance_file(tmp_path / "a.png", correction=LOOK)).xmp
    assert packet.startswith(start)
    assert AGENT.encode() in packet


def test_a_photos_own_distance_is_named_and_the_others_do_not_matter(source, tmp_path):
    results = []
    for other in (1, 2):
        (tmp_path / "log.csv").write_text(f"file,altitude\nBonaire.jpg,2.5\nother.jpg,{other}\n")
        results.append(
            enhance_file(source, tmp_path / f"{other}.jpg", method="sea-thru", altitudes=tmp_path / "log.csv")
        )
    assert results[0].read_bytes() == results[1].read_bytes()
    assert json.loads(history(results[0])[0]["Parameters"]) == {"method": "sea-thru", "distance": 2.5}


@pytest.mark.parametrize("options", [{"warmth": 0.25}, {"method": "sea-thru", "distance": 2}])
def test_a_look_records_its_fit_and_the_hash_that_its_results_carry(source, tmp_path, options):
    unmurk.fit(source, **options).save(tmp_path / "look.json")
    origin = Correction.load(tmp_path / "look.json").origin
    assert (origin["command"], origin["pictures"], origin["method"]) == ("fit", 1, options.get("method", "natural"))
    assert origin.get("warmth") == options.get("warmth")
    assert "Bonaire" not in (tmp_path / "look.json").read_text()
    [event] = history(enhance_file(source, correction=tmp_path / "look.json", distance=options.get("distance")))
    assert json.loads(event["Parameters"])["correction_sha256"] == origin["sha256"]


def test_a_look_records_its_calibration():
    patches = (255 * COLORCHECKER * [0.5, 0.8, 0.9]).astype(np.uint8).reshape(4, 6, 3).repeat(20, 0).repeat(20, 1)
    origin = unmurk.calibrate(patches, corners=[(10, 10), (110, 10), (110, 70), (10, 70)]).origin
    assert (origin["command"], origin["chart"], origin["patches_used"]) == ("calibrate", "24-patch ColorChecker", 24)
    assert origin["ciede2000"]["after"] <= origin["ciede2000"]["left_one_out"] < origin["ciede2000"]["before"]


def film(path, tags):
    with av.open(path, "w") as container:
        container.metadata.update(tags)
        stream = container.add_stream("libx264", 25, width=64, height=48)
        for picture in np.random.default_rng(0).integers(0, 200, (6, 48, 64, 3), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode())
    return path


def tags(path):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_entries", "format_tags:program_tags", path]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    parts = [found["format"], *found.get("programs", [])]
    return {name.lower(): value for part in parts for name, value in part.get("tags", {}).items()}


@pytest.mark.parametrize(
    ("suffix", "tag"),
    [("mp4", "encoder"), ("mov", "encoder"), ("mkv", "encoded_by"), ("avi", "encoded_by"), ("ts", "service_provider")],
)
def test_a_clip_has_a_tag_that_stripping_extends(tmp_path, suffix, tag):
    source = film(tmp_path / f"a.{suffix}", {"comment": "Bonaire"})
    first = enhance_file(source, tmp_path / f"first.{suffix}", correction=LOOK, warmth=0.5)
    [statement] = Statement.all_in(tags(first)[tag])
    assert (statement.agent, json.loads(statement.parameters)["warmth"]) == (AGENT, 0.5)
    assert suffix == "ts" or tags(first)["comment"] == "Bonaire"
    second = enhance_file(first, tmp_path / f"b.{suffix}", method="none", strip_location=True)
    assert tags(second)[tag] == f"{statement}; " * (suffix != "ts") + f'{AGENT} {{"method":"none"}}'
    assert b"Bonaire" not in second.read_bytes()


def test_a_live_recording_has_one_and_the_original_has_none(tmp_path):
    paths, raw = [tmp_path / f"out.{suffix}" for suffix in ("mp4", "mkv", "ts")], tmp_path / "raw.mkv"
    sliders = dict.fromkeys(["exposure", "contrast", "highlights", "shadows", "blacks", "tint", "warmth"], 0.123456789)
    treatment = Treatment.of(correction=LOOK, **sliders)  # More than MPEG-TS has room for.
    enhance_live(str(film(tmp_path / "a.mp4", {})), list(map(str, paths)), treatment, record_original=raw)
    said = [any(value.startswith(AGENT) for value in tags(path).values()) for path in (*paths, raw)]
    assert said == [True, True, True, False]
