import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import unmurk
from unmurk.image import to_float
from unmurk.methods import priors
from unmurk.methods.predicted import network_inputs
from unmurk.render.shrink import thumbnail


@given(st.integers(0, 99))
def test_grey_world_gives_the_channels_one_mean_and_stretch_clips_a_hundredth(scene, seed):
    picture = to_float(scene(40, 50, seed))
    assert unmurk.load("grey-world")(picture).mean(axis=(0, 1)) == pytest.approx([picture.mean()] * 3, abs=2e-3)
    low, high = np.percentile(picture, [1, 99], axis=(0, 1))
    assert np.abs(unmurk.load("stretch")(picture) - ((picture - low) / (high - low)).clip(0, 1)).max() < 0.003


def test_levels_is_the_formula_that_the_network_is_given(scene):
    small = thumbnail(scene())
    found = unmurk.load("levels").analyse(small)
    assert np.allclose(np.column_stack([found.matrix, found.bias]), network_inputs(small)["levels"], atol=1e-4)


@pytest.mark.parametrize("method", ["udcp", "ulap", "smbl"])
def test_a_prior_restores_contrast_where_the_veil_is_thick(method):
    clear = np.random.default_rng(0).random((120, 320, 3), np.float32) ** 2
    metres = np.linspace(1, 14, 320, dtype=np.float32)[:, None]
    transmission = np.float32([0.8, 0.93, 0.93]) ** metres
    veiled = clear * transmission + np.float32([0.05, 0.55, 0.6]) * (1 - transmission)
    restored = unmurk.load(method).restore(veiled)
    near, far = (restored[:, part, 1].std() / veiled[:, part, 1].std() for part in (np.s_[:40], np.s_[-40:]))
    assert far > max(1.3, 1.15 * near)


def test_the_filters_equal_their_definitions():
    random = np.random.default_rng(0)
    guide, maps = random.random((3, 60, 70), np.float32), random.random((1, 60, 70), np.float32)
    assert np.array_equal(priors._darkest(guide, 9), ndimage.minimum_filter(guide.min(0), 9, mode="nearest"))

    def mean(values):
        return ndimage.uniform_filter(values, 101, mode="mirror", axes=(0, 1))

    colours, wanted = guide.transpose(1, 2, 0).astype(float), maps[0].astype(float) + guide[1]
    terms = np.dstack([colours, np.ones((60, 70))])
    normal = mean(terms[..., None] * terms[..., None, :]) + np.diag([1e-3, 1e-3, 1e-3, 0])
    fits = np.linalg.solve(normal, mean(terms * wanted[..., None])[..., None])[..., 0]
    assert np.abs(priors._guided(maps + guide[1], guide)[0] - (mean(fits) * terms).sum(2)).max() < 1e-4
