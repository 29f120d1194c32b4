import hashlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unmurk.codec.entropy import MAX_LEVEL, compress, expand

grids = st.tuples(st.integers(1, 3), st.integers(1, 3)).map(lambda grid: (*grid, 32, 9, 9))


@given(grids, st.sampled_from([0, 0.2, 1, 8, 500, 1e6]), st.sampled_from([0, -40, 3000]), st.integers(0, 999))
def test_levels_come_back_exactly(shape, spread, offset, seed):
    rng = np.random.default_rng(seed)
    levels = (offset + spread * rng.standard_cauchy(shape)).clip(-MAX_LEVEL, MAX_LEVEL).astype(np.int64)
    assert np.array_equal(expand(compress(levels), shape), levels)


@given(grids, st.binary(max_size=300) | st.sampled_from([b"\xff" * 5000, b"\0" * 5000]))
def test_any_bytes_give_bounded_levels(shape, payload):
    levels = expand(payload, shape)
    assert levels.shape == shape
    assert np.abs(levels).max() <= MAX_LEVEL


def test_the_size_is_near_the_entropy():
    levels = np.rint(np.random.default_rng(0).laplace(0, 1.5, (2, 2, 32, 9, 9))).astype(np.int64)
    shares = np.unique(levels, return_counts=True)[1] / levels.size
    assert 8 * len(compress(levels)) < 1.04 * levels.size * -(shares * np.log2(shares)).sum()
    assert len(compress(np.zeros_like(levels))) < 16


def test_version_1_of_the_coder_never_changes():
    index = np.arange(2 * 2592).reshape(1, 2, 32, 9, 9)
    capsule = np.arange(32)[:, None, None]
    levels = (index**2 * 7919 % 1009 - 504) // (1 + capsule**2) + 900 * (capsule == 0) + 30_000 * (index == 700)
    assert hashlib.sha256(compress(levels)).hexdigest()[:16] == "d9825cfcea320855"
