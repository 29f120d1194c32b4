"""Files with more than one moving picture and its sound."""

import struct

import av
import numpy as np
import pytest

from unmurk.media.video.descriptions import handler_of
from unmurk.media.video.movie import amend, child, entry_of, packed, track_boxes, with_children, with_entry


def entries(path):
    return [entry_of(track) for track in track_boxes(path).values()]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("stills", [1, 2])
def test_the_moving_track_is_enhanced_and_a_larger_still_is_kept(make, combine, out, enhance, played, name, stills):
    moving, still = make("moving.mp4", frames=58), make("still.mp4", size=(128, 192), frames=stills)
    report = enhance(combine(name, still, moving), out, quality=90)
    assert (report.frames, report.unreadable_frames) == (58, 0)
    assert played(out).psnr((played(moving).rgb() * [1.8, 1, 1]).clip(0, 255)) > 33
    assert np.array_equal(played(out).rgb(1), played(still).rgb())
    assert ["copied as it is" in note for note in report.notes] == [True]
    with av.open(f"file:{out}") as result:
        assert [bool(track.disposition & track.disposition.default) for track in result.streams] == [True, False]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_smaller_moving_track_is_copied(make, combine, out, enhance, played, suffix):
    small, out = make("small.mp4", size=(16, 16)), out.with_suffix(suffix)
    enhance(combine("two.mkv", small, make()), out)
    assert played(out).rgb().shape == (12, 64, 96, 3)
    assert np.array_equal(played(out).rgb(1), played(small).rgb())
    assert played(out).packet_times("video", 1) == pytest.approx(played(small).packet_times("video"))
    assert "further video tracks are left out" in enhance(out, out.with_stem("b"), strip_location=True).notes[0]


@pytest.mark.parametrize("suffix", [".360", ".insv"])
@pytest.mark.parametrize("strip", [False, True])
def test_both_lenses_are_enhanced(make, combine, out, enhance, played, scene, suffix, strip):
    lenses = [make(f"{seed}.mp4", picture=scene(64, 96, seed)) for seed in (1, 2)]
    source = combine("round.mp4", *lenses)
    source = source.rename(source.with_suffix(suffix))
    gyro = b"12.3456 north" + bytes(32)
    trailer = gyro + struct.pack("<2I", len(gyro) + 40, 3) + b"8db42d694ccc418790edff439fe026bf"
    source.write_bytes(source.read_bytes() + trailer)
    report = enhance(source, out, quality=90, strip_location=strip)
    assert (report.frames, report.unreadable_frames, report.notes) == (12, 0, [])
    for track, lens in enumerate(lenses):
        assert played(out).psnr((played(lens).rgb() * [1.8, 1, 1]).clip(0, 255), track) > 33
    assert out.read_bytes().endswith(trailer) == (b"12.3456" in out.read_bytes()) == (not strip)


@pytest.mark.parametrize("kind", [b"djmd", b"rtmd", b"camm", b"mebx", b"gpmd"])
@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
def test_any_data_track_is_kept_unless_the_location_is_stripped(make, combine, out, enhance, played, kind, suffix):
    source, out = combine("a.mp4", make(), data="bin_data"), out.with_suffix(suffix)
    entry = kind, struct.pack(">6xH", 1) + packed([(b"keys", b"depth")])
    references = [(b"tref", packed([(b"cdsc", b"\0\0\0\1"), (b"cdep", b"\0\0\0\7")]))]
    amend(source, {2: lambda track: with_children(with_entry(track, entry), references)}, None)
    assert enhance(source, out).notes == []
    assert played(out).packets("data") == played(source).packets("data")
    assert played(out).packet_times("data") == pytest.approx([0, 0.1, 0.2, 0.3])
    track = track_boxes(out)[2]
    assert (entry_of(track), handler_of(track)) == (entry, b"meta")
    assert child(track, b"tref") == packed([(b"cdsc", b"\0\0\0\1")])  # There is no track 7.
    enhance(source, out, strip_location=True)
    assert b"12.3456" not in out.read_bytes()
    assert kind not in out.read_bytes()


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_klv_telemetry_is_kept(make, combine, out, enhance, played, suffix):
    source, out = combine("rov.ts", make("a.ts"), data="klv"), out.with_suffix(suffix)
    assert not any("not kept" in note for note in enhance(source, out).notes)
    assert len(played(out).packets("data")) == 4
    assert played(out).packets("data") == played(source).packets("data")
    enhance(source, out, strip_location=True)
    assert b"12.3456" not in out.read_bytes()


