"""Late starts, drop-outs, joined recordings and streams with no clock."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk.errors import UsageError
from unmurk.media.video.clock import Clock
from unmurk.media.video.formats import exact_rate
from unmurk.media.video.stills import clip_seconds

SMALL = {"size": (16, 16)}


def joined(path, *parts):
    path.write_bytes(b"".join(part if isinstance(part, bytes) else part.read_bytes() for part in parts))
    return path


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.flv", "a.ts"])
def test_a_late_clock_starts_at_zero(make, out, enhance, played, name):
    source = make(name, stamps=range(1_800_000, 1_800_480, 40), sound="aac", sound_from=1_800_000)
    report = enhance(source, out)
    assert (report.frames, report.unreadable_frames, report.notes) == (12, 0, [])
    assert played(out).times() == pytest.approx(np.arange(12) * 0.04, abs=0.03)
    lead = [played(path).times()[0] - played(path).packet_times("audio")[0] for path in (source, out)]
    assert lead[1] == pytest.approx(lead[0], abs=0.002)
    assert clip_seconds(out) == pytest.approx(0.5, abs=0.05)


def test_chapters_move_with_a_late_clock(make, out, enhance):
    chapter = {"id": 1, "start": 60_200, "end": 60_400, "time_base": Fraction(1, 1000), "metadata": {"title": "Wreck"}}
    source = make("a.mkv", stamps=range(60_000, 60_480, 40), prepare=lambda file, _: file.set_chapters([chapter]))
    enhance(source, out.with_suffix(".mkv"))
    with av.open(f"file:{out.with_suffix('.mkv')}") as result:
        assert [found["start"] * float(found["time_base"]) for found in result.chapters()] == pytest.approx([0.2])


@pytest.mark.parametrize(("name", "codec", "sound"), [("a.ts", "libx264", "aac"), ("a.mpg", "mpeg2video", "mp2")])
@pytest.mark.parametrize("late", [8, 40])
def test_sound_that_starts_late_is_kept(make, combine, out, enhance, played, name, codec, sound, late):
    stamps = range(0, 1000 * late + 1000, 200)
    whole = make("whole.mkv", codec, stamps=stamps, sound=sound, sound_from=1000 * late, **SMALL)
    source = whole.with_name(name)
    with av.open(whole) as old, av.open(source, "w") as new:  # In the order of time, as a recorder writes it.
        tracks = [new.add_stream_from_template(track) for track in old.streams]
        for packet in sorted((p for p in old.demux() if p.size), key=lambda p: p.dts or 0):
            packet.stream = tracks[packet.stream_index]
            new.mux(packet)
    report = enhance(source, out)
    assert (report.frames, report.unreadable_frames) == (len(stamps), 0)
    assert played(out).sound_seconds() == pytest.approx(0.85, abs=0.06)
    assert played(out).packet_times("audio")[0] - played(out).times()[0] == pytest.approx(late, abs=0.05)


def test_sound_that_is_announced_late_is_kept(make, out, enhance, played, tmp_path):
    silent = make("a.ts", stamps=range(200, 9000, 200), options={"bf": "0"}, **SMALL)
    heard = make("b.ts", stamps=range(9000, 10_000, 200), sound="ac3", sound_from=9000, options={"bf": "0"}, **SMALL)
    assert enhance(joined(tmp_path / "both.ts", silent, heard), out).frames == 49
    assert played(out).packets("audio") == played(heard).packets("audio")
    assert played(out).packet_times("audio")[0] == pytest.approx(8.8, abs=0.05)


@pytest.mark.parametrize("suffix", [".ts", ".m2ts"])
@pytest.mark.parametrize(
    "second",
    [
        {"muxer": {"mpegts_start_pid": "300"}, "prepare": lambda _, video: setattr(video, "id", 700)},
        {"muxer": {"mpegts_service_id": "7", "mpegts_pmt_start_pid": "99"}, "sound_id": 800},
        {"sound_id": 800},
        {"codec": "mpeg2video", "sound": "mp2", "sound_rate": 32000, "context": {"bit_rate": 2_000_000}},
    ],
)
def test_joined_recordings_are_whole_and_in_sync(make, out, enhance, played, tmp_path, suffix, second):
    first, other = make(f"a{suffix}", frames=25, sound="ac3"), make("b.ts", frames=25, **{"sound": "ac3"} | second)
    report = enhance(joined(tmp_path / f"all{suffix}", first, other, first), out, red=1, quality=90)
    assert (report.frames, report.unreadable_frames) == (75, 0)
    assert played(out).psnr(np.concatenate([played(path).rgb() for path in (first, other, first)])) > 35
    assert 0.03 < min(np.diff(played(out).times())) <= max(np.diff(played(out).times())) < 0.12
    assert played(out).sound_seconds() == pytest.approx(3.05, abs=0.1)
    assert played(out).packet_times("audio")[-1] == pytest.approx(played(out).times()[-1], abs=0.08)
    assert sum("another recording starts" in note for note in report.notes) == 2
    assert any("re-encoded" in note for note in report.notes) == ("codec" in second)


def test_sound_that_changes_its_rate_at_a_join_keeps_its_pitch(make, out, enhance, played, tmp_path):
    parts = [make(f"{rate}.ts", frames=25, sound="aac", sound_rate=rate) for rate in (48000, 32000)]
    assert any("changes format" in note for note in enhance(joined(tmp_path / "both.ts", *parts), out).notes)
    assert played(out).sound_seconds() == pytest.approx(2.08, abs=0.06)


def test_a_recording_cut_in_a_packet_does_not_hide_the_next(make, out, enhance, tmp_path):
    first, second = make("a.ts"), make("b.ts", muxer={"mpegts_start_pid": "300"}, sound="aac")
    assert enhance(joined(tmp_path / "both.ts", first.read_bytes()[:-77], second), out).frames >= 23


@pytest.mark.parametrize(("pause", "kept"), [(5, True), (30, True), (599, True), (7200, False)])
def test_a_drop_out_keeps_later_times_true(make, out, enhance, played, tmp_path, pause, kept):
    later = 2000 + 1000 * pause
    parts = [
        make(f"{start}.ts", stamps=range(start, start + 1000, 40), sound="aac", sound_from=start, **SMALL)
        for start in (1000, later)
    ]
    report = enhance(joined(tmp_path / "dive.ts", *parts), out)
    times, sound = played(out).times(), played(out).packet_times("audio")
    assert times[25] - times[0] == pytest.approx(1 + pause * kept, abs=0.002 if kept else 0.12)
    assert sound[-1] == pytest.approx(times[-1], abs=0.06)
    wanted = {30: "from 0:00:01.0 to 0:00:3", 599: "from 0:00:01.0 to 0:", 7200: "at 0:00:01.0 the clock jumps ahead"}
    assert [wanted[pause] in note for note in report.notes] == [True] * (pause > 10)


@pytest.mark.parametrize("kind", [0xE0, 0xC0])
@pytest.mark.parametrize("bit", [0, 1, 6])
def test_one_spoilt_timestamp_moves_nothing(make, out, enhance, played, kind, bit):
    source = make("a.ts", frames=50, sound="aac", options={"bf": "0"}, **SMALL)
    content = bytearray(source.read_bytes())
    content[content.index(bytes([0, 0, 1, kind]), len(content) // 2) + 10] ^= 1 << bit  # 47 seconds or more.
    source.write_bytes(content)
    assert enhance(source, out).notes == []
    assert np.diff(played(out).times()) == pytest.approx(0.04)
    assert played(out).packet_times("audio")[-1] == pytest.approx(2, abs=0.05)


@given(st.lists(st.tuples(st.integers(-9000, 9000), st.booleans()), max_size=30), st.integers(0, 10**5))
def test_tracks_stay_in_sync_over_any_jumps(jumps, start):
    clock, stated, second = Clock(Fraction(start), may_jump=True), Fraction(start), Fraction(1)
    for jump, has_sound in [(0, True), *jumps]:
        stated += jump
        for _ in range(12):
            before = clock.now
            shifts = {clock.shift_for(track, stated, second, steady=True) for track in "vs"[: 1 + has_sound]}
            assert len(shifts) == 1
            assert before <= stated + shifts.pop() <= before + 600
            stated += second
    assert len(clock.notes) <= 11


@pytest.mark.parametrize(
    ("name", "format", "codec", "pixels", "options", "stated"),
    [
        ("a.mjpeg", "mjpeg", "mjpeg", "yuvj420p", {}, False),
        ("b.mjpg", "mpjpeg", "mjpeg", "yuvj422p", {}, False),
        ("a.h265", "hevc", "libx265", "yuv420p", {"x265-params": "log-level=none:vui-timing-info=0"}, False),
        ("a.H264", "h264", "libx264", "yuv420p", {}, True),
    ],
)
def test_a_bare_stream_says_its_rate_or_is_given_one(
    make, out, enhance, played, name, format, codec, pixels, options, stated
):
    source = make(name, codec, pixels, format=format, options=options)
    report = enhance(source, out)
    assert any("25 a second is assumed; --rate" in note for note in report.notes) != stated
    assert played(out).times() == pytest.approx(np.arange(12) / 25)
    assert clip_seconds(out) == pytest.approx(0.48)
    assert not any("rate" in note for note in enhance(source, out, rate=29.97).notes)
    assert played(out).times() == pytest.approx(np.arange(12) * 1001 / 30000, abs=1e-9)


def test_a_rate_does_not_retime_a_clip_with_timestamps(make, out, enhance, played):
    assert "not used" in enhance(make(), out, rate=60).notes[0]
    assert played(out).times() == pytest.approx(np.arange(12) / 25)


def test_rates_as_people_type_them():
    typed = {23.976: (24000, 1001), 23.98: (24000, 1001), 59.94: (60000, 1001), 30: (30, 1), 6: (6, 1), 0.5: (1, 2)}
    assert {rate: exact_rate(rate).as_integer_ratio() for rate in typed} == typed
    assert all(exact_rate(rate) == rate for rate in range(1, 1001))
    for rate in (0, -1, float("nan"), float("inf")):
        with pytest.raises(UsageError):
            exact_rate(rate)
