import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from unmurk.errors import UsageError
from unmurk.scene import bayer


def mosaic(picture, pattern):
    grey = np.empty(picture.shape[:2], picture.dtype)
    for site, colour in enumerate(pattern):
        cells = np.s_[site // 2 :: 2, site % 2 :: 2]
        grey[cells] = picture[cells][..., "RGB".index(colour)]
    return grey


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(16), np.uint16(257)])
@pytest.mark.parametrize("pattern", bayer.PATTERNS)
def test_a_mosaic_is_known_under_a_strong_or_a_mild_cast(scene, pattern, scale):
    mild = (scene()[..., 1:2] * [0.96, 1, 1.02]).astype(np.uint8)
    assert bayer.is_mosaic(mosaic(scene() * scale, pattern))
    assert bayer.is_mosaic(mosaic(mild * scale, pattern))


def test_grey_pictures_are_not_mosaics(scene):
    grey = scene()[..., 1]
    rows, columns = np.indices(grey.shape)
    ordered = np.array([[0, 2], [3, 1]])[rows % 2, columns % 2]
    pictures = {
        "photo": grey,
        "noise": np.random.default_rng(0).integers(0, 256, grey.shape),
        "interlaced": np.where(rows % 2, grey, np.roll(grey, 9, 1) * 0.9),
        "striped": grey + 12 * (columns % 2),
        "chequered": grey + 12 * ((rows + columns) % 2),
        "ordered dither": (grey + 2 * ordered) // 8 * 8,
        "error diffusion": np.array(Image.fromarray(grey).convert("1")) * 255,
        "doubled": grey.repeat(2, 0).repeat(2, 1),
        "flat": np.full_like(grey, 7),
        "tiny": grey[:1, :1],
    }
    assert [name for name, picture in pictures.items() if bayer.is_mosaic(picture.astype(np.uint8))] == []


@given(st.integers(2, 40), st.integers(2, 40), st.sampled_from(bayer.PATTERNS), st.sampled_from(["u1", "u2", "f4"]))
def test_a_flat_colour_comes_back_exactly_at_any_size(height, width, pattern, dtype):
    flat = np.full((height, width, 3), [0.25, 0.5, 0.75] if dtype == "f4" else [30, 120, 200], dtype)
    developed = bayer.develop(mosaic(flat, pattern), pattern.lower())
    assert developed.dtype == dtype
    assert np.array_equal(developed, flat)


@pytest.mark.parametrize("pattern", bayer.PATTERNS)
def test_a_scene_comes_back_and_bands_leave_no_seams(scene, pattern, monkeypatch):
    picture = scene(121, 163)
    whole = bayer.develop(mosaic(picture, pattern), pattern)
    assert abs(whole - picture.astype(float)).mean() < 1
    monkeypatch.setattr(bayer, "_BAND_PIXELS", 163 * 7)
    assert np.array_equal(bayer.develop(mosaic(picture, pattern), pattern), whole)


def test_twelve_bit_values_stay_within_twelve_bits():
    edges = np.random.default_rng(0).choice(np.uint16([0, 4095]), (20, 20))
    assert bayer.develop(edges, "RGGB").max() == 4095


def test_an_unknown_pattern_is_refused():
    with pytest.raises(UsageError, match="RGGB, BGGR, GRBG, GBRG"):
        bayer.develop(np.zeros((4, 4), np.uint8), "RGBG")