def test_sound_with_no_decoder_is_kept(make, out, enhance, played):
    source, entry = make(sound="aac"), (b"xpac", struct.pack(">6xH8x2H4xH2x", 1, 2, 16, 48000))
    amend(source, {2: lambda track: with_entry(track, entry)}, None)
    assert enhance(source, out).notes == []
    assert (entries(out)[1], handler_of(track_boxes(out)[2])) == (entry, b"soun")
    assert played(out).packets("audio") == played(source).packets("audio")


def test_ambisonic_sound_still_surrounds(make, out, enhance):
    source, box = make(sound="aac"), (b"SA3D", struct.pack(">2BI2BI2I", 0, 0, 0, 0, 0, 2, 0, 1))
    amend(source, {2: lambda track: with_entry(track, (b"mp4a", entry_of(track)[1] + packed([box])))}, None)
    enhance(source, out)
    assert packed([box]) in entries(out)[1][1]


@pytest.mark.parametrize(("name", "sound", "tag"), [("a.mov", "pcm_s16be", b"twos"), ("a.avi", "pcm_s16le", b"sowt")])
def test_pcm_in_an_mp4_is_described_as_sony_does(make, out, enhance, played, name, sound, tag):
    source = make(name, sound=sound)
    assert enhance(source, out).notes == []
    assert entries(out)[1][0] == tag
    assert b"".join(played(out).packets("audio")) == b"".join(played(source).packets("audio"))
    assert played(out).sound_seconds() == pytest.approx(0.48)


@pytest.mark.parametrize("name", ["iphone6_rot90_audio_gps.mov", "iphone14_dolbyvision_hlg10_rot90.MOV"])
def test_an_iphones_data_tracks_are_kept(data, out, enhance, played, name):
    source, out = data / "formats" / "video" / name, out.with_suffix(".mov")
    assert not any("track" in note for note in enhance(source, out, quality=1).notes)
    assert entries(out)[2:] == entries(source)[2:]
    for track in range(len(entries(source)) - 2):
        assert played(out).packets("data", track) == played(source).packets("data", track)
        assert played(out).packet_times("data", track) == pytest.approx(played(source).packet_times("data", track))


@pytest.mark.parametrize("mask", [None, np.arange(96) < np.full((64, 1), 80)])
def test_two_lenses_get_one_correction(make, combine, out, enhance, played, scene, mask):
    """They share a strip, as lenses overlap, though one looks into far darker water."""
    light, dark = scene(64, 96, 1), scene(64, 96, 2) // 2
    light[:, :32] = dark[:, :32] = np.minimum(light[:, :32], 120)
    lenses = [
        make(f"{n}.mp4", frames=1, picture=picture, options={"crf": "1"}) for n, picture in enumerate((light, dark))
    ]

    def strips(*pictures):
        return np.abs(np.subtract(*(picture[0, 8:-8, 4:24].mean(axis=(0, 1)) for picture in pictures))).max()

    apart = [out.with_stem(lens.stem) for lens in lenses]
    for lens, result in zip(lenses, apart, strict=True):
        enhance(lens, result, "natural", mask=mask, quality=95)
    enhance(combine("round.mp4", *lenses), out, "natural", mask=mask, quality=95)
    together = played(out).rgb(0), played(out).rgb(1)
    assert strips(together[1], played(lenses[1]).rgb()) > 10
    assert strips(*together) < strips(*(played(result).rgb() for result in apart)) / 3


def test_a_lens_that_stops_early_holds_nothing_up(make, combine, out, enhance, played):
    report = enhance(combine("round.mp4", make("a.mp4", frames=30), make("b.mp4", frames=20)), out, "natural")
    assert (report.frames, report.unreadable_frames) == (30, 0)
    assert [len(played(out).frames(track)) for track in (0, 1)] == [30, 20]
