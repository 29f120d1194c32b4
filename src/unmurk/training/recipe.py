"""What a model gives the shared training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np
import onnx
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from unmurk.card import Card
from unmurk.image import Floats, Image
from unmurk.media.pairs import Pair
from unmurk.training.checkpoint import Checkpoint
from unmurk.training.export import load_weights
from unmurk.training.settings import Settings

Sample = dict[str, Floats]
Batch = dict[str, Tensor]
Losses = dict[str, Tensor]
SettingsType = TypeVar("SettingsType", bound=Settings)


@dataclass(frozen=True)
class Stage:
    """One run of steps with its own data, losses and optimisers."""

    name: str
    steps: int
    sample: Callable[[np.random.Generator], Sample]
    """One example, decided by the generator alone: that is what makes a resume exact."""
    losses: Callable[[Batch, int], Iterable[Losses]]
    """Given a batch and the step, yields named terms for each optimiser in turn; the loop sums and steps on each."""
    optimisers: Sequence[torch.optim.Optimizer]
    rate: Callable[[float], float] = lambda progress: 1.0
    """The multiple of each optimiser's base rate, at a progress from 0 to 1."""
    averaging: float = 0.0
    """The decay of a running average of the network's weights, which is what gets validated and kept."""
    clip: float | None = None
    """The largest gradient norm."""
    batch: int | None = None
    """In place of the run's batch size."""
    keep_best: bool = False
    """Keep the weights with the best validation PSNR, rather than the last."""
    prepare: Callable[[], None] = lambda: None
    """Runs before the stage starts or resumes, after earlier stages' weights are in place."""


class Recipe(ABC, Generic[SettingsType]):
    scored_size: ClassVar[tuple[int, int]] = (620, 460)
    """The width and height at which validation pairs are scored."""

    network: nn.Module
    """What is exported."""

    def __init__(self, settings: SettingsType, pairs: Sequence[Pair], accelerator: Accelerator) -> None:
        self.settings = settings
        self.pairs = pairs
        self.accelerator = accelerator
        self.companions = nn.ModuleDict()
        """Modules that are trained and checkpointed but not exported, such as a discriminator."""

    def on_device(self, values: Image) -> Tensor:
        return torch.as_tensor(values, device=self.accelerator.device)

    def start_from(self, name_or_path: str) -> None:
        load_weights(self.network, name_or_path)

    def upgrade(self, state: Checkpoint) -> None:
        """Fit a checkpoint that an earlier release wrote to today's network."""

    @abstractmethod
    def stages(self) -> Iterable[Stage]:
        """Called once the modules are on their device. A stage of no steps is skipped."""

    @abstractmethod
    def restore(self, raw: Image) -> Image:
        """Enhance a uint8 picture of the scored size with the network as it stands."""

    @abstractmethod
    def export(self) -> tuple[onnx.ModelProto, Card]:
        """The graph, and a card with its name, kind, sizes and any backbone's credit; the loop adds the rest."""
