"""The two sizes of the generator."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    side: int
    """The pixels along one side as the convolutions see them."""
    patch: int
    """The stride of the first and last layers."""
    widths: tuple[int, ...]
    """The channels of each level; each is half the size of the one before."""
    blocks: int
    """Residual blocks in each level of the encoder. The decoder has one more."""
    latent: int
    """The channels of z."""
    primary: int
    """The components of a vector of U."""
    predicted: int
    """The components of a vector of V."""
    lean: bool
    """Built for a CPU's budget: a linear path runs from end to end, and training starts from a linear code."""


SHAPES = {
    "paper": Shape(256, 1, (128, 128, 256, 256, 512), blocks=2, latent=256, primary=16, predicted=64, lean=False),
    # 144 is 9 x 16, so all 81 cells cover equal areas. At 256, the 32 cells of the border lie half outside.
    "small": Shape(144, 4, (32, 64), blocks=1, latent=64, primary=4, predicted=8, lean=True),
}
