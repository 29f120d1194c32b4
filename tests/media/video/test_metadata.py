import re
import struct
from fractions import Fraction

import av
import pytest

PLACE = "+12.3456+065.4321/"


@pytest.mark.parametrize("strip", [False, True])
@pytest.mark.parametrize(("name", "suffix"), [("a.mov", ".mov"), ("a.mkv", ".mp4"), ("a.mp4", ".mkv")])
def test_date_place_timecode_and_chapters(make, out, name, suffix, strip, enhance):
    def prepare(container, video):
        video.metadata["timecode"] = "01:02:03:04"
        chapter = {"id": 1, "start": 0, "end": 400, "time_base": Fraction(1, 1000), "metadata": {"title": "Wreck"}}
        container.set_chapters([chapter])

    tags = {"creation_time": "2021-03-04T05:06:07.000000Z", "location": PLACE, "comment": f"near {PLACE}"}
    out = out.with_suffix(suffix)
    report = enhance(make(name, tags=tags, prepare=prepare), out, strip_location=strip)
    with av.open(f"file:{out}") as result:
        found = {key.lower(): value for key, value in (result.metadata | result.streams.video[0].metadata).items()}
        assert [chapter["metadata"]["title"] for chapter in result.chapters()] == ["Wreck"]
    assert (found["creation_time"], found["timecode"]) == (tags["creation_time"], "01:02:03:04")
    assert ("location" in found) == (b"12.345" in out.read_bytes()) == (not strip)
    assert not any("data" in note for note in report.notes)


@pytest.mark.parametrize("strip", [False, True])
def test_a_camcorder_keeps_its_date_in_its_pictures(make, out, tmp_path, strip, enhance):
    message = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM" + bytes.fromhex("02 1804201907 1924112540")
    with av.open(make("plain.mts")) as plain, av.open(tmp_path / "avchd.mts", "w") as container:
        video = container.add_stream_from_template(plain.streams.video[0])
        for old in list(plain.demux())[:-1]:
            head, start, picture = bytes(old).rpartition(b"\0\0\1")
            new = av.Packet(head + b"\0\0\1\6\5" + bytes([len(message)]) + message + b"\x80" + start + picture)
            new.pts, new.dts, new.time_base, new.stream = old.pts, old.dts, old.time_base, video
            container.mux(new)
    enhance(tmp_path / "avchd.mts", out, strip_location=strip)
    with av.open(f"file:{out}") as result:
        assert result.metadata["creation_time"].startswith("2019-07-24T09:25:40")
    assert (message in out.read_bytes()) != strip


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_tags_in_an_old_encoding_stop_nothing(make, out, suffix, enhance):
    source = make(
        "a.avi", frames=2, tags={"title": "Recif"}, prepare=lambda _, video: video.metadata.update(title="Recif")
    )
    source.write_bytes(source.read_bytes().replace(b"Recif", "Récif".encode("latin-1")))
    assert enhance(source, out.with_suffix(suffix)).frames == 2
    assert re.search(rb"R.{1,3}cif", out.with_suffix(suffix).read_bytes())


def user_data(path):
    content = path.read_bytes()
    at = content.rindex(b"udta") - 4
    return content[at + 8 : at + struct.unpack_from(">I", content, at)[0]]


@pytest.mark.parametrize("strip", [False, True])
def test_gopro_telemetry(data, out, strip, enhance, played):
    source = data / "formats" / "video" / "gopro_max_gpmf.mp4"
    enhance(source, out, "none", quality=1, strip_location=strip)
    assert (b"GPS5" in out.read_bytes()) == (b"+33.1268" in out.read_bytes()) == (not strip)
    with av.open(f"file:{out}") as result:
        assert result.streams.video[0].metadata["timecode"] == "15:44:35:10"
        assert next(result.decode(video=0)).color_range == 2
    if not strip:
        assert played(out).packets("data") == played(source).packets("data", 1)
        assert user_data(out).removeprefix(user_data(source))[4:8] == b"\xa9enc"


def test_an_iphone_loses_only_its_place(data, out, enhance):
    source = data / "formats" / "video" / "iphone14_dolbyvision_hlg10_rot90.MOV"
    report = enhance(source, out, "natural", strip_location=True)
    assert b"51.5334" not in out.read_bytes()
    assert b"iPhone 14 Pro" in out.read_bytes()
    assert "not kept: Dolby Vision data" in report.notes
