"""Pixels: depth, alpha, orientation, unusual layouts and bad files."""

import io
import os
import struct
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageOps

from unmurk.errors import UnmurkError
from unmurk.image import from_float, to_float, upright
from unmurk.media.formats import heic
from unmurk.media.photo import Photo, read_photo, write_photo
from unmurk.pipeline.light import read_rgb8

SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".heic", ".avif"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("photos")


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max + 1, shape, dtype)


def distance(first, second):
    assert first.shape == second.shape
    return 255 * np.abs(to_float(first) - to_float(second)).mean()


def rewritten(photo, path, **options):
    write_photo(photo, path, **options)
    return read_photo(path)


@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.integers(1, 4),
    st.sampled_from([np.uint8, np.uint16]),
    st.sampled_from([".png", ".TIF"]),
)
def test_lossless_formats_keep_every_sample(folder, height, width, channels, dtype, suffix):
    samples, path = noise(height, width, channels, dtype=dtype), folder / f"récif{suffix}"
    again = rewritten(Photo.of(samples), path)
    theirs = tifffile.imread(path) if suffix == ".TIF" else imagecodecs.png_decode(path.read_bytes())
    assert np.array_equal(theirs.reshape(samples.shape), samples)
    assert np.array_equal(again.samples(again.bits), samples)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_each_orientation_keeps_its_stored_pixels(scene, folder, suffix):
    stored, path = scene(67, 101), folder / f"turned{suffix}"
    for orientation in range(1, 9):
        again = rewritten(Photo(stored, orientation), path)
        assert again.orientation == orientation
        assert distance(again.pixels, stored) < 4
        if suffix == ".heic":
            shown = np.asarray(pillow_heif.open_heif(path))
        else:
            with PIL.Image.open(path) as picture:
                shown = np.asarray(ImageOps.exif_transpose(picture))
        assert distance(shown, upright(stored, orientation)) < 4
        assert distance(read_rgb8(path), shown) < 1


def test_a_heic_too_large_for_one_picture_is_tiled(scene, folder, monkeypatch):
    monkeypatch.setattr(heic, "_MOST_PIXELS", 1000)
    monkeypatch.setattr(heic, "_TILE", 64)
    again = rewritten(Photo(scene(100, 150), 6), folder / "tiled.heic")
    assert again.orientation == 6
    assert distance(again.pixels, scene(100, 150)) < 3


@pytest.mark.parametrize("suffix", [".heic", ".avif"])
@pytest.mark.parametrize(("depth", "stored"), [(None, 10), (10, 10), (12, 12)])
def test_deep_stays_deep(folder, suffix, depth, stored):
    ramp = np.linspace(20000, 28000, 256).astype(np.uint16)[None, :, None] * np.ones((16, 1, 3), np.uint16)
    again = rewritten(Photo(ramp, depth=depth), folder / f"deep{suffix}", quality=100)
    assert again.bits == stored
    assert len(np.unique(again.pixels[..., 1])) > 100  # 8 bits would leave 32.
    assert distance(again.pixels, ramp) < 0.2


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".heic", ".avif"])
def test_alpha_survives(scene, folder, suffix):
    alpha = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (48, 1))
    again = rewritten(Photo(scene(48, 64), alpha=alpha), folder / f"alpha{suffix}")
    assert distance(again.alpha, alpha) <= (0.5 if suffix == ".heic" else 0)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_grey_avif_stays_grey_and_meets_a_budget(scene, folder, dtype):
    photo = Photo.of(from_float(to_float(scene())[..., 1], dtype))
    assert rewritten(photo, folder / "grey.avif").grey
    small = rewritten(photo, folder / "grey.avif", max_bytes=1500)
    assert distance(small.pixels, photo.pixels) < 5
    assert np.ptp(small.pixels, axis=2).max() == 0


def test_jpeg_lays_transparency_on_white_and_says_so(scene, folder):
    notes = write_photo(Photo(scene(16, 16), alpha=np.zeros((16, 16), np.uint8)), folder / "flat.jpg")
    assert read_rgb8(folder / "flat.jpg").min() == 255
    assert "transparency" in notes[0]


