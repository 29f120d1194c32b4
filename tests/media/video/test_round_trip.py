import gc
from fractions import Fraction

import av
import numpy as np
import pytest

from unmurk import Correction, Enhancer, enhance_file, fit
from unmurk.card import Card
from unmurk.media.video.formats import CODECS, result_suffix
from unmurk.media.video.frames import display_matrix, side_data
from unmurk.media.video.stills import clip_seconds
from unmurk.methods.enhancer import Runtime
from unmurk.pipeline.stills import frame_at

TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "sound", "copied"),
    [
        ("a.mp4", "libx264", "yuv420p", "aac", True),
        ("a.MOV", "prores_aw", "yuv422p10le", "pcm_s24le", True),
        ("a.mkv", "libx264", "yuv444p", "flac", True),
        ("a.avi", "mjpeg", "yuvj422p", "pcm_s16le", True),
        ("b.avi", "libx264", "yuv420p", "libmp3lame", True),
        ("c.avi", "rawvideo", "bgr24", "pcm_u8", False),
        ("a.MTS", "libx264", "yuv420p", "ac3", True),
        ("a.webm", "libvpx-vp9", "yuv420p", "libopus", True),
        ("b.webm", "libvpx", "yuv420p", "vorbis", False),
    ],
)
def test_every_container_gives_a_corrected_clip_for_a_phone(
    make, out, name, codec, pixels, sound, copied, enhance, played, psnr
):
    source = make(name, codec, pixels, sound=sound, context={"bit_rate": 2_000_000})
    out = out.with_suffix(result_suffix(source.suffix))
    report = enhance(source, out, quality=90)

    assert (report.frames, report.unreadable_frames) == (12, 0)
    assert psnr(played(out).rgb(), (played(source).rgb() * [1.8, 1, 1]).clip(0, 255)) > 33
    assert np.diff(np.array(played(out).exact_times()[1:], float)) == pytest.approx(0.04)
    assert 0 <= played(out).exact_times()[0] < 0.1
    assert (played(out).packets("audio") == played(source).packets("audio")) == copied
    assert any("re-encoded" in note for note in report.notes) != copied
    with av.open(f"file:{out}") as result:
        video = result.streams.video[0].codec_context
        wanted = ("hvc1", "yuv420p10le") if "10" in pixels else ("avc1", "yuv420p")
        assert (video.codec_tag, video.pix_fmt.replace("yuvj", "yuv")) == wanted
        assert sum(frame.samples / frame.rate for frame in result.decode(audio=0)) == pytest.approx(0.48, abs=0.06)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("size", [(1, 1), (37, 51)])
def test_every_codec_takes_odd_and_tiny_sizes_quietly(make, out, capfd, codec, size, enhance, played, psnr):
    source, out = make("a.mkv", "ffv1", size=size, frames=2), out.with_suffix(".mkv")
    report = enhance(source, out, strength=0, codec=codec)
    result = played(out).rgb()
    assert psnr(result[:, : size[0], : size[1]], played(source).rgb()) > 34
    assert (result.shape[1:3] != size) == any("edge is repeated" in note for note in report.notes)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", [".mov", ".mkv", ".webm", ".avi", ".ts"])
def test_other_containers_are_written(make, out, suffix, enhance, played):
    report = enhance(make(sound="aac"), out.with_suffix(suffix))
    assert len(played(out.with_suffix(suffix)).frames()) == 12
    assert played(out.with_suffix(suffix)).packets("audio")
    assert any("re-encoded" in note for note in report.notes) == (suffix == ".webm")


@pytest.mark.parametrize("stamps", [[0], [0, 17, 50, 51, 400, 433, 2900, 2950], [120, 160, 200, 240]])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_timestamps_are_kept(make, out, stamps, name, enhance, played):
    source = make(name, stamps=stamps, sound="aac")
    report = enhance(source, out, "natural")
    assert played(out).exact_times() == played(source).exact_times()
    assert (report.frames, report.unreadable_frames) == (len(played(source).frames()), 0)


