import gc
import re
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from unmurk import Correction, Enhancer, UnmurkError, enhance_file, fit
from unmurk.card import Card
from unmurk.errors import UsageError
from unmurk.media.video.formats import CODECS, result_suffix
from unmurk.media.video.frames import EXACT, display_matrix, side_data
from unmurk.media.video.stills import clip_seconds
from unmurk.methods.enhancer import Runtime
from unmurk.pipeline.output import Output
from unmurk.pipeline.stills import frame_at, sample_frames
from unmurk.pipeline.treatment import Treatment
from unmurk.pipeline.video import enhance_video

REDDER = Treatment.of(correction=Correction(np.diag([1.8, 1, 1])))
TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")
PLACE = "+12.3456+065.4321/"


@pytest.fixture
def make(tmp_path, scene):
    """Writes a slowly panning clip."""

    def make(name="clip.mp4", codec="libx264", pixels="yuv420p", size=(64, 96), frames=12, **more):
        stamps = more.get("stamps", range(0, 40 * frames, 40))
        with av.open(tmp_path / name, "w", container_options=more.get("muxer", {})) as out:
            out.metadata.update(more.get("tags", {}))
            time_base = Fraction(1, 25 if name.endswith(".avi") else 1000)
            video = out.add_stream(codec, 25, more.get("options", {}), time_base=time_base)
            (video.height, video.width), video.pix_fmt, video.thread_count = size, pixels, 1
            for attribute, value in more.get("context", {}).items():
                setattr(video.codec_context, attribute, value)
            more.get("prepare", lambda *_: None)(out, video)
            if "sound" in more:
                sound = out.add_stream(more["sound"], 48000, {"strict": "-2"})
                tone = np.sin(np.arange(48 * (stamps[-1] + 40), dtype=np.float32) / 20)
                samples = av.AudioFrame.from_ndarray(np.stack([tone, tone]) / 2, "fltp", "stereo")
                samples.sample_rate, samples.pts = 48000, 0
                out.mux(sound.encode(samples) + sound.encode())
            picture = scene(*size)
            for index, stamp in enumerate(stamps):
                frame = av.VideoFrame.from_ndarray(np.roll(picture, index, axis=1))
                frame.pts, frame.time_base = stamp, Fraction(1, 1000)
                out.mux(video.encode(frame))
            out.mux(video.encode())
        return tmp_path / name

    return make


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results" / "résultat: 1%d.mp4"


