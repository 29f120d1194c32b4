"""The patch discriminator."""

from torch import nn


def patch_discriminator(width: int = 64) -> nn.Sequential:
    """Pictures in -1..1 to a map of scores, high where a patch looks real: 30 x 30 for 256 x 256."""
    layers: list[nn.Module] = [nn.Conv2d(3, width, 4, stride=2, padding=1), nn.LeakyReLU(0.2)]
    for stride in (2, 2, 1):
        batch_norm = nn.BatchNorm2d(2 * width)
        nn.init.normal_(batch_norm.weight, 1, 0.02)
        layers += [nn.Conv2d(width, 2 * width, 4, stride, padding=1, bias=False), batch_norm, nn.LeakyReLU(0.2)]
        width *= 2
    layers.append(nn.Conv2d(width, 1, 4, padding=1))
    for layer in layers:
        if isinstance(layer, nn.Conv2d):
            nn.init.normal_(layer.weight, 0, 0.02)
    return nn.Sequential(*layers)
