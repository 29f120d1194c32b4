import numpy as np
import pytest

from unmurk.metrics.harm import harms


def with_band(colour, rows, background=(120, 120, 120)):
    picture = np.full((100, 130, 3), background, np.uint8)
    picture[:rows] = colour
    return picture


@pytest.mark.parametrize(
    ("harm", "before", "after"),
    [
        ("blown", (200, 200, 200), (255, 240, 240)),
        ("crushed", (20, 40, 40), (2, 5, 5)),
        ("fogged", (5, 10, 12), (50, 50, 50)),
        ("mauve", (90, 130, 150), (140, 125, 150)),
        ("reds bleached", (200, 40, 40), (200, 130, 130)),
    ],
)
def test_each_fault_is_named_alone(harm, before, after):
    assert harms(with_band(after, 10), with_band(before, 10)) == [harm]
    assert harms(with_band(before, 10), with_band(before, 10)) == []


def test_a_small_highlight_may_blow():
    assert harms(with_band((255, 255, 255), 1), with_band((200, 200, 200), 1)) == []


def test_a_cast_must_be_changed():
    raw = with_band((20, 120, 140), 100)
    assert harms(raw + 1, raw) == ["cast left"]
    assert harms(with_band((100, 120, 130), 100), raw) == []
