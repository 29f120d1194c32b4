"""What stands between encoder and decoder: the capsule layer, or the codebook of the paper's ablation."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmurk.methods.uw_cvgan import LENGTHS
from unmurk.nets.uw_cvgan.blocks import Gather, Scatter
from unmurk.nets.uw_cvgan.shape import Shape

CAPSULES, GRID, _ = LENGTHS
ROUNDS = 3
_EPSILON = 1.1920929e-7
# A lean capsule rests where its length is nearly linear in its input, and swings a little way about that point.
_REST, _SWING = 0.65, 0.04


def squash(s: Tensor) -> Tensor:
    """Keep the direction of each vector on the last axis, and bring its length below 1."""
    squared = s.square().sum(-1, keepdim=True)
    return s * (squared / ((1 + squared) * (squared + _EPSILON).sqrt()))


def route(predictions: Tensor) -> Tensor:
    """Routing by agreement with one parent: B x N x D predictions to B x N x 1 couplings, each picture's own."""
    logits = torch.zeros_like(predictions[..., :1])
    for _ in range(ROUNDS - 1):
        parent = squash(logits.softmax(1).mT @ predictions)
        logits = logits + predictions @ parent.mT
    return logits.softmax(1)


class Capsules(nn.Module):
    """z to 32 x 9 x 9 lengths, and `expand` from those to the decoder's input."""

    offset: Tensor
    gain: Tensor
    unit: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        latent, components = shape.latent, CAPSULES * shape.primary
        weights, offset = torch.randn(CAPSULES, GRID**2, shape.predicted, shape.primary), torch.zeros(shape.primary)
        self.primary: nn.Conv2d
        self.widen: nn.Module
        if shape.lean:
            self.primary, self.widen = Gather(latent, components), Scatter(CAPSULES, latent)
            # Every position starts with the same matrix, and at rest all predictions roughly agree.
            weights = 0.7 * weights[:, :1].repeat(1, GRID**2, 1, 1)
            weights[..., 0].abs_()
            offset[0] = _REST
        else:
            self.primary = nn.Conv2d(latent, components, 3, stride=2, padding=2)
            self.widen = nn.Sequential(
                nn.ConvTranspose2d(CAPSULES, latent, 2, stride=2, padding=1),
                nn.Conv2d(latent, latent, 1),
                nn.Conv2d(latent, latent, 1),
            )
        self.swing = _SWING if shape.lean else 1.0
        self.weights = nn.Parameter(weights.flatten(0, 1))
        self.register_buffer("offset", offset)
        # Couplings start at 1/2592. `gain` makes up for that, and gives all capsules' lengths one unit of error.
        self.register_buffer("gain", torch.full((CAPSULES, 1, 1), CAPSULES * GRID**2 / shape.predicted))
        self.register_buffer("unit", torch.ones(CAPSULES, 1, 1))

    def vectors(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """The paper's U and V, each B x 32 x components x 9 x 9."""
        s = self.primary(z).float().reshape(len(z), -1, CAPSULES * GRID**2).mT
        # The signal is a small change in a length, which bf16 would round away.
        with torch.autocast("cpu" if z.is_meta else z.device.type, enabled=False):
            u = squash(self.offset + self.swing * s)
            predictions = torch.einsum("nij,bnj->bni", self.weights, u)
            v = route(predictions) * predictions
        u, v = (each.reshape(len(z), *LENGTHS, -1).movedim(-1, 2) for each in (u, v))
        return u, v

    def forward(self, z: Tensor) -> Tensor:
        """The L1 length of each vector of V, measured from its length when z is zero."""
        _, v = self.vectors(torch.cat([z, torch.zeros_like(z[:1])]))
        lengths = v.abs().sum(2)
        return self.gain * (lengths[:-1] - lengths[-1:])

    def expand(self, lengths: Tensor) -> Tensor:
        return self.widen(lengths / self.unit)


class Codebook(nn.Module):
    """VQ-GAN's quantiser: each position of z becomes the nearest of 1,024 entries."""

    def __init__(self, shape: Shape, size: int = 1024) -> None:
        super().__init__()
        self.before, self.expand = (
            nn.Identity() if shape.lean else nn.Conv2d(shape.latent, shape.latent, 1) for _ in range(2)
        )
        self.entries = nn.Parameter(torch.empty(size, shape.latent).uniform_(-1 / size, 1 / size))

    def _match(self, z: Tensor) -> tuple[Tensor, Tensor]:
        h = self.before(z).float().movedim(1, -1)
        distances = self.entries.detach().square().sum(1) - 2 * h.detach() @ self.entries.detach().T
        return h, functional.embedding(distances.argmin(-1), self.entries)

    def forward(self, z: Tensor) -> Tensor:
        h, nearest = self._match(z)
        return (h + (nearest - h).detach()).movedim(-1, 1)

    def loss(self, z: Tensor) -> Tensor:
        h, nearest = self._match(z)
        return functional.mse_loss(nearest, h.detach()) + 0.25 * functional.mse_loss(h, nearest.detach())