def test_joined_recordings_play_one_after_the_other(make, out, tmp_path, enhance, played):
    parts = [make("a.mts", frames=30, sound="ac3"), make("b.mts", frames=30, size=(48, 64), sound="ac3")]
    (tmp_path / "joined.mts").write_bytes(b"".join(part.read_bytes() for part in parts))
    report = enhance(tmp_path / "joined.mts", out)
    assert report.frames == 60
    assert 0.02 < min(np.diff(played(out).exact_times())) <= max(np.diff(played(out).exact_times())) < 0.15
    assert clip_seconds(out) == pytest.approx(2.45, abs=0.15)
    assert any("size changes" in note for note in report.notes)


@pytest.mark.parametrize("tags", [(1, 1, 1, 1), (6, 2, 6, 6), (5, 1, 5, 1), (9, 1, 9, 18), (9, 1, 9, 16)])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_colour_survives_a_correction_that_does_nothing(make, out, tags, pixels, enhance, played, psnr):
    context = dict(zip(TAGS, tags, strict=True)) | {"sample_aspect_ratio": Fraction(4, 3)}
    source = make(pixels=pixels, frames=2, context=context)
    enhance(source, out, "none", quality=90)
    frame = played(out).frames()[0]
    assert tuple(getattr(frame, tag) for tag in TAGS) == tags
    assert frame.format.name == played(source).frames()[0].format.name
    assert psnr(played(out).rgb(), played(source).rgb()) > 40
    assert np.abs((played(out).rgb() - played(source).rgb()).mean(axis=(0, 1, 2))).max() < 0.3
    with av.open(f"file:{out}") as result:
        assert result.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