def frames_of(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def rgb(path):
    return np.array([frame.to_ndarray(format="rgb24", interpolation=EXACT) for frame in frames_of(path)], np.float32)


def packets_of(path, kind, index=0):
    with av.open(f"file:{path}") as container:
        return [bytes(packet) for packet in container.demux(**{kind: index}) if packet.size]


def times(path):
    return [frame.pts * frame.time_base for frame in frames_of(path)]


def psnr(first, second):
    return 10 * np.log10(255**2 / max(np.mean(np.square(first - second)), 1e-9))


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
def test_every_container_gives_a_corrected_clip_for_a_phone(make, out, name, codec, pixels, sound, copied):
    source = make(name, codec, pixels, sound=sound, context={"bit_rate": 2_000_000})
    out = out.with_suffix(result_suffix(source.suffix))
    report = enhance_video(source, out, REDDER, Output(quality=90))

    assert (report.frames, report.unreadable_frames) == (12, 0)
    assert psnr(rgb(out), (rgb(source) * [1.8, 1, 1]).clip(0, 255)) > 33
    assert np.diff(np.array(times(out)[1:], float)) == pytest.approx(0.04)
    assert 0 <= times(out)[0] < 0.1
    assert (packets_of(out, "audio") == packets_of(source, "audio")) == copied
    assert any("re-encoded" in note for note in report.notes) != copied
    with av.open(f"file:{out}") as result:
        video = result.streams.video[0]
        wanted = ("hvc1", "yuv420p10le") if "10" in pixels else ("avc1", "yuv420p")
        assert (video.codec_tag, video.pix_fmt.replace("yuvj", "yuv")) == wanted
        assert sum(frame.samples / frame.rate for frame in result.decode(audio=0)) == pytest.approx(0.48, abs=0.06)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("size", [(1, 1), (37, 51)])
def test_every_codec_takes_odd_and_tiny_sizes_quietly(make, out, capfd, codec, size):
    source, out = make("a.mkv", "ffv1", size=size, frames=2), out.with_suffix(".mkv")
    report = enhance_video(source, out, Treatment.of(strength=0), Output(codec=codec))
    result = rgb(out)
    assert psnr(result[:, : size[0], : size[1]], rgb(source)) > 34
    assert (result.shape[1:3] != size) == any("edge is repeated" in note for note in report.notes)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", [".mov", ".mkv", ".webm", ".avi", ".ts"])
def test_other_containers_are_written(make, out, suffix):
    report = enhance_video(make(sound="aac"), out.with_suffix(suffix), REDDER)
    assert len(frames_of(out.with_suffix(suffix))) == 12
    assert packets_of(out.with_suffix(suffix), "audio")
    assert any("re-encoded" in note for note in report.notes) == (suffix == ".webm")


@pytest.mark.parametrize("stamps", [[0], [0, 17, 50, 51, 400, 433, 2900, 2950], [120, 160, 200, 240]])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_timestamps_are_kept(make, out, stamps, name):
    source = make(name, stamps=stamps, sound="aac")
    report = enhance_video(source, out, Treatment.of())
    assert times(out) == times(source)
    assert (report.frames, report.unreadable_frames) == (len(frames_of(source)), 0)


def test_joined_recordings_play_one_after_the_other(make, out, tmp_path):
    parts = [make("a.mts", frames=30, sound="ac3"), make("b.mts", frames=30, size=(48, 64), sound="ac3")]
    (tmp_path / "joined.mts").write_bytes(b"".join(part.read_bytes() for part in parts))
    report = enhance_video(tmp_path / "joined.mts", out, REDDER)
    assert report.frames == 60
    assert 0.02 < min(np.diff(times(out))) <= max(np.diff(times(out))) < 0.15
    assert clip_seconds(out) == pytest.approx(2.45, abs=0.15)
    assert any("size changes" in note for note in report.notes)


@pytest.mark.parametrize("tags", [(1, 1, 1, 1), (6, 2, 6, 6), (5, 1, 5, 1), (9, 1, 9, 18), (9, 1, 9, 16)])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_colour_survives_a_correction_that_does_nothing(make, out, tags, pixels):
    context = dict(zip(TAGS, tags, strict=True)) | {"sample_aspect_ratio": Fraction(4, 3)}
    source = make(pixels=pixels, frames=2, context=context)
    enhance_video(source, out, Treatment.of("none"), Output(quality=90))
    frame = frames_of(out)[0]
    assert tuple(getattr(frame, tag) for tag in TAGS) == tags
    assert frame.format.name == frames_of(source)[0].format.name
    assert psnr(rgb(out), rgb(source)) > 40
    assert np.abs((rgb(out) - rgb(source)).mean(axis=(0, 1, 2))).max() < 0.3
    with av.open(f"file:{out}") as result:
        assert result.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


def test_hdr10_mastering_data_is_kept(make, out):
    display = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=900,300"
    options, context = {"x265-params": f"log-level=none:{display}"}, dict(zip(TAGS, (9, 1, 9, 16), strict=True))
    source = make(codec="libx265", pixels="yuv420p10le", frames=3, options=options, context=context)
    enhance_video(source, out, Treatment.of())
    before, after = (side_data(frames_of(path)[0]) for path in (source, out))
    assert all(after[kind] == before[kind] for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"))


class Witness(Enhancer):
    """Keeps what it is shown, and blackens the top left corner of it."""

    def analyse(self, image):
        self.shown = image
        return Correction(gain=np.pad(np.zeros((2, 2, 3)), ((0, 2), (0, 2), (0, 0)), constant_values=1))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", [False, True])
def test_a_turned_clip_is_judged_upright_and_stays_turned(make, out, degrees, mirror):
    source = make(frames=1, size=(128, 128), prepare=lambda _, video: video.set_display_rotation(degrees, mirror))
    method = Witness(Card("witness", ""), Runtime())
    enhance_video(source, out, Treatment.of(method))
    shown = np.rot90(rgb(source)[0], degrees // 90)[:, :: -1 if mirror else 1]
    assert psnr(method.shown * 255, shown) > 38
    assert psnr(frame_at(source, 0), shown) > 38
    assert frame_at(out, 0)[:40, :40].max() < 6
    assert display_matrix(frames_of(out)[0]) == display_matrix(frames_of(source)[0])


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlaced_stays_interlaced(make, out, tmp_path, order):
    with av.open(tmp_path / "fields.mts", "w") as container:
        video = container.add_stream("libx264", 25, {"flags": "+ildct"}, width=96, height=64)
        graph = av.filter.Graph()
        inlet = graph.add_buffer(template=video, time_base=Fraction(1, 1000))
        graph.link_nodes(inlet, graph.add("setfield", order), graph.add("buffersink"))
        graph.configure()
        for frame in frames_of(make()):
            graph.push(frame)
            container.mux(video.encode(graph.vpull()))
        container.mux(video.encode())
    report = enhance_video(tmp_path / "fields.mts", out, REDDER)
    assert (report.frames, report.unreadable_frames, report.notes) == (12, 0, [])
    assert all(frame.interlaced_frame for frame in frames_of(out))
    with av.open(f"file:{out}") as result, av.open(tmp_path / "fields.mts") as source:
        assert result.streams.video[0].field_order == source.streams.video[0].field_order


@pytest.mark.parametrize("strip", [False, True])
@pytest.mark.parametrize(("name", "suffix"), [("a.mov", ".mov"), ("a.mkv", ".mp4"), ("a.mp4", ".mkv")])
def test_date_place_timecode_and_chapters(make, out, name, suffix, strip):
    def prepare(container, video):
        video.metadata["timecode"] = "01:02:03:04"
        chapter = {"id": 1, "start": 0, "end": 400, "time_base": Fraction(1, 1000), "metadata": {"title": "Wreck"}}
        container.set_chapters([chapter])

    tags = {"creation_time": "2021-03-04T05:06:07.000000Z", "location": PLACE, "comment": f"near {PLACE}"}
    out = out.with_suffix(suffix)
    report = enhance_video(make(name, tags=tags, prepare=prepare), out, REDDER, Output(strip_location=strip))
    with av.open(f"file:{out}") as result:
        found = {key.lower(): value for key, value in (result.metadata | result.streams.video[0].metadata).items()}
        assert [chapter["metadata"]["title"] for chapter in result.chapters()] == ["Wreck"]
    assert (found["creation_time"], found["timecode"]) == (tags["creation_time"], "01:02:03:04")
    assert ("location" in found) == (b"12.345" in out.read_bytes()) == (not strip)
    assert not any("data" in note for note in report.notes)


@pytest.mark.parametrize("strip", [False, True])
def test_a_camcorder_keeps_its_date_in_its_pictures(make, out, tmp_path, strip):
    message = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM" + bytes.fromhex("02 1804201907 1924112540")
    with av.open(make("plain.mts")) as plain, av.open(tmp_path / "avchd.mts", "w") as container:
        video = container.add_stream_from_template(plain.streams.video[0])
        for old in list(plain.demux())[:-1]:
            head, start, picture = bytes(old).rpartition(b"\0\0\1")
            new = av.Packet(head + b"\0\0\1\6\5" + bytes([len(message)]) + message + b"\x80" + start + picture)
            new.pts, new.dts, new.time_base, new.stream = old.pts, old.dts, old.time_base, video
            container.mux(new)
    enhance_video(tmp_path / "avchd.mts", out, REDDER, Output(strip_location=strip))
    with av.open(f"file:{out}") as result:
        assert result.metadata["creation_time"].startswith("2019-07-24T09:25:40")
    assert (message in out.read_bytes()) != strip


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.mts"])
@pytest.mark.parametrize("damage", ["hole", "cut short"])
def test_damage_is_read_through_and_counted(make, out, capfd, name, damage):
    muxer = {"movflags": "faststart"} if name == "a.mp4" else {"cluster_time_limit": "200"}
    source = make(name, frames=75, options={"g": "5", "crf": "5"}, muxer=muxer)
    content = bytearray(source.read_bytes())
    middle, tenth = len(content) // 2 + 99, len(content) // 10
    content[middle : middle + tenth if damage == "hole" else None] = bytes(tenth * (damage == "hole"))
    source.write_bytes(content)
    report = enhance_video(source, out, REDDER)
    assert 25 < report.frames == len(frames_of(out)) < 75
    assert report.unreadable_frames > 0
    if (name, damage) != ("a.mts", "cut short"):  # Nothing in MTS says how long it should have been.
        assert report.frames + report.unreadable_frames == pytest.approx(75, abs=5)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ["missing", "empty", "text", "playlist", "no index", "sound only", "folder"])
def test_what_is_not_a_clip_gets_one_line(make, out, tmp_path, kind):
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
        enhance_video(source, out, REDDER)
    assert not out.parent.exists()


def test_wrong_calls(make, out):
    source = make()
    for destination, options in [
        (source, {}),
        (out.with_suffix(".jpg"), {}),
        (out, {"codec": "divx"}),
        (out, {"codec": "prores"}),
        (out, {"quality": 0}),
    ]:
        with pytest.raises(UsageError):
            enhance_video(source, destination, REDDER, Output(**options))


def test_quality_buys_fidelity_with_size(make, out):
    source, results = make(options={"crf": "0"}), []
    for quality in (1, 50, 100):
        enhance_video(source, out, Treatment.of("none"), Output(quality=quality, codec="H.264"))
        results.append((out.stat().st_size, psnr(rgb(out), rgb(source))))
    assert (np.diff(results, axis=0) > 0).all()


def test_progress_rises_to_the_end_and_frames_are_let_go(make, out):
    seen, alive = [], []

    def progress(done, total):
        seen.append((done, total))
        if len(seen) == 100:
            alive.append(sum(type(thing) is av.VideoFrame for thing in gc.get_objects()))

    source = make(frames=120)
    gc.collect()
    enhance_video(source, out, Treatment.of(), progress=progress)
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx((4.8, 4.8))
    assert alive[0] < 10


@pytest.mark.parametrize("when", [0.2, 0.48])
def test_ctrl_c_leaves_an_earlier_result_alone(make, out, when):
    def progress(done, _):
        if done >= when - 1e-6:
            raise KeyboardInterrupt

    out.parent.mkdir()
    out.write_bytes(b"earlier")
    with pytest.raises(KeyboardInterrupt):
        enhance_video(make(), out, REDDER, progress=progress)
    assert [path.read_bytes() for path in out.parent.iterdir()] == [b"earlier"]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("share", [0.3, 0.99])
def test_a_full_disk_leaves_nothing(make, out, suffix, share):
    resource = pytest.importorskip("resource")
    source, out = make(), out.with_suffix(suffix)
    enhance_video(source, out, REDDER)
    size, usual = out.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    out.unlink()
    with pytest.raises(UnmurkError, match=r"cannot write .*résultat.*too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(size * share), usual[1]))
        try:
            enhance_video(source, out, REDDER)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert not list(out.parent.iterdir())


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mts", "a.avi", "a.h264"])
def test_single_frames(make, name):
    source = make(name, frames=100, options={"g": "30", "crf": "5"})
    frames = rgb(source)

    def index_of(picture):
        return int(np.abs(frames[:96] - picture).mean(axis=(1, 2, 3)).argmin())

    assert clip_seconds(source) == pytest.approx(4, abs=0.1)
    slack = 3 * (name == "a.avi")  # AVI has no display times, so reordered frames come late.
    assert [index_of(frame_at(source, t)) for t in (-1, 0, 0.05, 1.19, 2.5)] == pytest.approx(
        [0, 0, 1, 29, 62], abs=slack
    )
    assert psnr(frame_at(source, 99), frames[-1]) > 38
    assert [index_of(frame) for frame, _ in sample_frames(source, 4)] == pytest.approx([12, 37, 62, 87], abs=slack)


def test_a_recording_whose_clock_starts_late_is_sampled_throughout(make):
    source = make("late.mkv", stamps=range(100_000, 100_480, 40))
    assert clip_seconds(source) == pytest.approx(0.48, abs=0.05)
    assert len({frame.tobytes() for frame, _ in sample_frames(source, 4)}) == 4


def test_a_short_clip_gives_each_frame_once(make):
    assert len(list(sample_frames(make(frames=2), 30))) == 2


def test_a_looks_maps_follow_the_stored_pixels_of_a_turned_clip(make, out):
    turn = {"prepare": lambda _, video: video.set_display_rotation(90)}
    plain, turned = make("plain.mp4"), make("turned.mp4", **turn)
    looks = [fit(clip, sample=6, even_lighting=True, method="none") for clip in (plain, turned)]
    assert np.array_equal(looks[0].gain, looks[1].gain)
    results = []
    for clip in (plain, turned):
        enhance_video(clip, out, Treatment.of(correction=Correction(gain=np.linspace(0.5, 1.5, 12).reshape(2, 2, 3))))
        results.append(rgb(out))
    assert np.array_equal(*results)


def test_the_same_clip_gives_the_same_bytes(make, out):
    source, rng, results = make(), np.random.default_rng(0), set()
    for _ in range(40):
        [rng.bytes(size) for size in rng.integers(100, 60_000, 200)]  # Leaves other rubbish in freed memory each time.
        enhance_video(source, out, REDDER)
        results.add(out.read_bytes())
    assert len(results) == 1


@pytest.mark.parametrize(("codec", "suffix"), [("prores", ".mov"), ("FFV1", ".mkv"), ("h265", ".MP4")])
def test_the_default_name_has_a_container_that_holds_the_codec(make, codec, suffix):
    assert enhance_file(make("a.MP4", frames=2), codec=codec, method="none").name == f"a-unmurk{suffix}"


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_tags_in_an_old_encoding_stop_nothing(make, out, suffix):
    source = make(
        "a.avi", frames=2, tags={"title": "Recif"}, prepare=lambda _, video: video.metadata.update(title="Recif")
    )
    source.write_bytes(source.read_bytes().replace(b"Recif", "Récif".encode("latin-1")))
    assert enhance_video(source, out.with_suffix(suffix), REDDER).frames == 2
    assert re.search(rb"R.{1,3}cif", out.with_suffix(suffix).read_bytes())


def user_data(path):
    content = path.read_bytes()
    at = content.rindex(b"udta") - 4
    return content[at : at + struct.unpack_from(">I", content, at)[0]]


@pytest.mark.parametrize(
    "name",
    ["iphone6_rot90_audio_gps.mov", "iphone14_dolbyvision_hlg10_rot90.MOV", "rotate_and_mirror.mp4", "bt601.mov"],
)
def test_real_clips_come_back_at_strength_0(data, out, name):
    source = data / "formats" / "video" / name
    out = out.with_suffix(source.suffix)
    assert enhance_video(source, out, Treatment.of(strength=0)).unreadable_frames == 0
    before, after = frames_of(source), frames_of(out)
    assert [frame.time for frame in after] == [frame.time for frame in before]
    assert display_matrix(after[0]) == display_matrix(before[0])
    assert [getattr(after[0], tag) for tag in TAGS] == [getattr(before[0], tag) for tag in TAGS]
    assert psnr(*(np.array([f.to_ndarray(format="rgb24") for f in clip[::9]], "f4") for clip in (before, after))) > 40
    assert packets_of(out, "audio") == packets_of(source, "audio")
    with av.open(source) as old, av.open(f"file:{out}") as new:
        wanted = {key: value for key, value in old.metadata.items() if "location" in key or "creation" in key}
        assert wanted.items() <= new.metadata.items()
        assert next(new.decode(audio=0)).time == next(old.decode(audio=0)).time


@pytest.mark.parametrize("strip", [False, True])
def test_gopro_telemetry(data, out, strip):
    source = data / "formats" / "video" / "gopro_max_gpmf.mp4"
    enhance_video(source, out, Treatment.of("none"), Output(quality=1, strip_location=strip))
    assert (b"GPS5" in out.read_bytes()) == (b"+33.1268" in out.read_bytes()) == (not strip)
    with av.open(f"file:{out}") as result:
        assert result.streams.video[0].metadata["timecode"] == "15:44:35:10"
        assert next(result.decode(video=0)).color_range == 2
    if not strip:
        assert packets_of(out, "data") == packets_of(source, "data", 1)
        assert user_data(out) == user_data(source)


def test_an_iphone_loses_only_its_place(data, out):
    source = data / "formats" / "video" / "iphone14_dolbyvision_hlg10_rot90.MOV"
    report = enhance_video(source, out, Treatment.of(), Output(strip_location=True))
    assert b"51.5334" not in out.read_bytes()
    assert b"iPhone 14 Pro" in out.read_bytes()
    assert "not kept: Dolby Vision data" in report.notes


def test_a_heic_is_not_taken_for_a_clip_of_tiles(data, out):
    with pytest.raises(UnmurkError, match="photo"):
        enhance_video(data / "formats" / "heif" / "iphone11_p3_gps.heic", out, REDDER)
