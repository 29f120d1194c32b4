"""UW-CVGAN's losses, on B x 3 x H x W pictures in -1..1."""

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn import functional

from unmurk.nets.vgg import VggFeatures
from unmurk.training.losses import window_ssim

_SHIFT, _SCALE = (-0.030, -0.088, -0.188), (0.458, 0.448, 0.450)
_DELTA = 1e-6  # The paper's; the authors' code has 1e-4.
_WINDOW = 7


def perceptual(features: VggFeatures, result: Tensor, target: Tensor) -> Tensor:
    """LPIPS without its learned channel weights: the squared distance between unit features, averaged over layers."""
    shift, scale = (result.new_tensor(values)[:, None, None] for values in (_SHIFT, _SCALE))
    own, wanted = (
        [functional.normalize(layer.float(), dim=1, eps=1e-10) for layer in features((picture - shift) / scale)]
        for picture in (result, target)
    )
    return torch.stack([(a - b).square().sum(1).mean() for a, b in zip(own, wanted, strict=True)]).mean()


def gradient_difference(error: Tensor) -> Tensor:
    """Eq. 10 with gamma = 1, from `result - target`: the difference of signed gradients is the error's gradient."""
    return (error.diff(dim=2).abs().sum() + error.diff(dim=3).abs().sum()) / error.numel()


def dissimilarity(result: Tensor, target: Tensor) -> Tensor:
    """1 - SSIM, on 7 x 7 windows that tile the pictures."""
    windows = (each.unfold(2, _WINDOW, _WINDOW).unfold(3, _WINDOW, _WINDOW).flatten(4) for each in (result, target))
    return 1 - window_ssim(*((each + 1) / 2 for each in windows))


def hinge(real_scores: Tensor, generated_scores: Tensor) -> Tensor:
    """The discriminator's loss."""
    return ((1 - real_scores).relu().mean() + (1 + generated_scores).relu().mean()) / 2


def adaptive_weight(reconstruction: Tensor, adversarial: Tensor, last: Tensor, accelerator: Accelerator) -> Tensor:
    """Eq. 9: the ratio of the two losses' gradient norms at the decoder's `last` weights.

    Gradients are averaged over processes before their norms are taken, so all get the weight of the whole batch.
    """
    gradients = [torch.autograd.grad(loss, last, retain_graph=True)[0] for loss in (reconstruction, adversarial)]
    first, second = accelerator.reduce(torch.stack(gradients).flatten(1), "mean").norm(dim=1)
    return (first / (second + _DELTA)).clamp(0, 1e4)
