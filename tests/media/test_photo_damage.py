"""Files that end in zeros or claim more pixels than they hold, and good files that look like those."""

import gc
import io
import struct
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile

from unmurk.errors import UnmurkError
from unmurk.media.formats import heic
from unmurk.media.photo import Photo, read_photo, write_photo

DNG = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]


def zero_the_end(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * (1 - share))].ljust(len(content), b"\0"))


@pytest.mark.parametrize(
    ("suffix", "fields"),
    [
        *((suffix, {}) for suffix in (".jpg", ".png", ".webp", ".heic", ".avif")),
        (".webp", {"lossless": True}),
        *((suffix, {"alpha": np.tri(120, 160, dtype=np.uint8) * 255}) for suffix in (".webp", ".heic", ".avif")),
    ],
)
def test_a_file_that_ends_in_zeros_is_refused(scene, tmp_path, suffix, fields):
    path = tmp_path / f"pulled{suffix}"
    write_photo(Photo(scene(120, 160), 6, **fields), path)
    for share in (0.1, 0.3, 0.5, 0.9):
        zero_the_end(path, share)
        with pytest.raises(UnmurkError, match=r"missing|damaged|cut short"):
            read_photo(path)


def test_a_heic_with_a_hole_in_one_tile_is_refused(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(heic, "_MOST_PIXELS", 1000)
    monkeypatch.setattr(heic, "_TILE", 64)
    write_photo(Photo(scene(100, 150)), tmp_path / "a.heic")
    content = bytearray((tmp_path / "a.heic").read_bytes())
    content[-2000:-1488] = bytes(512)
    (tmp_path / "a.heic").write_bytes(content)
    with pytest.raises(UnmurkError, match="zeros"):
        read_photo(tmp_path / "a.heic")


@pytest.mark.parametrize(("suffix", "quality"), [(".webp", 50), (".webp", 100), (".heic", 50), (".avif", 50)])
@pytest.mark.parametrize("level", [0, 128])
def test_a_flat_picture_or_a_padded_file_is_whole(scene, tmp_path, suffix, quality, level):
    pixels, path = np.full((1024, 1024, 3), level, np.uint8), tmp_path / f"flat{suffix}"
    pixels[:32, :32] = scene(32, 32)
    write_photo(Photo(pixels), path, quality=quality)
    path.write_bytes(path.read_bytes() + bytes(4096))
    assert read_photo(path).pixels[-1].mean() == pytest.approx(level, abs=2)


@pytest.mark.parametrize("options", [{}, {"tile": (32, 32)}, {"tile": (32, 32), "jpeg": True}, {"jpeg": True}])
def test_a_dng_that_ends_in_zeros_is_refused_unless_they_are_padding(tmp_path, options):
    pytest.importorskip("rawpy")
    samples, path = np.random.default_rng(0).integers(900, 1100, (128, 128), np.uint16), tmp_path / "a.dng"
    options = {"photometric": "cfa", "extratags": [*DNG, (50717, "H", 1, 4095)], "metadata": None} | options
    if options.pop("jpeg", False):
        side = options.get("tile", (128,))[0]
        parts = samples.reshape(-1, side, 128 // side, side).swapaxes(1, 2).reshape(-1, side, side)
        coded = (imagecodecs.ljpeg_encode(np.ascontiguousarray(part), bitspersample=16) for part in parts)
        tifffile.imwrite(path, coded, shape=(128, 128), dtype="u2", compression="zlib", **options)
        with tifffile.TiffFile(path, mode="r+") as file:
            file.pages.first.tags["Compression"].overwrite(7)
    else:
        tifffile.imwrite(path, samples, **options)
    whole = path.read_bytes()
    path.write_bytes(whole + bytes(8192))
    assert read_photo(path).pixels[-1].min() > 0
    for share in (0.1, 0.5):
        path.write_bytes(whole)
        zero_the_end(path, share)
        with pytest.raises(UnmurkError, match=r"missing|damaged"):
            read_photo(path)


def test_a_dng_that_fades_into_black_is_whole(tmp_path):
    pytest.importorskip("rawpy")
    light = np.linspace(1, -0.5, 128).clip(0)[:, None] ** 2 * np.random.default_rng(0).integers(9000, 9900, (128, 128))
    tifffile.imwrite(tmp_path / "a.dng", light.astype("u2"), photometric="cfa", extratags=DNG, metadata=None)
    assert read_photo(tmp_path / "a.dng").pixels[-1].max() == 0


@pytest.mark.parametrize("compression", ["lzw", "zlib", "packbits", "jpeg", "zstd"])
def test_a_compressed_tiff_that_ends_in_zeros_is_refused(scene, tmp_path, compression):
    for rows in (16, 120):
        tifffile.imwrite(tmp_path / "a.tif", scene(120, 160), compression=compression, rowsperstrip=rows)
        zero_the_end(tmp_path / "a.tif", 0.5)
        with pytest.raises(UnmurkError, match=r"missing|damaged"):
            read_photo(tmp_path / "a.tif")


def claiming(side, format_name, **options):
    content = io.BytesIO()
    PIL.Image.new("RGB", (202, 202), "teal").save(content, format_name, **options)
    code = {"JPEG": ">HH", "TIFF": "<I", "BMP": "<II"}.get(format_name, ">II")
    old, new = (struct.pack(code, *[each] * (len(code) - 1)) for each in (202, side))
    content = bytearray(content.getvalue().replace(old, new, 3))
    if format_name == "PNG":
        content[29:33] = zlib.crc32(content[12:29]).to_bytes(4, "big")
    return content


@pytest.mark.parametrize(
    ("format_name", "options"),
    [
        *((name, {}) for name in ("JPEG", "PNG", "TIFF", "BMP", "AVIF")),
        ("JPEG", {"progressive": True}),
        *(("TIFF", {"compression": name}) for name in ("tiff_lzw", "jpeg")),
    ],
)
def test_a_small_file_that_claims_a_vast_picture_takes_no_memory(tmp_path, format_name, options):
    (tmp_path / "vast").write_bytes(claiming(22_000, format_name, **options))
    tracemalloc.start()
    try:
        with pytest.raises(UnmurkError, match="cannot hold 22000 x 22000"):
            read_photo(tmp_path / "vast")
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "L", {"optimize": True}),
        ("a.jpg", "L", {"progressive": True}),
        ("a.png", "1", {"optimize": True}),
        ("a.png", "L", {"optimize": True}),
        ("a.bmp", "1", {}),
        ("a.avif", "L", {"speed": 10}),
        *(("a.tif", "L", {"compression": name, "strip_size": 2**24}) for name in ("tiff_lzw", "packbits", "jpeg")),
        ("a.tif", "L", {"compression": "tiff_adobe_deflate", "strip_size": 2**24}),
        ("a.tif", "1", {"compression": "group4"}),
    ],
)
def test_the_smallest_true_file_is_read(tmp_path, name, mode, options):
    PIL.Image.new(mode, (2048, 2048)).save(tmp_path / name, **options)
    assert read_photo(tmp_path / name).pixels.shape == (2048, 2048, 3)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".heic", ".avif"])
def test_a_file_can_be_moved_while_its_photo_or_its_error_is_held(scene, tmp_path, suffix):
    """Only Windows can fail this."""
    path = tmp_path / f"held{suffix}"
    write_photo(Photo(scene(), 6), path)
    gc.disable()
    try:
        photo = read_photo(path)
        path.write_bytes(path.read_bytes()[:-900])
        with pytest.raises(UnmurkError) as held:
            read_photo(path)
        path.replace(tmp_path / "moved").unlink()
    finally:
        gc.enable()
    assert (photo.orientation, "held" in str(held.value), list(tmp_path.iterdir())) == (6, True, [])
