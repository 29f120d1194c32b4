"""CCL-Net (Liu, Jiang, Wang, Luo, Zhou; IEEE TMM 2024): colour correction in Lab, then haze removal in RGB."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_XYZ_TO_RGB = (
    (3.2404542, -1.5371385, -0.4985314),
    (-0.9692660, 1.8760108, 0.0415560),
    (0.0556434, -0.2040259, 1.0572252),
)
_WHITE = (0.950456, 1.0, 1.088754)


def lab_to_rgb(lab: Tensor) -> Tensor:
    """Scaled Lab (see `unmurk.methods.ccl_net.to_scaled_lab`) to sRGB, both B x 3 x H x W in -1..1."""
    lightness, a, b = ((lab.float() + 1) / 2).split(1, 1)
    fy = (100 * lightness + 16) / 116
    f = torch.cat([fy + (184.4161 * a - 86.1830) / 500, fy, fy - (202.3354 * b - 107.8573) / 200], 1)
    xyz = torch.where(f > 6 / 29, f * f * f, 3 * (6 / 29) ** 2 * (f - 4 / 29))
    linear = functional.conv2d(xyz, (f.new_tensor(_XYZ_TO_RGB) * f.new_tensor(_WHITE))[..., None, None]).clamp(0, 1)
    # The clamp keeps the unused branch's gradient finite at zero.
    curved = 1.055 * linear.clamp(min=0.0031308) ** (1 / 2.4) - 0.055
    return 2 * torch.where(linear <= 0.0031308, 12.92 * linear, curved) - 1


def _conv(inputs: int, outputs: int, kernel: int = 3) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


def _gate(channels: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(channels, channels // 8, 1), nn.ReLU(), nn.Conv2d(channels // 8, outputs, 1))


class FeatureAttention(nn.Module):
    """The feature attention block (FAB): two convolutions, a channel gate, then a pixel gate."""

    def __init__(self, channels: int, kernel: int = 3) -> None:
        super().__init__()
        self.first = _conv(channels, channels, kernel)
        self.second = _conv(channels, channels, kernel)
        self.channel_gate = _gate(channels, channels)
        self.pixel_gate = _gate(channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        t = self.second(self.first(x).relu() + x)
        t = t * self.channel_gate(functional.adaptive_avg_pool2d(t, 1)).sigmoid()
        return t * self.pixel_gate(t).sigmoid() + x


class CCNet(nn.Module):
    """The colour stage. One attention block is used five times, as in the authors' weights."""

    def __init__(self, kernel: int = 3) -> None:
        super().__init__()
        self.widen = nn.Sequential(_conv(2, 64, kernel), nn.ReLU(), _conv(64, 128, kernel), nn.ReLU())
        self.attention = FeatureAttention(128, kernel)
        self.narrow = nn.Sequential(_conv(128, 64, kernel), nn.ReLU(), _conv(64, 2, kernel))

    def forward(self, chroma: Tensor) -> Tensor:
        """The shift to add to B x 2 x H x W scaled a and b."""
        x = self.widen(chroma)
        for _ in range(5):
            x = self.attention(x)
        return self.narrow(x)


def shift_chroma(lab: Tensor, shift: Tensor) -> Tensor:
    """CC-Net's result in scaled Lab, from a shift of any size. Lightness passes through."""
    shift = functional.interpolate(shift, lab.shape[2:], mode="bilinear")
    return torch.cat([lab[:, :1], (lab[:, 1:] + shift).tanh()], 1)


class SelectiveFusion(nn.Module):
    """Selective kernel feature fusion (SKFF) of a coarser branch with a finer one."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.up = nn.Conv2d(2 * channels, channels, 1, bias=False)
        self.squeeze = nn.Conv2d(channels, channels // 8, 1, bias=False)
        self.coarse_head = nn.Conv2d(channels // 8, channels, 1, bias=False)
        self.fine_head = nn.Conv2d(channels // 8, channels, 1, bias=False)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        coarse = self.up(coarse)
        # Doubling bilinearly keeps a map's mean, so the mean is taken on the small one.
        mean = functional.adaptive_avg_pool2d(coarse, 1) + functional.adaptive_avg_pool2d(fine, 1)
        z = functional.leaky_relu(self.squeeze(mean), 0.2)
        share = (self.coarse_head(z) - self.fine_head(z)).sigmoid()  # A softmax over two branches.
        return functional.interpolate(share * coarse, scale_factor=2.0, mode="bilinear") + (1 - share) * fine


class HRNet(nn.Module):
    """The haze-removal stage: B x 3 x H x W in -1..1 to the same, with H and W multiples of 4."""

    def __init__(self) -> None:
        super().__init__()
        self.entry = _conv(3, 64)
        self.to_middle = nn.Conv2d(64, 128, 1, bias=False)
        self.to_bottom = nn.Sequential(nn.Conv2d(64, 128, 1, bias=False), nn.Conv2d(128, 256, 1, bias=False))
        self.fuse_middle = SelectiveFusion(128)
        self.fuse_top = SelectiveFusion(64)
        self.exit = nn.Conv2d(64, 3, 3, padding=1, padding_mode="reflect")

    def forward(self, rgb: Tensor) -> Tensor:
        top = self.entry(rgb).relu()
        half = functional.avg_pool2d(top, 2)
        # Pooling commutes with the bias-free 1 x 1 convolutions, so both poolings come first.
        bottom = self.to_bottom(functional.avg_pool2d(half, 2))
        return self.exit(self.fuse_top(self.fuse_middle(bottom, self.to_middle(half)), top)).tanh()


class CCLNet(nn.Module):
    """Both stages. Leaving one out gives an ablation of the paper's Table III."""

    def __init__(self, colour: bool = True, haze: bool = True) -> None:
        super().__init__()
        self.colour = CCNet() if colour else None
        self.haze = HRNet() if haze else None
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.normal_(layer.weight, std=0.02)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def correct_colour(self, lab: Tensor, chroma: Tensor | None = None) -> Tensor:
        """The first stage's result, as RGB in -1..1. CC-Net reads `chroma`, a reduced copy of a and b, if given."""
        if self.colour is not None:
            lab = shift_chroma(lab, self.colour(lab[:, 1:] if chroma is None else chroma))
        return lab_to_rgb(lab)

    def forward(self, lab: Tensor, chroma: Tensor | None = None) -> Tensor:
        """B x 3 x H x W scaled Lab to RGB in -1..1, at any size."""
        rgb = self.correct_colour(lab, chroma)
        if self.haze is None:
            return rgb
        height, width = rgb.shape[2:]
        padded = functional.pad(rgb, (0, (width + 3) // 4 * 4 - width, 0, (height + 3) // 4 * 4 - height), "replicate")
        return self.haze(padded)[:, :, :height, :width]
