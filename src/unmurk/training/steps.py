"""Optimisation steps of one stage, the same on one process or many."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, default_collate

from unmurk.errors import UnmurkError
from unmurk.training.recipe import Batch, Recipe, Stage


@dataclass
class _Batches(Dataset[tuple[int, Batch]]):
    """Step number to batch. It has no state, so there is none to save."""

    sample: Any
    size: int
    seed: tuple[int, ...]

    def __getitem__(self, step: int) -> tuple[int, Batch]:
        rng = np.random.default_rng([*self.seed, step])
        return int(rng.integers(2**62)), default_collate([self.sample(rng) for _ in range(self.size)])


def take_steps(recipe: Recipe[Any], stage: Stage, done: int) -> Iterator[dict[str, float]]:
    """Train from step `done` to the stage's end, yielding each step's losses."""
    accelerator, settings = recipe.accelerator, recipe.settings
    seed = (settings.seed, zlib.crc32(stage.name.encode()), accelerator.process_index)
    steps = range(done, stage.steps)
    batches = _Batches(stage.sample, stage.batch or settings.batch, seed)
    loader = DataLoader(batches, batch_size=None, sampler=steps, num_workers=settings.workers)
    for step, (torch_seed, batch) in zip(steps, loader, strict=True):
        torch.manual_seed(torch_seed)
        pending = iter(stage.losses(send_to_device(batch, accelerator.device), step))
        logged: dict[str, float] = {}
        for optimiser in stage.optimisers:
            with accelerator.autocast():
                terms = next(pending, None)
            if terms is None:
                break
            for group in optimiser.param_groups:
                group["lr"] = group.setdefault("base_lr", group["lr"]) * stage.rate(step / stage.steps)
            if not _descend(accelerator, optimiser, sum(terms.values(), torch.tensor(0.0)), stage.clip):
                raise UnmurkError(f"training diverged at step {step} of {stage.name}: lower the learning rate")
            logged |= {name: term.item() for name, term in terms.items()}
        yield logged


def _descend(accelerator: Accelerator, optimiser: torch.optim.Optimizer, loss: Tensor, clip: float | None) -> bool:
    """Step on `loss`, unless its gradient is not finite."""
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    optimiser.zero_grad()
    accelerator.backward(loss, inputs=parameters)
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    if accelerator.num_processes > 1:
        # Averaged by hand: DistributedDataParallel allows neither a GAN's adaptive weight nor a part-frozen network.
        mean = accelerator.reduce(torch.cat([gradient.flatten() for gradient in gradients]), "mean")
        for gradient, shared in zip(gradients, mean.split([each.numel() for each in gradients]), strict=True):
            gradient.copy_(shared.view(gradient.shape))
    norm = torch.nn.utils.get_total_norm(gradients)
    if not norm.isfinite():
        return False
    if clip is not None:
        torch.nn.utils.clip_grads_with_norm_(parameters, clip, norm)
    optimiser.step()
    return True