def test_hdr10_mastering_data_is_kept(make, out, enhance, played):
    display = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=900,300"
    options, context = {"x265-params": f"log-level=none:{display}"}, dict(zip(TAGS, (9, 1, 9, 16), strict=True))
    source = make(codec="libx265", pixels="yuv420p10le", frames=3, options=options, context=context)
    enhance(source, out, "natural")
    before, after = (side_data(played(path).frames()[0]) for path in (source, out))
    assert all(after[kind] == before[kind] for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"))


class Witness(Enhancer):
    """Keeps what it is shown, and blackens the top left corner of it."""

    def analyse(self, image):
        self.shown = image
        return Correction(gain=np.pad(np.zeros((2, 2, 3)), ((0, 2), (0, 2), (0, 0)), constant_values=1))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", [False, True])
def test_a_turned_clip_is_judged_upright_and_stays_turned(make, out, degrees, mirror, enhance, played, psnr):
    source = make(frames=1, size=(128, 128), prepare=lambda _, video: video.set_display_rotation(degrees, mirror))
    method = Witness(Card("witness", ""), Runtime())
    enhance(source, out, method)
    shown = np.rot90(played(source).rgb()[0], degrees // 90)[:, :: -1 if mirror else 1]
    assert psnr(method.shown * 255, shown) > 38
    assert psnr(frame_at(source, 0), shown) > 38
    assert frame_at(out, 0)[:40, :40].max() < 6
    assert display_matrix(played(out).frames()[0]) == display_matrix(played(source).frames()[0])


@pytest.mark.skipif(not hasattr(av.VideoCodecContext, "field_order"), reason="needs PyAV 18")
@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlaced_stays_interlaced(make, out, tmp_path, order, enhance, played):
    with av.open(tmp_path / "fields.mts", "w") as container:
        video = container.add_stream("libx264", 25, {"flags": "+ildct"}, width=96, height=64)
        graph = av.filter.Graph()
        inlet = graph.add_buffer(template=video, time_base=Fraction(1, 1000))
        graph.link_nodes(inlet, graph.add("setfield", order), graph.add("buffersink"))
        graph.configure()
        for frame in played(make()).frames():
            graph.push(frame)
            container.mux(video.encode(graph.vpull()))
        container.mux(video.encode())
    report = enhance(tmp_path / "fields.mts", out)
    assert (report.frames, report.unreadable_frames, report.notes) == (12, 0, [])
    assert all(frame.interlaced_frame for frame in played(out).frames())
    with av.open(f"file:{out}") as result, av.open(tmp_path / "fields.mts") as source:
        assert result.streams.video[0].codec_context.field_order == source.streams.video[0].codec_context.field_order


def test_quality_buys_fidelity_with_size(make, out, enhance, played, psnr):
    source, results = make(options={"crf": "0"}), []
    for quality in (1, 50, 100):
        enhance(source, out, "none", quality=quality, codec="H.264")
        results.append((out.stat().st_size, psnr(played(out).rgb(), played(source).rgb())))
    assert (np.diff(results, axis=0) > 0).all()


def test_progress_rises_to_the_end_and_frames_are_let_go(make, out, enhance):
    seen, alive = [], []

    def progress(done, total):
        seen.append((done, total))
        if len(seen) == 100:
            alive.append(sum(type(thing) is av.VideoFrame for thing in gc.get_objects()))

    source = make(frames=120)
    gc.collect()
    enhance(source, out, "natural", progress=progress)
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx((4.8, 4.8))
    assert alive[0] < 10


def test_a_looks_maps_follow_the_stored_pixels_of_a_turned_clip(make, out, enhance, played):
    turn = {"prepare": lambda _, video: video.set_display_rotation(90)}
    plain, turned = make("plain.mp4"), make("turned.mp4", **turn)
    looks = [fit(clip, sample=6, even_lighting=True, method="none") for clip in (plain, turned)]
    assert np.array_equal(looks[0].lamps, looks[1].lamps)
    results = []
    for clip in (plain, turned):
        enhance(clip, out, Correction(gain=np.linspace(0.5, 1.5, 12).reshape(2, 2, 3)))
        results.append(played(out).rgb())
    assert np.array_equal(*results)


def test_the_same_clip_gives_the_same_bytes(make, out, enhance):
    source, rng, results = make(), np.random.default_rng(0), set()
    for _ in range(40):
        [rng.bytes(size) for size in rng.integers(100, 60_000, 200)]  # Leaves other rubbish in freed memory each time.
        enhance(source, out)
        results.add(out.read_bytes())
    assert len(results) == 1


@pytest.mark.parametrize(("codec", "suffix"), [("prores", ".mov"), ("FFV1", ".mkv"), ("h265", ".MP4")])
def test_the_default_name_has_a_container_that_holds_the_codec(make, codec, suffix):
    assert enhance_file(make("a.MP4", frames=2), codec=codec, method="none").name == f"a-unmurk{suffix}"


@pytest.mark.parametrize(
    "name",
    ["iphone6_rot90_audio_gps.mov", "iphone14_dolbyvision_hlg10_rot90.MOV", "rotate_and_mirror.mp4", "bt601.mov"],
)
def test_real_clips_come_back_at_strength_0(data, out, name, enhance, played, psnr):
    source = data / "formats" / "video" / name
    out = out.with_suffix(source.suffix)
    assert enhance(source, out, strength=0).unreadable_frames == 0
    before, after = played(source).frames(), played(out).frames()
    assert [frame.time for frame in after] == [frame.time for frame in before]
    assert display_matrix(after[0]) == display_matrix(before[0])
    assert [getattr(after[0], tag) for tag in TAGS] == [getattr(before[0], tag) for tag in TAGS]
    assert psnr(*(np.array([f.to_ndarray(format="rgb24") for f in clip[::9]], "f4") for clip in (before, after))) > 40
    assert played(out).packets("audio") == played(source).packets("audio")
    with av.open(source) as old, av.open(f"file:{out}") as new:
        wanted = {key: value for key, value in old.metadata.items() if "location" in key or "creation" in key}
        assert wanted.items() <= new.metadata.items()
        assert next(new.decode(audio=0)).time == next(old.decode(audio=0)).time
