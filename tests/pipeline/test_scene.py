"""Only the scene is analysed, and only the scene is changed, through every interface."""

import av
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import unmurk
from unmurk import Correction
from unmurk.cli import main
from unmurk.scene.value import Scene

BRIGHTER = Correction(bias=[0.2] * 3)
METHODS = ["natural", "vivid", "fusion", "mlle", "ccl-net-fast"]


def framed(picture, level=0):
    return np.pad(picture, ((12, 12), (20, 20), (0, 0)), constant_values=level)


def unframed(picture):
    return picture[12:-12, 20:-20]


def disc(shape):
    rows, columns = np.indices(shape[:2])
    return np.hypot(rows - shape[0] / 2, columns - shape[1] / 2) < min(shape[:2]) / 2 - 2


def write_clip(path, frames):
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 10, width=frames[0].shape[1], height=len(frames[0]))
        for frame in [*map(av.VideoFrame.from_ndarray, frames), None]:
            container.mux(stream.encode(frame))
    return path


def frames_of(path):
    with av.open(path) as container:
        return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)], int)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("level", [0, 255])
def test_a_border_changes_nothing_and_is_not_changed(scene, method, level):
    result = unmurk.enhance(framed(scene(60, 80), level), method, warmth=0.2)
    assert np.array_equal(result, framed(unmurk.enhance(scene(60, 80), method, warmth=0.2), level))


@pytest.mark.parametrize("method", METHODS)
def test_what_a_mask_hides_neither_changes_nor_sways_the_rest(scene, method):
    mask = np.ones((60, 80), bool)
    mask[20:, 30:50] = False
    arms = [np.where(mask[..., None], scene(60, 80), scene(60, 80, seed)[..., ::-1]) for seed in (1, 2)]
    first, second = (unmurk.enhance(arm, method, mask=mask) for arm in arms)
    assert np.array_equal(first[mask], second[mask])
    assert np.array_equal(first[~mask], arms[0][~mask])


@pytest.mark.parametrize("mode", ["L", "1", "RGB"])
def test_a_mask_file_lies_as_the_photo_is_shown_and_may_be_smaller(scene, tmp_path, mode):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(scene()).save(tmp_path / "a.png", exif=exif)
    mask = np.full((80, 60), 255, np.uint8)
    mask[:20] = 0
    Image.fromarray(mask).convert(mode).save(tmp_path / "mask.png")
    result = unmurk.enhance_file(tmp_path / "a.png", mask=tmp_path / "mask.png", correction=BRIGHTER)
    changed = (np.asarray(Image.open(result)) != scene()).any(axis=2)
    assert not changed[:, :40].any()
    assert changed[:, 40:].all()


@pytest.mark.parametrize(
    ("mask", "cause"), [(np.ones((50, 50)), "proportions"), (np.zeros((3, 4)), "no scene"), (np.ones(3), "H x W")]
)
def test_a_wrong_mask_names_its_fault(scene, mask, cause):
    with pytest.raises(unmurk.UnmurkError, match=cause):
        unmurk.enhance(scene(), mask=mask)


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0.02, 1), st.integers(0, 99))
def test_holes_are_painted_over_with_scene_pixels_only(height, width, share, seed):
    rng = np.random.default_rng(seed)
    mask = rng.random((height, width)) < share
    mask[rng.integers(height), rng.integers(width)] = True
    scene = Scene.of(mask.shape, mask)
    assert np.array_equal(scene.mask(), mask)
    picture = np.where(mask[..., None], rng.uniform(1, 2, (height, width, 3)), 0).astype(np.float32)[scene.box]
    filled = scene.filled(picture, 0.5)
    assert filled.min() >= 1
    assert np.array_equal(filled[mask[scene.box]], picture[mask[scene.box]])


@pytest.mark.parametrize(("nodata", "shift"), [(0, -0.4), (255, 0.6)])
def test_no_data_stays_and_no_scene_pixel_joins_it(scene, tmp_path, nodata, shift):
    reef = disc((120, 160))
    tags = [(42113, "s", 0, str(nodata), True)]
    tifffile.imwrite(tmp_path / "a.tif", np.where(reef[..., None], scene(), np.uint8(nodata)), extratags=tags)
    result = tifffile.imread(unmurk.enhance_file(tmp_path / "a.tif", correction=Correction(bias=[shift] * 3)))
    assert (result[~reef] == nodata).all()
    assert np.abs(result[reef].astype(int) - nodata).min() == 1


def test_a_wholly_transparent_photo_comes_back_as_it_was(scene, tmp_path):
    picture = np.dstack([scene(), np.zeros((120, 160), np.uint8)])
    Image.fromarray(picture).save(tmp_path / "a.png")
    assert np.array_equal(Image.open(unmurk.enhance_file(tmp_path / "a.png")), picture)


