import os

import numpy as np
import pytest

from unmurk import Correction, Enhancer, UnmurkError, fit
from unmurk.card import Card
from unmurk.image import to_float
from unmurk.media.photo import Photo, write_photo
from unmurk.methods.enhancer import Runtime

KNOWN = Correction([[2.5, 0, 0], [0, 1.3, 0], [0, -0.1, 1.4]], [0, -0.2, -0.25])


class Fixed(Enhancer):
    def analyse(self, image):
        return KNOWN


FIXED = Fixed(Card("fixed", ""), Runtime())


def save(folder, pictures):
    for index, picture in enumerate(pictures):
        write_photo(Photo(picture, 6 if index % 2 else 1), folder / f"{index}.png")
    return folder


def test_a_method_that_always_does_the_same_is_recovered(tmp_path, scene):
    fitted = fit(save(tmp_path, [scene(seed=seed) for seed in range(3)]), method=FIXED, strength=0.8)
    assert np.abs(fitted.apply(scene(seed=9)).astype(int) - KNOWN.with_strength(0.8).apply(scene(seed=9))).mean() < 1


def test_pictures_of_unlike_water_do_not_drain_the_colour(tmp_path, scene):
    class Centring(Enhancer):
        def analyse(self, image):
            return Correction(bias=0.5 - to_float(image).mean(axis=(0, 1)))

    pictures = [scene(seed=seed) + np.uint8([0, 0, 20 * seed]) for seed in range(3)]
    fitted = fit(save(tmp_path, pictures), method=Centring(Card("centring", ""), Runtime()))
    blue, bluer = fitted.apply(np.float32([[[0.17, 0.5, 0.6], [0.17, 0.5, 0.65]]]))[0]
    assert (bluer - blue)[2] > 0.015  # Plain least squares leaves under 0.01 of this step of 0.05.


def test_open_water_keeps_a_colour_map_of_its_own(tmp_path, scene):
    known = Correction(KNOWN.matrix, KNOWN.bias, water_test=[[[0, -12, 12, 0]]], water_bias=[-0.3, 0, 0.15])

    class Watery(Enhancer):
        def analyse(self, image):
            return known

    picture = scene()
    picture[:50] = picture[:50] // 2 + np.uint8([15, 50, 90])
    fitted = fit(save(tmp_path, [picture]), method=Watery(Card("watery", ""), Runtime()))
    assert np.abs(fitted.apply(picture).astype(int) - known.apply(picture)).mean() < 2
    assert fitted.water_test.shape == (1, 1, 4)


def test_a_colour_means_the_same_everywhere(tmp_path, scene):
    fitted, seen = fit(save(tmp_path, [scene(seed=seed) for seed in range(3)])), set()
    for seed in range(4):
        picture = scene(seed=seed)
        picture[30 * seed, 40 * seed] = 40, 120, 140
        seen.add(tuple(fitted.apply(picture)[30 * seed, 40 * seed]))
    assert len(seen) == 1


def test_unreadable_files_are_named_and_left_out(tmp_path, scene, caplog):
    (tmp_path / "bad.jpg").write_bytes(b"")
    with pytest.raises(UnmurkError, match="empty"):
        fit(tmp_path)
    fit(save(tmp_path, [scene()]))
    assert "bad.jpg" in caplog.text


def test_a_folder_that_cannot_be_listed_is_named_however_small_the_sample(tmp_path, scene, monkeypatch):
    def scandir(folder, usual=os.scandir):
        if folder == tmp_path / "locked":
            raise PermissionError(13, "Permission denied")
        return usual(folder)

    (save(tmp_path, [scene()] * 3) / "locked").mkdir()
    monkeypatch.setattr(os, "scandir", scandir)
    causes = []
    fit(tmp_path, sample=1, on_failure=causes.append)
    assert causes == [f"cannot read {tmp_path / 'locked'}: Permission denied"]
    with pytest.raises(UnmurkError, match="Permission denied"):
        fit(tmp_path / "locked")
