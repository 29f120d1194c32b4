"""Frozen VGG features for perceptual losses."""

from collections.abc import Collection

from torch import Tensor, nn

from unmurk.nets.hub import fetch_weights

_DEPTHS = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}
_WIDTHS = (64, 128, 256, 512, 512)


class VggFeatures(nn.Module):
    """Gives one activation from each of VGG's five blocks: after its first ReLU, or after its last."""

    def __init__(self, name: str, *, last: bool = False) -> None:
        super().__init__()
        self.name = name
        layers: list[nn.Module] = []
        taps, inputs = [], 3
        for depth, width in zip(_DEPTHS[name], _WIDTHS, strict=True):
            taps.append(len(layers) + (2 * depth - 1 if last else 1))
            for _ in range(depth):
                layers += [nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU(inplace=True)]
                inputs = width
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers[: taps[-1] + 1])
        self.taps: Collection[int] = taps
        self.requires_grad_(False)

    def pretrained(self) -> "VggFeatures":
        """Load torchvision's ImageNet weights from the Hugging Face Hub, which keeps a copy on disk."""
        weights = fetch_weights(f"timm/{self.name}.tv_in1k", "the loss; --backbone chooses another")
        self.load_state_dict({key: weights[key] for key in self.state_dict()})
        return self

    def forward(self, x: Tensor) -> list[Tensor]:
        activations = []
        for index, layer in enumerate(self.features):
            x = layer(x)
            if index in self.taps:
                activations.append(x)
        return activations
