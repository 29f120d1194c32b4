"""MobileNetV4-Conv-Small (Qin et al. 2024) without its classifier, and with BatchNorm folded into the convolutions."""

from torch import Tensor, nn
from typing_extensions import Self

from unmurk.nets.hub import fetch_weights

REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
CREDIT = f"Backbone: MobileNetV4 (Qin et al. 2024), {REPOSITORY}, trained on ImageNet; Apache-2.0"
WIDTHS = (64, 96, 128, 960)
"""Of the features at an eighth, a sixteenth and a thirty-second of the picture's side, and of the whole picture."""

# Each inverted bottleneck's first and middle depthwise kernels (0: none), and its expanded width.
_BOTTLENECKS = (
    ((5, 5, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (3, 0, 384)),
    ((3, 3, 576), (5, 5, 512), (0, 5, 512), (0, 5, 384), (0, 3, 512), (0, 3, 512)),
)
_PLAIN = ("", "blocks.0.0", "blocks.0.1", "blocks.1.0", "blocks.1.1", "blocks.4.0")
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups)


class _Bottleneck(nn.ModuleDict):
    def __init__(self, inputs: int, outputs: int, first: int, middle: int, wide: int) -> None:
        super().__init__()
        self.residual = inputs == outputs
        if first:
            self["dw_start"] = _convolution(inputs, inputs, first, groups=inputs)
        self["pw_exp"] = _convolution(inputs, wide, 1)
        if middle:
            self["dw_mid"] = _convolution(wide, wide, middle, 1 if self.residual else 2, wide)
        self["pw_proj"] = _convolution(wide, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        result = features
        for name, layer in self.items():
            result = layer(result).relu_() if name in ("pw_exp", "dw_mid") else layer(result)
        return features + result if self.residual else result


class MobileNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        shapes = (3, 32, 3, 2), (32, 32, 3, 2), (32, 32, 1, 1), (32, 96, 3, 2), (96, 64, 1, 1)
        self.early = nn.ModuleList(_convolution(*shape) for shape in shapes)
        self.stages = nn.ModuleList(
            nn.Sequential(*(_Bottleneck(after if at else before, after, *block) for at, block in enumerate(blocks)))
            for before, after, blocks in zip(WIDTHS, WIDTHS[1:], _BOTTLENECKS, strict=False)
        )
        self.last = _convolution(*WIDTHS[2:], 1)

    def pretrained(self) -> Self:
        stored = fetch_weights(REPOSITORY, "the backbone")
        plain = zip([*self.early, self.last], _PLAIN, strict=True)
        layers = [(layer, f"{name}.conv" if name else "conv_stem", f"{name}.bn1".lstrip(".")) for layer, name in plain]
        for name, layer in self.stages.named_modules():
            if isinstance(layer, nn.Conv2d):
                source = f"blocks.{int(name[0]) + 2}{name[1:]}"
                layers.append((layer, f"{source}.conv", f"{source}.bn"))
        for layer, source, norm in layers:
            scale = stored[f"{norm}.weight"] / (stored[f"{norm}.running_var"] + 1e-5).sqrt()
            weight = stored[f"{source}.weight"] * scale[:, None, None, None]
            layer.load_state_dict(
                {"weight": weight, "bias": stored[f"{norm}.bias"] - scale * stored[f"{norm}.running_mean"]}
            )
        return self

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """Features of B x 3 x H x W `pictures` in 0..1, at each of `WIDTHS`."""
        mean, deviation = (pictures.new_tensor(values)[:, None, None] for values in (_MEAN, _DEVIATION))
        features = (pictures - mean) / deviation
        for layer in self.early:
            features = layer(features).relu_()
        scales = [features]
        for stage in self.stages:
            scales.append(stage(scales[-1]))
        return [*scales, self.last(scales[-1]).relu_().mean((2, 3), keepdim=True)]