def test_a_clips_border_changes_nothing_and_is_not_changed(scene, tmp_path):
    frames = [np.roll(scene(), index, axis=1) for index in range(6)]
    plain, bordered = write_clip(tmp_path / "a.mkv", frames), write_clip(tmp_path / "b.mkv", list(map(framed, frames)))
    wanted, got = (frames_of(unmurk.enhance_file(clip, codec="ffv1")) for clip in (plain, bordered))
    assert np.abs(wanted - got[:, 12:-12, 20:-20]).mean() < 2
    assert got[:, :10].max() == got[:, :, :18].max() == 0


def test_a_mask_holds_in_clips_and_feeds(scene, tmp_path):
    mask, clip = disc((120, 160)), write_clip(tmp_path / "a.mkv", [scene()] * 2)
    change = frames_of(unmurk.enhance_file(clip, codec="ffv1", mask=mask, correction=BRIGHTER)) - frames_of(clip)
    assert not change[:, :, :18].any()
    assert change[:, 30:90, 50:110].min() > 30
    assert np.array_equal(unmurk.LiveEnhancer(mask=mask)(scene())[~mask], scene()[~mask])


def test_a_look_is_fitted_to_the_scene_alone(scene, tmp_path):
    Image.fromarray(scene()).save(tmp_path / "a.png")
    Image.fromarray(framed(scene())).save(tmp_path / "b.png")
    plain, bordered = (unmurk.fit(tmp_path / name).apply(scene()).astype(int) for name in ("a.png", "b.png"))
    assert np.abs(plain - bordered).mean() < 1


def test_a_saved_looks_maps_span_the_whole_frame(scene):
    lamps = Correction(gain=np.linspace(0.5, 1.5, 12).reshape(2, 2, 3))
    result = unmurk.enhance(framed(scene()), correction=lamps)
    assert np.abs(result.astype(int) - framed(unframed(lamps.apply(framed(scene()))))).max() <= 1


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("options", [{}, {"correction": BRIGHTER}])
def test_fewer_bits_come_out_as_the_full_range_does(scene, tmp_path, bits, options):
    (tmp_path / "in").mkdir()
    for depth in (bits, 16):
        tifffile.imwrite(tmp_path / "in" / f"{depth}.tif", np.rint(scene() / 255 * (2**depth - 1)).astype(np.uint16))
    unmurk.enhance_many(tmp_path / "in", tmp_path / "out", **options, method=unmurk.load())
    narrow, full = (tifffile.imread(tmp_path / "out" / f"{depth}.tif") / 257 for depth in (bits, 16))
    assert np.abs(narrow - full).mean() < 0.5


def test_the_bits_can_be_given(tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", scene().astype(np.uint16))
    result = tifffile.imread(unmurk.enhance_file(tmp_path / "a.tif", method="none", bits=12))
    assert np.abs(result / 65535 * 4095 - scene()).max() < 0.1


def test_a_bayer_mosaic_is_refused_with_advice_and_then_developed(scene, tmp_path, capsys):
    colour = scene(240, 320)
    mosaic = colour[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = colour[::2, ::2, 0], colour[1::2, 1::2, 2]
    tifffile.imwrite(tmp_path / "a.tif", mosaic)
    assert main(["enhance", str(tmp_path / "a.tif")]) == 1
    assert "--bayer RGGB" in capsys.readouterr().err
    assert main(["enhance", str(tmp_path / "a.tif"), "--bayer", "rggb", "-m", "none"]) == 0
    assert np.abs(tifffile.imread(tmp_path / "a-unmurk.tif") - colour.astype(int)).mean() < 1


def test_a_12_bit_mosaic_with_blown_highlights_keeps_its_brightness(tmp_path):
    levels = np.where(np.indices((64, 64)).sum(axis=0) % 16 < 8, 4095, 400).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", levels)
    result = tifffile.imread(unmurk.enhance_file(tmp_path / "a.tif", method="none", bayer="RGGB"))
    assert result.mean() / 65535 == pytest.approx(levels.mean() / 4095, abs=0.03)


class Doubtful(unmurk.Enhancer):
    def __init__(self):
        super().__init__(unmurk.load("none").card, unmurk.load("none").runtime)
        self.calls = 0

    def analyse(self, image):
        self.calls += 1
        return BRIGHTER.with_strength(0.1)


@pytest.mark.parametrize("always", [False, True])
def test_holding_back_is_reported_for_photos_and_clips_unless_always(scene, tmp_path, always):
    Image.fromarray(scene()).save(tmp_path / "a.png")
    sources, method = [tmp_path / "a.png", write_clip(tmp_path / "b.mkv", [scene()] * 3)], Doubtful()
    report = unmurk.enhance_many(sources, tmp_path / "out", method=method, always=always, codec="ffv1")
    assert report.held_back == ([] if always else sources)
    assert method.calls == 2, "each is analysed once"
    for result in (np.asarray(Image.open(tmp_path / "out" / "a.png")), frames_of(tmp_path / "out" / "b.mkv")):
        assert result.mean() - scene().mean() == pytest.approx(51 if always else 5, abs=2.5)
