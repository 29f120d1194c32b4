"""The encoder and the decoder. Nothing passes between them but the bottleneck's output."""

from torch import Tensor, nn

from unmurk.methods.uw_cvgan import TILE
from unmurk.nets.uw_cvgan.blocks import Attention, Gather, Residual, Resize, Scatter, down, middle, norm, up
from unmurk.nets.uw_cvgan.bottlenecks import Capsules, Codebook
from unmurk.nets.uw_cvgan.colour import ColourContext
from unmurk.nets.uw_cvgan.shape import Shape


def _level(shape: Shape, level: int, inputs: int, blocks: int) -> list[nn.Module]:
    width, layers = shape.widths[level], list[nn.Module]()
    for block in range(blocks):
        layers.append(Residual(width if block or shape.lean else inputs, width, shape.lean))
        if level == len(shape.widths) - 1 and not shape.lean:
            layers.append(Attention(width, shape.lean))
    return layers


def _tail(inputs: int, outputs: int) -> list[nn.Module]:
    return [norm(inputs, lean=False), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1)]


def _encoder(shape: Shape) -> nn.Sequential:
    channels = shape.widths[0]
    layers: list[nn.Module] = [Gather(3, channels, shape.patch) if shape.lean else nn.Conv2d(3, channels, 3, padding=1)]
    for level, width in enumerate(shape.widths):
        if level:
            layers.append(Gather(channels, width) if shape.lean else down(channels))
        layers += _level(shape, level, channels, shape.blocks)
        channels = width
    layers += middle(channels, shape.lean)
    return nn.Sequential(*layers, *([] if shape.lean else _tail(channels, shape.latent)))


def _decoder(shape: Shape) -> nn.Sequential:
    channels = shape.widths[-1]
    layers: list[nn.Module] = [] if shape.lean else [nn.Conv2d(shape.latent, channels, 3, padding=1)]
    layers += middle(channels, shape.lean)
    for level, width in reversed(list(enumerate(shape.widths))):
        layers += _level(shape, level, channels, shape.blocks + 1)
        channels = width
        if level:
            layers.append(Scatter(width, shape.widths[level - 1]) if shape.lean else up(width))
    return nn.Sequential(*layers, *([Scatter(channels, 3, shape.patch)] if shape.lean else _tail(channels, 3)))


class Generator(nn.Module):
    """Pictures are B x 3 x 256 x 256 in -1..1. An overview is B x 3 x 32 x 32: the whole of which a tile is part."""

    def __init__(self, shape: Shape, *, codebook: bool = False) -> None:
        super().__init__()
        self.reduce, self.enlarge = (
            nn.Identity() if shape.side == TILE else Resize(*sides)
            for sides in ((TILE, shape.side), (shape.side, TILE))
        )
        self.colour = ColourContext() if shape.lean else None
        self.encoder = _encoder(shape)
        self.bottleneck = Codebook(shape) if codebook else Capsules(shape)
        self.decoder = _decoder(shape)

    def latent(self, tile: Tensor, overview: Tensor) -> Tensor:
        """The paper's z."""
        x = self.reduce(tile)
        return self.encoder(x if self.colour is None else self.colour(x, overview))

    def encode(self, tile: Tensor, overview: Tensor) -> Tensor:
        return self.bottleneck(self.latent(tile, overview))

    def decode(self, code: Tensor) -> Tensor:
        return self.enlarge(self.decoder(self.bottleneck.expand(code)))

    def forward(self, tile: Tensor, overview: Tensor) -> Tensor:
        return self.decode(self.encode(tile, overview))
