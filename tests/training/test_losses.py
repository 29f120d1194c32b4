import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view
from skimage.metrics import structural_similarity
from torch.nn import functional

from unmurk.nets.vgg import VggFeatures
from unmurk.training.losses import contrastive, gaussian_ssim, window_ssim


@pytest.fixture
def pair(scene):
    return [scene(40, 48, seed).transpose(2, 0, 1) / np.float32(255) for seed in (0, 1)]


def test_window_ssim_over_every_window_is_scikit_images(pair):
    windows = [torch.tensor(sliding_window_view(each, (7, 7), (1, 2)).reshape(-1, 49)) for each in pair]
    assert window_ssim(*windows) == pytest.approx(structural_similarity(*pair, channel_axis=0, data_range=1), abs=1e-4)


def test_gaussian_ssim_is_scikit_images_on_zero_padded_pictures(pair):
    padded = [np.pad(each, ((0, 0), (5, 5), (5, 5))) for each in pair]
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 0, "data_range": 1}
    ours = gaussian_ssim(*(torch.tensor(each[None]) for each in pair))
    assert ours == pytest.approx(structural_similarity(*padded, **options), abs=1e-4)


def test_contrastive_is_the_weighted_ratio_of_distances():
    def features(x):
        return [functional.avg_pool2d(x, 2**level) for level in range(5)]

    anchor = torch.zeros(2, 3, 16, 16)
    assert contrastive(features, anchor, anchor + 1, anchor - 4) == pytest.approx((15 / 32 + 1) / 4)


def test_vgg19_is_tapped_where_the_authors_tap_it():
    assert VggFeatures("vgg19").taps == [1, 6, 11, 20, 29]
