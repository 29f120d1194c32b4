"""Every method in the catalogue keeps these promises."""

import errno
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import unmurk
from unmurk.card import METADATA_KEY
from unmurk.image import from_float, to_float
from unmurk.methods.catalogue import CATALOGUE, WEIGHTS, model_path

every_method = pytest.mark.parametrize("method", [name for name, it in CATALOGUE.items() if not it.needs_distance])


@every_method
@pytest.mark.parametrize("size", [(1, 1), (1, 9), (7, 2), (33, 46)])
def test_shape_and_dtype_come_back_and_the_input_is_untouched(method, size, scene):
    image = scene(*size)
    original = image.copy()
    result = unmurk.enhance(image, method)
    assert (result.shape, result.dtype) == (image.shape, np.uint8)
    assert np.array_equal(image, original)
    assert not np.shares_memory(result, image)


@every_method
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_depth_does_not_change_the_look(method, dtype, scene):
    image = scene(30, 41)
    deep = unmurk.enhance(from_float(to_float(image), dtype), method)
    assert deep.dtype == dtype
    assert np.abs(to_float(deep) - to_float(unmurk.enhance(image, method))).mean() < 1 / 255


@every_method
@pytest.mark.parametrize("level", [0.0, 1.0])
def test_black_and_white_stay_in_range(method, level):
    result = unmurk.enhance(np.full((12, 12, 3), level, np.float32), method)
    assert 0 <= result.min() <= result.max() <= 1


@every_method
def test_strength_blends_with_the_input(method, scene):
    image = scene(24, 32)
    assert np.array_equal(unmurk.enhance(image, method, 0), image)
    halfway = (unmurk.enhance(image, method, denoise=0).astype(float) + image) / 2
    error = np.abs(unmurk.enhance(image, method, 0.5, denoise=0) - halfway)
    # Vivid's adjustments fade with the strength, which is not quite a blend.
    assert error.mean() <= 4 if method == "vivid" else error.max() <= 1


@every_method
def test_above_the_working_size_a_correction_is_applied(method, scene):
    enhancer, image = unmurk.load(method, working_size=32), scene(90, 121)
    assert np.array_equal(enhancer.enhance(image, unmurk.Adjustments(denoise=0)), enhancer.analyse(image).apply(image))


@pytest.mark.parametrize("method", [name for name, entry in CATALOGUE.items() if entry.weights])
def test_bundled_weights_name_their_data_and_terms(method):
    card = unmurk.load(method).card
    assert "UIEB" in card.data
    assert "commercial" in card.terms
    assert card.recipe
    assert len(card.weights_hash) == 64


def test_views_give_the_same_result_as_copies(scene):
    image = scene()
    for view in (image[::2, ::3], image[::-1, :, ::-1], np.asfortranarray(image), image.swapaxes(0, 1)):
        assert np.abs(unmurk.enhance(view).astype(int) - unmurk.enhance(view.copy(order="C"))).max() <= 1


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((4, 4), np.uint8), "shape"),
        (np.zeros((4, 4, 4), np.uint8), "shape"),
        (np.zeros((0, 4, 3), np.uint8), "shape"),
        (np.zeros((4, 4, 3)), "float64"),
        (np.full((4, 4, 3), 200, np.float32), "0..1"),
        (np.full((4, 4, 3), np.nan, np.float32), "NaN"),
        ("photo.jpg", "NumPy array"),
    ],
)
def test_a_wrong_array_names_its_fault(image, cause):
    with pytest.raises(unmurk.UnmurkError, match=cause):
        unmurk.enhance(image)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "nope"}, "unknown method 'nope'.*natural"),
        ({"method": "absent.onnx"}, "does not exist"),
        ({"strength": float("nan")}, "strength"),
        ({"threads": 0}, "threads"),
        ({"device": "abacus"}, "unknown device"),
        ({"method": "fusion", "device": "abacus"}, "unknown device"),
        ({"grey": (1, 2, 300)}, "grey"),
    ],
)
def test_a_wrong_option_names_its_fault(options, cause, scene):
    with pytest.raises(unmurk.UnmurkError, match=cause):
        unmurk.enhance(scene(), **options)


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        (None, "no unmurk card"),
        ("{", "damaged"),
        ('{"version": 99}', "newer unmurk"),
        ('{"version": 1, "name": "", "summary": "", "kind": "os:system"}', "kind"),
        ('{"version": 1, "name": "", "summary": "", "kind": "ccl-net"}', "inputs"),
    ],
)
def test_a_foreign_model_file_is_refused(card, cause, tmp_path):
    model = onnx.load(WEIGHTS / "natural.onnx")
    onnx.helper.set_model_props(model, {METADATA_KEY: card} if card else {})
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(unmurk.UnmurkError, match=cause):
        unmurk.load(tmp_path / "model.onnx")


@pytest.mark.parametrize("length", [0, 5000])
def test_a_cut_model_file_is_refused(length, tmp_path):
    (tmp_path / "cut.onnx").write_bytes((WEIGHTS / "natural.onnx").read_bytes()[:length])
    with pytest.raises(unmurk.UnmurkError, match=r"cut\.onnx"):
        unmurk.load(tmp_path / "cut.onnx")


def test_a_training_runs_folder_stands_for_its_model(tmp_path):
    with pytest.raises(unmurk.UnmurkError, match=r"model\.onnx does not exist"):
        unmurk.load(tmp_path)
    model = shutil.copy(WEIGHTS / "tiny.onnx", tmp_path / "model.onnx")
    assert unmurk.load(tmp_path).card.weights_hash == unmurk.load("tiny").card.weights_hash
    assert model_path(str(tmp_path)) == model


def test_a_path_that_the_system_refuses_is_an_unmurk_error(tmp_path, monkeypatch):
    with pytest.raises(unmurk.UnmurkError):
        unmurk.load(tmp_path / ("a" * 300))

    def forbid(*_, **__):  # Modes do not bind root.
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(unmurk.UnmurkError, match="Permission denied"):
        patch.setattr(Path, "stat", forbid)
        unmurk.load(tmp_path / "mine.onnx")
