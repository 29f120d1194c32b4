import re

import av
import numpy as np
import pytest

from unmurk import UnmurkError
from unmurk.errors import UsageError


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.mts"])
@pytest.mark.parametrize("damage", ["hole", "cut short"])
def test_damage_is_read_through_and_counted(make, out, capfd, name, damage, enhance, played):
    muxer = {"a.mp4": {"movflags": "faststart"}, "a.mkv": {"cluster_time_limit": "200"}}.get(name, {})
    source = make(name, frames=75, options={"g": "5", "crf": "5"}, muxer=muxer)
    content = bytearray(source.read_bytes())
    middle, tenth = len(content) // 2 + 99, len(content) // 10
    content[middle : middle + tenth if damage == "hole" else None] = bytes(tenth * (damage == "hole"))
    source.write_bytes(content)
    report = enhance(source, out)
    assert 25 < report.frames == len(played(out).frames()) < 75
    assert report.unreadable_frames > 0
    if (name, damage) != ("a.mts", "cut short"):  # Nothing in MTS says how long it should have been.
        assert report.frames + report.unreadable_frames == pytest.approx(75, abs=5)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ["missing", "empty", "text", "playlist", "no index", "sound only", "folder"])
def test_what_is_not_a_clip_gets_one_line(make, out, tmp_path, kind, enhance):
    source = tmp_path / "bad.mp4"
    contents = {"empty": b"", "text": b"hello" * 99, "playlist": b"ffconcat version 1.0\nfile clip.mp4\n"}
    contents["no index"] = make().read_bytes()[:1500]
    if kind in contents:
        source.write_bytes(contents[kind])
    elif kind == "folder":
        source.mkdir()
    elif kind == "sound only":
        with av.open(source, "w") as container:
            sound, silence = container.add_stream("aac"), av.AudioFrame.from_ndarray(np.zeros((2, 4096), "f4"), "fltp")
            silence.sample_rate = 48000
            container.mux(sound.encode(silence) + sound.encode())
    with pytest.raises(UnmurkError, match=r"^cannot read .*bad\.mp4: [^\n]+$"):
        enhance(source, out)
    assert not out.parent.exists()


def test_wrong_calls(make, out, enhance):
    source = make()
    for destination, options in [
        (source, {}),
        (out.with_suffix(".jpg"), {}),
        (out, {"codec": "divx"}),
        (out, {"codec": "prores"}),
        (out, {"quality": 0}),
    ]:
        with pytest.raises(UsageError):
            enhance(source, destination, **options)


@pytest.mark.parametrize("when", [0.2, 0.48])
def test_ctrl_c_leaves_an_earlier_result_alone(make, out, when, enhance):
    def progress(done, _):
        if done >= when - 1e-6:
            raise KeyboardInterrupt

    out.parent.mkdir()
    out.write_bytes(b"earlier")
    with pytest.raises(KeyboardInterrupt):
        enhance(make(), out, progress=progress)
    assert [path.read_bytes() for path in out.parent.iterdir()] == [b"earlier"]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("share", [0.3, 0.99])
def test_a_full_disk_leaves_nothing(make, out, suffix, share, enhance):
    resource = pytest.importorskip("resource")
    source, out = make(), out.with_suffix(suffix)
    enhance(source, out)
    size, usual = out.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    out.unlink()
    with pytest.raises(UnmurkError, match=r"cannot write .*résultat.*too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(size * share), usual[1]))
        try:
            enhance(source, out)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert not list(out.parent.iterdir())


def test_a_heic_is_not_taken_for_a_clip_of_tiles(data, out, enhance):
    with pytest.raises(UnmurkError, match="photo"):
        enhance(data / "formats" / "heif" / "iphone11_p3_gps.heic", out)


@pytest.mark.parametrize("seed", range(12))
def test_bit_errors_in_a_transport_streams_sound_do_not_lose_the_clip(make, out, enhance, seed):
    source, rng = make("a.ts", frames=50, size=(16, 16), sound="aac"), np.random.default_rng(seed)
    content = bytearray(source.read_bytes())
    headers = [found.start() for found in re.finditer(rb"\xff\xf1|\0\0\x01\xc0", content)][8:]
    for at in rng.choice(headers, 12) + rng.integers(0, 14, 12):
        content[at] ^= 1 << rng.integers(8)
    source.write_bytes(content)
    assert enhance(source, out).frames == 50