@pytest.mark.parametrize(("mode", "key"), [("RGB", (9, 9, 9)), ("L", 9), ("I;16", 9), ("P", 9)])
def test_a_transparent_colour_becomes_alpha(folder, mode, key):
    picture = PIL.Image.new(mode, (2, 1), 200)
    if mode == "P":
        picture.putpalette(bytes(range(256)) * 3)
    picture.putpixel((0, 0), key)
    picture.save(folder / "keyed.png", transparency=key)
    assert (read_photo(folder / "keyed.png").alpha > 0).tolist() == [[False, True]]


@pytest.mark.parametrize(
    "layout",
    [
        {"compression": "lzw", "predictor": True},
        {"byteorder": ">", "bigtiff": True, "tile": (16, 16), "compression": "zlib"},
        {"byteorder": ">"},
        {"planarconfig": "separate"},
    ],
)
def test_every_tiff_layout_gives_the_same_pixels(folder, layout):
    pixels = noise(20, 30, 3)
    stored = pixels.transpose(2, 0, 1) if "planarconfig" in layout else pixels
    tifffile.imwrite(folder / "layout.tif", stored, photometric="rgb", **layout)
    write_photo(read_photo(folder / "layout.tif"), folder / "plain.tif")
    assert np.array_equal(tifffile.imread(folder / "plain.tif"), pixels)


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("CMYK", "a.jpg", {"quality": 100}),
        ("RGB", "a.jpg", {"progressive": True}),
        ("RGB", "a.jpg", {"keep_rgb": True}),
        ("CMYK", "a.tif", {}),
        ("P", "a.tif", {}),
        ("1", "a.tif", {"compression": "group4"}),
        ("YCbCr", "a.tif", {}),
        ("LAB", "a.tif", {}),
        ("RGB", "a.tif", {"compression": "jpeg"}),
        ("P", "a.png", {}),
        ("P", "a.bmp", {}),
    ],
)
def test_colour_models_read_as_pillow_shows_them(scene, folder, mode, name, options):
    PIL.Image.fromarray(scene(32, 48)).convert(mode).save(folder / name, **options)
    with PIL.Image.open(folder / name) as picture:
        assert distance(read_rgb8(folder / name), np.asarray(picture.convert("RGB"))) < 1


def test_unusual_tiff_samples(folder):
    def read(samples, **options):
        tifffile.imwrite(folder / "odd.tif", samples, **options)
        return read_photo(folder / "odd.tif")

    assert read(np.full((2, 2), 65535, np.uint16), photometric="miniswhite").pixels.max() == 0
    assert read(np.full((2, 2), 4095, np.uint16), bitspersample=12).pixels.min() == 65535
    half = read(np.full((2, 2, 4), [50, 50, 50, 128], np.uint8), photometric="rgb", extrasamples=["assocalpha"])
    assert (half.pixels == 100).all()
    floats = read(np.full((2, 2, 3), 0.25), photometric="rgb")
    assert rewritten(floats, folder / "float.tif").pixels.tolist() == np.full((2, 2, 3), 0.25).tolist()
    for samples, cause in [(np.zeros((2, 8, 8), np.uint8), "several pages"), (np.zeros((2, 2), np.int16), "int16")]:
        with pytest.raises(UnmurkError, match=cause):
            read(samples, photometric="minisblack")
    with pytest.raises(UnmurkError, match=r"odd\.tif.*0\.\.1") as raised:
        read(np.full((2, 2), 200.0))
    assert not isinstance(raised.value, ValueError)  # The file is at fault, not the call.


def test_jpeg_and_webp_keep_their_kind_of_compression(scene, folder):
    for subsampling, name in enumerate(["444", "422", "420"]):
        PIL.Image.fromarray(scene()).save(folder / "a.jpg", subsampling=subsampling)
        assert rewritten(read_photo(folder / "a.jpg"), folder / "b.jpg").chroma == name
    PIL.Image.fromarray(scene()).save(folder / "a.webp", lossless=True)
    assert np.array_equal(rewritten(read_photo(folder / "a.webp"), folder / "b.webp").pixels, scene())


