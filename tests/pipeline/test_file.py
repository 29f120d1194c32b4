from pathlib import Path

import numpy as np
import pytest
import tifffile

from unmurk import Correction, UnmurkError, enhance, enhance_file
from unmurk.errors import UsageError
from unmurk.image import as_stored, from_float, to_float
from unmurk.media.photo import Photo, read_photo, write_photo
from unmurk.pipeline.light import as_ordinary, read_rgb8, storable
from unmurk.pipeline.output import Output
from unmurk.pipeline.photo import enhance_photo
from unmurk.pipeline.treatment import Treatment


@pytest.fixture
def source(tmp_path, scene):
    write_photo(Photo(scene()), tmp_path / "récif.PNG")
    return tmp_path / "récif.PNG"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_result_is_what_the_array_function_gives(source, scene):
    result = enhance_file(source, strength=0.7)
    assert result == source.with_name("récif-unmurk.PNG")
    assert np.array_equal(read_rgb8(result), enhance(scene(), strength=0.7))


def test_running_again_loses_nothing(source):
    first = enhance_file(source)
    content = first.read_bytes()
    assert enhance_file(source) == first
    assert enhance_file(source, first) == first
    for _ in range(2):
        assert enhance_file(source, strength=0.5).name == "récif-unmurk-2.PNG"
    with pytest.raises(UnmurkError, match="already exists"):
        enhance_file(source, first, strength=0.5)
    assert first.read_bytes() == content
    enhance_file(source, first, strength=0.5, overwrite=True)
    assert first.read_bytes() != content
    assert len(names(source.parent)) == 3


def test_the_original_is_never_replaced(source):
    (source.parent / "link.png").symlink_to(source)
    for destination in (source, source.parent / "link.png"):
        with pytest.raises(UsageError, match="original"):
            enhance_file(source, destination, overwrite=True)
    assert enhance_file(source, source.parent, overwrite=True).name == "récif-unmurk.PNG"
    assert enhance_file(source, source.parent / "new") == source.parent / "new" / source.name


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.gif", {}),
        ("a.png", {"format": "jpeg"}),
        ("a.png", {"max_bytes": 9000}),
        ("a.jpg", {"quality": 0}),
        ("a.jpg", {"format": "gif"}),
        ("a.jpg", {"method": "magic"}),
    ],
)
def test_a_wrong_call_writes_nothing(source, name, options):
    with pytest.raises(UsageError):
        enhance_file(source, source.with_name(name), **options)
    assert names(source.parent) == [source.name]


def test_an_unwritable_destination_is_named_as_given(source):
    with pytest.raises(UnmurkError, match=r"cannot write .*PNG.out\.jpg: part of its path is not a folder"):
        enhance_file(source, source / "out.jpg")


@pytest.mark.parametrize(
    ("name", "options", "suffix"),
    [
        ("a.JPG", {}, ".JPG"),
        ("a.JPG", {"format": "JPEG"}, ".JPG"),
        ("a.ORF", {}, ".tiff"),
        ("a.heic", {"format": "jpeg"}, ".jpg"),
        ("a.png", {"max_bytes": 9}, ".avif"),
        ("a.webp", {"max_bytes": 9}, ".webp"),
        ("a.MOV", {"format": "png"}, ".MOV"),
    ],
)
def test_result_suffixes(name, options, suffix):
    assert Output(**options).suffix_for(Path(name)) == suffix


def enhanced(photo, treatment):
    return enhance_photo(photo, treatment)[0]


def test_how_a_photo_is_stored_does_not_change_its_look(scene):
    plain = enhance(scene()).astype(int)
    turned = enhanced(Photo(as_stored(scene(), 6).copy(), 6), Treatment.of())
    assert np.abs(turned.pixels - as_stored(plain, 6)).max() <= 1
    linear = enhanced(Photo(from_float(to_float(scene()) ** 2.2, np.uint16), gamma=1.0), Treatment.of())
    assert np.abs(255 * to_float(linear.pixels) ** (1 / 2.2) - plain).mean() < 1


@pytest.mark.parametrize(("transfer", "grey", "highlight"), [(16, 0.4, 0.75), (18, 0.4, 1.0)])
def test_an_hdr_photo_is_corrected_as_the_sdr_that_it_shows(scene, tmp_path, transfer, grey, highlight):
    pixels = from_float(to_float(scene()) * 0.3 + 0.2, np.uint16)
    pixels[0, :2] = np.array([[grey], [highlight]]) * 65535
    photo = Photo(pixels, cicp=(9, transfer))
    # By BT.2100, these signals are 19% (PQ: 32 nits, through the system gamma) and 20% of diffuse white.
    assert as_ordinary(photo)[0, 0] ** 2 == pytest.approx(0.21, abs=0.02)
    same = enhanced(photo, Treatment.of(correction=Correction())).pixels
    assert np.abs(same.astype(int) - pixels).max() < 64
    darker = Correction(np.diag([0.9, 0.7, 0.8]))
    result = enhanced(photo, Treatment.of(correction=darker))
    assert np.abs(as_ordinary(result) - darker.apply(as_ordinary(photo))).mean() < 0.01
    assert result.pixels[0, 1].min() > 0.85 * pixels[0, 1, 0]
    assert "SDR" in write_photo(storable(photo, "tiff"), tmp_path / "sdr.tif")[0]
    assert np.abs(to_float(read_photo(tmp_path / "sdr.tif").pixels) - as_ordinary(photo)).max() < 1e-4


def test_a_tiffs_extra_channel_is_not_taken_for_transparency(tmp_path, scene):
    mask = np.where(scene()[..., 1] > 120, 255, 0).astype(np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([scene(), mask]), photometric="rgb", extrasamples=[0])
    with tifffile.TiffFile(enhance_file(tmp_path / "a.tif")) as result:
        assert result.pages[0].extrasamples == (0,)
        assert np.array_equal(result.asarray(), np.dstack([enhance(scene()), mask]))
    assert np.array_equal(read_rgb8(enhance_file(tmp_path / "a.tif", format="png")), enhance(scene()))


def test_transparent_pixels_neither_change_nor_sway_the_rest(scene):
    alpha = np.full((120, 160), 255, np.uint8)
    alpha[:, :60] = 0
    results = [
        enhanced(Photo(np.where(alpha[..., None], scene(), hidden), alpha=alpha), Treatment.of()) for hidden in (0, 255)
    ]
    assert np.array_equal(results[0].pixels[:, 60:], results[1].pixels[:, 60:])
    assert (results[1].pixels[:, :60] == 255).all()


def test_the_views_of_a_stereo_pair_share_one_correction(scene):
    other = scene()
    other[:, 80:] //= 3
    pair = enhanced(Photo(scene(), views=(Photo(other),)), Treatment.of())
    assert np.array_equal(pair.pixels[:, :60], pair.views[0].pixels[:, :60])


def test_a_saved_looks_maps_stay_with_the_sensor(scene):
    look = Treatment.of(correction=Correction(gain=np.linspace(0.5, 1.5, 12).reshape(2, 2, 3)))
    assert np.array_equal(*(enhanced(Photo(scene(), orientation), look).pixels for orientation in (1, 6)))


def test_grey_stays_grey(tmp_path, scene):
    write_photo(Photo.of(scene()[..., 1].astype(np.uint16) * 257), tmp_path / "grey.tif")
    result = read_photo(enhance_file(tmp_path / "grey.tif"))
    assert (result.grey, result.bits) == (True, 16)
