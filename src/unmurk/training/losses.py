"""Losses that several recipes share."""

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.nets.vgg import VggFeatures

_LAYER_WEIGHTS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1)


def _similarity(mean_x: Tensor, mean_y: Tensor, variances: Tensor, covariance: Tensor) -> Tensor:
    c1, c2 = 0.01**2, 0.03**2
    return (2 * mean_x * mean_y + c1) * (2 * covariance + c2) / ((mean_x**2 + mean_y**2 + c1) * (variances + c2))


def gaussian_ssim(x: Tensor, y: Tensor) -> Tensor:
    """Mean SSIM of B x C x H x W pictures as CCL-Net trains with it: an 11 x 11 Gaussian, zero padding."""
    taps = (-((torch.arange(11, device=x.device) - 5) ** 2) / (2 * 1.5**2)).softmax(0)
    moments = torch.cat([x, y, x * x + y * y, x * y], 1).float()
    channels = moments.shape[1]
    with torch.autocast(x.device.type, enabled=False):  # Variances are small differences of large numbers.
        moments = functional.conv2d(moments, taps.expand(channels, 1, 1, 11), padding=(0, 5), groups=channels)
        moments = functional.conv2d(moments, taps[:, None].expand(channels, 1, 11, 1), padding=(5, 0), groups=channels)
    mean_x, mean_y, squares, product = moments.chunk(4, 1)
    return _similarity(mean_x, mean_y, squares - mean_x**2 - mean_y**2, product - mean_x * mean_y).mean()


def window_ssim(x: Tensor, y: Tensor) -> Tensor:
    """Mean SSIM where the last axis holds the pixels of one window: scikit-image's form, on a sample of windows."""
    return ssim_of_windows(x, y).mean()


def ssim_of_windows(x: Tensor, y: Tensor) -> Tensor:
    """The same for each window."""
    mean_x, mean_y = x.mean(-1, keepdim=True), y.mean(-1, keepdim=True)
    x, y, count = x - mean_x, y - mean_y, x.shape[-1] - 1
    variances, covariance = (x * x + y * y).sum(-1) / count, (x * y).sum(-1) / count
    return _similarity(mean_x[..., 0], mean_y[..., 0], variances, covariance)


def contrastive(features: VggFeatures, anchor: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """CCL-Net's contrastive term: in VGG's features, the distance to the positive over that to the negative.

    As in the authors' code, there is one ratio for each layer and batch, and no ImageNet normalisation.
    """
    with torch.no_grad():
        others = [layer.chunk(2) for layer in features(torch.cat([positive, negative]))]
    ratios = [
        weight * functional.l1_loss(own, near) / (functional.l1_loss(own, far) + 1e-7)
        for weight, own, (near, far) in zip(_LAYER_WEIGHTS, features(anchor), others, strict=True)
    ]
    return torch.stack(ratios).sum()