def test_mpo_keeps_every_view_but_no_preview(scene, folder):
    left, right = (PIL.Image.fromarray(scene(seed=seed)) for seed in (0, 1))
    left.save(folder / "pair.mpo", save_all=True, append_images=[right], quality=95)
    write_photo(read_photo(folder / "pair.mpo"), folder / "again.mpo")
    with PIL.Image.open(folder / "again.mpo") as pair:
        pair.seek(1)
        assert distance(np.asarray(pair), scene(seed=1)) < 3
    assert "first of its 2" in write_photo(read_photo(folder / "pair.mpo"), folder / "one.png")[0]
    left.save(folder / "camera.jpg", "MPO", save_all=True, append_images=[right.resize((40, 30))])
    write_photo(read_photo(folder / "camera.jpg"), folder / "again.jpg")
    assert b"MPF" not in (folder / "again.jpg").read_bytes()


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".bmp"])
def test_a_cut_or_damaged_file_gets_one_line_and_no_noise(scene, folder, suffix, capfd):
    path = folder / f"cut{suffix}"
    write_photo(Photo(scene(), 6), path)
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for length in (1, 14, 40, len(whole) // 2, len(whole) * 9 // 10):
        path.write_bytes(whole[:length])
        with pytest.raises(UnmurkError, match=r"^cannot read .*cut\.\w+: it is [^\n]+$"):
            read_photo(path)
    for _ in range(30):
        damaged = bytearray(whole)
        damaged[random.integers(min(600, len(whole)))] ^= 1 << random.integers(5)
        path.write_bytes(damaged)
        try:
            write_photo(read_photo(path), folder / "saved.jpg")
        except UnmurkError as error:
            assert "\n" not in str(error)
    assert capfd.readouterr().err == ""


def test_a_jpeg_without_its_end_marker_is_whole(scene, folder):
    content = io.BytesIO()
    PIL.Image.fromarray(scene()).save(content, "JPEG")
    (folder / "open.jpg").write_bytes(content.getvalue()[:-2])
    assert np.array_equal(read_rgb8(folder / "open.jpg"), np.asarray(PIL.Image.open(content)))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", b"", "empty"),
        ("a.jpg", b"hello", "not a JPEG"),
        ("a.orf", b"hello" * 99, "LibRaw"),
        ("a.GPR", b"II*\0" * 99, "GoPro RAW; convert it to DNG"),
        ("a.jxl", b"\xff\x0a", "JPEG XL; export it"),
        ("b", None, "No such|not found|cannot find"),
    ],
)
def test_what_is_no_photo_is_named(folder, name, content, cause):
    if content is not None:
        (folder / name).write_bytes(content)
    with pytest.raises(UnmurkError, match=cause):
        read_photo(folder / name)


@pytest.mark.parametrize("suffix", [".png", ".webp", ".avif"])
def test_an_animation_is_refused_rather_than_cut_to_one_frame(scene, folder, suffix):
    first, second = (PIL.Image.fromarray(scene(16, 16, seed)) for seed in (0, 1))
    first.save(folder / f"moving{suffix}", save_all=True, append_images=[second])
    with pytest.raises(UnmurkError, match="animation"):
        read_photo(folder / f"moving{suffix}")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".heic", ".avif"])
def test_the_pixel_limit_is_read_from_the_header(scene, folder, suffix):
    path = folder / f"vast{suffix}"
    write_photo(Photo(scene(202, 202)), path)
    code = {".jpg": ">HH", ".tif": "<I"}.get(suffix, ">II")
    old, new = (struct.pack(code, *[side] * (len(code) - 1)) for side in (202, 60_000))
    content = bytearray(path.read_bytes().replace(old, new, 2))
    if suffix == ".png":
        content[29:33] = zlib.crc32(content[12:29]).to_bytes(4, "big")
    path.write_bytes(content)
    with pytest.raises(UnmurkError, match="60000 x 60000 it is past the limit of 500 megapixels"):
        read_photo(path)


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".avif"])
def test_a_budget_is_met_and_used(scene, folder, suffix):
    photo, path = Photo(scene(120, 160), 6, xmp=b"<x>" + bytes(9000) + b"</x>"), folder / f"thin{suffix}"
    for budget, whole in ((2500, True), (560, None)):
        notes = write_photo(photo, path, max_bytes=budget)
        again = read_photo(path)
        assert 0.85 * budget < path.stat().st_size <= budget
        assert again.orientation == 6
        assert (again.pixels.shape == photo.pixels.shape) == (not any("reduced" in note for note in notes))
        assert not whole or again.pixels.shape == photo.pixels.shape
    before = path.read_bytes()
    with pytest.raises(UnmurkError, match="more than 30"):
        write_photo(photo, path, max_bytes=30)
    assert path.read_bytes() == before


