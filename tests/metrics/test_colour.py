import numpy as np
import pytest
from skimage.color import deltaE_ciede2000, rgb2lab

from unmurk import UnmurkError
from unmurk.metrics.chart import COLORCHECKER, chart_error, patch_colours
from unmurk.metrics.ciede2000 import ciede2000, to_lab

CORNERS = [(10, 10), (110, 10), (110, 70), (10, 70)]
CHART = np.rint(255 * COLORCHECKER).astype(np.uint8).reshape(4, 6, 3).repeat(20, 0).repeat(20, 1)


def test_lab_and_its_difference_agree_with_scikit_image():
    colours = np.random.default_rng(0).random((2, 500, 3))
    colours[0, :20] = colours[0, :20, :1]
    assert to_lab(colours) == pytest.approx(rgb2lab(colours), abs=0.03)
    assert ciede2000(*to_lab(colours)) == pytest.approx(deltaE_ciede2000(*to_lab(colours)), abs=1e-3)


def test_a_true_chart_has_no_error_whichever_way_up_and_a_cast_has_some():
    assert chart_error(CHART, CORNERS) < 1e-3
    assert patch_colours(CHART[::-1, ::-1], np.roll(CORNERS, 2, 0)) == pytest.approx(COLORCHECKER, abs=1e-6)
    assert chart_error(CHART // np.uint8([2, 1, 1]), CORNERS) > 15


def test_corners_outside_the_picture_are_refused():
    with pytest.raises(UnmurkError, match="inside the picture"):
        chart_error(CHART, np.add(CORNERS, 20))
