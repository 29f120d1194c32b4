import cv2
import numpy as np
import pytest

import unmurk
from unmurk import metrics
from unmurk.pipeline.light import read_rgb8

pytestmark = pytest.mark.parametrize("method", ["natural", "tiny", "vivid"])


def test_murk_gains_contrast_and_loses_its_cast(method, scene):
    image = scene()
    result = unmurk.enhance(image, method)
    assert result.std((0, 1)).min() > 1.5 * image.std((0, 1)).min()
    assert np.ptp(result.mean((0, 1))) < 0.7 * np.ptp(image.mean((0, 1)))


def test_the_look_does_not_depend_on_resolution(method, scene):
    large = scene(1200, 1600)
    shrunk = lambda picture: cv2.resize(picture, (333, 250), interpolation=cv2.INTER_AREA)  # noqa: E731
    assert metrics.psnr(shrunk(unmurk.enhance(large, method)), unmurk.enhance(shrunk(large), method)) > 40


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (128, 128, 128), (5, 90, 160), (20, 140, 60)])
def test_flat_frames_stay_calm(method, colour):
    noise = np.random.default_rng(0).normal(0, 2, (480, 640, 3))
    image = (noise + colour).clip(0, 255).astype(np.uint8)
    assert np.array_equal(unmurk.enhance(image, method), image)


def test_land_photos_come_back_nearly_unchanged(method, data):
    photos = [read_rgb8(path) for path in sorted((data / "formats" / "jpeg").glob("*.jpg"))]
    assert np.median([metrics.psnr(unmurk.enhance(photo, method), photo) for photo in photos]) >= 28