def test_transparency_is_reduced_with_the_picture(scene, folder):
    alpha = np.tile(np.repeat(np.uint8([0, 255]), 600), (900, 1))
    small = rewritten(Photo(np.tile(scene(90, 120), (10, 10, 1)), alpha=alpha), folder / "thin.avif", max_bytes=900)
    assert len(small.alpha) < 900
    assert (small.alpha[:, 0].max(), small.alpha[:, -1].min()) == (0, 255)


def test_raw_is_developed_deep_wide_and_without_automatic_brightness(data, folder, capfd):
    pytest.importorskip("rawpy")
    photo = read_photo(data / "formats/raw/colorchart.dng")
    assert photo.pixels.dtype == np.uint16
    assert "Display P3".encode("utf-16-be") in photo.icc
    assert b"Kiss X4" in photo.exif
    assert (photo.pixels == 65535).mean() < 0.005
    (folder / "cut.dng").write_bytes((data / "formats/raw/colorchart.dng").read_bytes()[:2_000_000])
    with pytest.raises(UnmurkError, match="cut short"):
        read_photo(folder / "cut.dng")
    assert capfd.readouterr().err == "" or os.name == "nt"


@pytest.mark.parametrize("side", [64, 40_000])
def test_raw_keeps_its_orientation_and_obeys_the_pixel_limit(folder, side):
    pytest.importorskip("rawpy")
    dng = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (274, "H", 1, 6)]
    tifffile.imwrite(folder / "made.DNG", noise(48, 64), photometric="cfa", extratags=dng, metadata=None)
    if side == 64:
        photo = read_photo(folder / "made.DNG")
        assert (photo.pixels.shape, photo.orientation) == ((48, 64, 3), 6)
        return
    with tifffile.TiffFile(folder / "made.DNG", mode="r+") as file:
        for name in ("ImageWidth", "ImageLength"):
            file.pages.first.tags[name].overwrite(side)
    with pytest.raises(UnmurkError, match="past the limit"):
        read_photo(folder / "made.DNG")


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"subsampling": 0}])
def test_a_jpeg_that_lost_its_middle_is_not_filled_with_grey(scene, folder, options):
    picture, path = scene(), folder / "a.jpg"
    picture[-24:] = 128
    for progressive in (True, False):
        PIL.Image.fromarray(picture).save(path, progressive=progressive, **options)
        assert (read_photo(path).pixels[-1] == 128).all()
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2] + content[-2:])
    with pytest.raises(UnmurkError, match="missing"):
        read_photo(path)


def test_a_tiff_never_loses_a_full_picture_to_its_preview(scene, folder):
    full, preview = (scene(), {}), (scene(12, 16), {"subfiletype": 1})
    for pages in ([full, preview, full], [(preview[0], preview[1] | {"subifds": 1}), full]):
        with tifffile.TiffWriter(folder / "a.tif") as file:
            for pixels, options in pages:
                file.write(pixels, metadata=None, **options)
        with pytest.raises(UnmurkError, match=r"several pages|only a preview"):
            read_photo(folder / "a.tif")


def test_a_heic_is_the_same_on_any_number_of_threads(scene, folder):
    for threads in (None, 1, 3):
        write_photo(Photo(scene(200, 300)), folder / f"{threads}.heic", threads=threads)
    assert len({read_photo(folder / f"{threads}.heic").pixels.tobytes() for threads in (None, 1, 3)}) == 1


def test_linear_and_hdr_files_are_shown_as_ordinary_ones(scene, folder):
    linear = Photo(from_float(to_float(scene()) ** 2.2, np.uint16), native=((b"gAMA", (100_000).to_bytes(4, "big")),))
    write_photo(linear, folder / "linear.png")
    assert distance(read_rgb8(folder / "linear.png"), scene()) < 0.5
    # BT.2408's grey card, at 18% of diffuse white.
    write_photo(Photo(np.full((2, 2, 3), 0.38 * 65535, np.uint16), cicp=(9, 16)), folder / "pq.png")
    assert read_rgb8(folder / "pq.png") == pytest.approx(0.42 * 255, abs=4)


@pytest.mark.parametrize("size", [(1, 1), (9, 17), (33, 47), (300, 400)])
def test_a_heic_of_any_size_shows_no_loss_by_default(size, scene, folder):
    pixels = scene(300, 400)[: size[0], : size[1]]
    assert distance(rewritten(Photo(pixels), folder / "default.heic").pixels, pixels) < 1.5
