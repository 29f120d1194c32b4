"""No-data values, mask pages, mosaics and samples that use only some of their bits."""

import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile

from unmurk.errors import UnmurkError
from unmurk.image import to_float
from unmurk.media.photo import read_photo, write_photo

REEF = np.hypot(*np.mgrid[-10:10, -13:14]) < 9


def save(path, samples, nodata=None, tags=(), **options):
    tags = [*tags] if nodata is None else [*tags, (42113, "s", 0, nodata, True)]
    options.setdefault("photometric", "rgb" if samples.ndim == 3 else "minisblack")
    tifffile.imwrite(path, samples, extratags=tags, metadata=None, **options)
    return read_photo(path)


def written(photo, path):
    write_photo(photo, path)
    with tifffile.TiffFile(path) as file:
        return [page.asarray() for page in file.pages], file.pages.first.tags.valueof(42113)


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        ("u1", "0"),
        ("u1", "255"),
        (">u2", "65535"),
        ("f4", "0.1"),
        ("f4", "nan"),
        ("f8", "-9999"),
        ("f4", "-3.40282e+38"),
    ],
)
def test_no_data_is_read_and_written_back(scene, tmp_path, dtype, nodata, grey):
    picture = scene(20, 27).clip(1, 254) / (255 if "f" in dtype else 1)
    samples = np.where(REEF[..., None], picture, float(nodata)).astype(dtype)[..., 1 if grey else slice(None)]
    photo = save(tmp_path / "a.tif", samples, nodata)
    assert np.array_equal(photo.shown(), REEF)
    (result,), tag = written(photo, tmp_path / "b.tif")
    assert np.array_equal(result, samples.astype(result.dtype), equal_nan=True)
    assert float(tag) == pytest.approx(float(nodata), nan_ok=True)
    assert not write_photo(photo, tmp_path / "b.png")
    assert np.array_equal(to_float(read_photo(tmp_path / "b.png").alpha), REEF)
    assert "no data" in write_photo(photo, tmp_path / "b.jpg")[0]


def test_a_single_sample_that_is_no_number_stays_so(tmp_path):
    samples = np.full((2, 2, 3), 0.5, np.float32)
    samples[0, 0, 1], samples[1, 1] = np.nan, -9999
    photo = save(tmp_path / "a.tif", samples, "-9999")
    assert photo.valid.tolist() == [[False, True], [True, False]]
    assert np.array_equal(written(photo, tmp_path / "b.tif")[0][0], samples, equal_nan=True)


def test_a_mask_page_is_kept(scene, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(scene(20, 27), metadata=None)
        file.write(REEF[::2, ::2], subfiletype=5, photometric="mask", metadata=None)
        file.write(REEF, subfiletype=4, photometric="mask", compression="zlib", metadata=None)
    (pixels, mask), _ = written(read_photo(tmp_path / "a.tif"), tmp_path / "b.tif")
    assert np.array_equal(pixels, scene(20, 27))
    assert np.array_equal(mask, REEF)
    assert np.array_equal(read_photo(tmp_path / "b.tif").valid, REEF)


def test_a_palettes_no_data_becomes_a_mask(tmp_path):
    colours = np.full((3, 256), 30000, np.uint16)
    photo = save(tmp_path / "a.tif", REEF.astype("u1") + 7, "7", photometric="palette", colormap=colours)
    (_, mask), tag = written(photo, tmp_path / "b.tif")
    assert np.array_equal(mask, REEF)
    assert tag is None


def test_a_mosaic_is_grey_unless_it_is_a_camera_raw_file(tmp_path):
    samples = np.arange(16, dtype="u2").reshape(4, 4) * 4000
    photo = save(tmp_path / "a.tif", samples, photometric="cfa")
    assert (photo.grey, photo.mosaic) == (True, True)
    assert np.array_equal(photo.pixels[..., 0], samples)
    with pytest.raises(UnmurkError, match="its own suffix"):
        save(tmp_path / "a.tif", samples, photometric="cfa", tags=[(50706, "B", 4, (1, 4, 0, 0))])


@pytest.mark.parametrize(
    ("stored", "largest", "nodata", "read"),
    [
        ([0, 4095], 4095, None, [0, 65535]),
        ([0, 9000], 4095, None, [0, 9000]),
        ([0, 3000], 3000, None, [0, 3000]),
        ([4095, 65535], 4095, "65535", [65534, 65535]),
        ([341, 1023], 1023, "1023", [21845, 65535]),
    ],
)
def test_a_tiff_that_declares_fewer_bits_is_stretched(tmp_path, stored, largest, nodata, read):
    photo = save(tmp_path / "a.tif", np.array([stored], "u2"), nodata, [(281, "H", 1, largest)])
    (result,), tag = written(photo, tmp_path / "b.tif")
    assert (result.tolist(), tag) == ([read], nodata and "65535")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert 281 not in file.pages.first.tags


@pytest.mark.parametrize(("stored", "read"), [([0, 1, 4095], [0, 16, 65535]), ([0, 16, 4080], [0, 16, 4080])])
def test_a_png_that_declares_fewer_bits_is_stretched_once(tmp_path, stored, read):
    plain, chunk = imagecodecs.png_encode(np.array([stored], "u2")), b"sBIT\x0c"
    (tmp_path / "a.png").write_bytes(
        plain[:33] + b"\0\0\0\1" + chunk + zlib.crc32(chunk).to_bytes(4, "big") + plain[33:]
    )
    write_photo(read_photo(tmp_path / "a.png"), tmp_path / "b.png")
    assert imagecodecs.png_decode((tmp_path / "b.png").read_bytes()).tolist() == [read]
    assert b"sBIT" not in (tmp_path / "b.png").read_bytes()
