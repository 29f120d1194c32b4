import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from unmurk.evaluation.estimates import RunningMean
from unmurk.evaluation.inception_score import InceptionScore


def estimate(accumulator, values):
    for value in values:
        accumulator.add(value)
    return accumulator.estimate()


@pytest.mark.filterwarnings("ignore:Precision loss")
@given(st.lists(st.floats(0, 100), min_size=2, max_size=100))
def test_the_interval_is_students(values):
    found = estimate(RunningMean(), values)
    assert found.mean == pytest.approx(np.mean(values))
    assert found.margin == pytest.approx(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values), rel=2e-4, abs=1e-9)


def test_one_value_has_no_interval():
    assert estimate(RunningMean(), [3.0]).margin is None


def test_inception_score_counts_the_classes_in_a_part():
    certain = np.eye(1000, dtype=np.float32)
    assert estimate(InceptionScore(), certain[:90]).mean == pytest.approx(9)
    assert estimate(InceptionScore(), certain[[7] * 90]).mean == pytest.approx(1)
    assert estimate(InceptionScore(), np.full((90, 1000), 0.001)).mean == pytest.approx(1)
    assert estimate(InceptionScore(), certain[:3]).mean == pytest.approx(1)
