import pytest
from PIL import Image

from unmurk import UnmurkError, enhance_file
from unmurk.media.video.formats import UNREADABLE_CLIPS


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "more", "suffix"),
    [
        ("a.MXF", "mpeg2video", "yuv420p", {"sound": "pcm_s24le"}, ".mov"),
        ("a.flv", "libx264", "yuv420p", {"sound": "aac"}, ".mp4"),
        ("a.MOD", "mpeg2video", "yuv420p", {"sound": "ac3", "format": "vob"}, ".mp4"),
        ("a.y4m", "rawvideo", "yuv420p", {}, ".mp4"),
        ("a.m2v", "mpeg2video", "yuv420p", {}, ".mp4"),
        ("a.osv", "libx264", "yuv420p", {"format": "mp4"}, ".mp4"),
    ],
)
def test_other_cameras_clips_are_clips(make, played, caplog, name, codec, pixels, more, suffix):
    result = enhance_file(make(name, codec, pixels, **more), method="none")
    assert (result.suffix, len(played(result).frames()), caplog.messages) == (suffix, 12, [])
    assert played(result).times()[0] < 0.05
    assert "sound" not in more or played(result).sound_seconds() == pytest.approx(0.48, abs=0.06)


@pytest.mark.parametrize("suffix", UNREADABLE_CLIPS)
def test_a_format_that_cannot_be_read_is_named_with_what_to_do(tmp_path, suffix):
    (source := tmp_path / f"a{suffix.upper()}").write_bytes(bytes(99))
    with pytest.raises(UnmurkError, match=r"it is .+; export it as MP4 or MOV with .+"):
        enhance_file(source, method="none")


def test_a_gif_is_read_only_if_it_is_whole(tmp_path, out, enhance, scene):
    source, pictures = tmp_path / "a.gif", [Image.fromarray(scene(32, 48, seed)) for seed in range(4)]
    pictures[0].save(source, save_all=True, append_images=pictures[1:], duration=40, loop=0, comment="Reef")
    whole = source.read_bytes()
    for size in range(900, len(whole), 97):
        for content in (whole[:size], whole[:size].ljust(len(whole), b"\0"), whole[: size - 1] + b";"):
            source.write_bytes(content)
            with pytest.raises(UnmurkError, match="damaged"):
                enhance(source, out)
    assert not out.exists()
    source.write_bytes(whole + b"padding")
    assert enhance(source, out).frames == 4
