"""Version 1's network as today's small one, which has the same layers and some more.

Version 1 blended a share of the levels stretch, at most `lean`, into its whole correction, by fixed rules. Today a head
predicts that share. Weights whose `lean` was 0 give the same pictures as before; others give nearly the same where the
rules let the stretch in.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from unmurk.training.checkpoint import Checkpoint

_ADDED = ("start_head.", "water_head.", "water_maps.", "widen.", "attention.", "attended.")
_BLENDED = ("global_head.", "local_head.")
_USUAL_SHARE = 0.9  # Of `lean`, under those rules.


def upgraded_weights(stored: Mapping[str, Tensor], recipe: Mapping[str, Any], fresh: nn.Module) -> dict[str, Tensor]:
    """`stored`, which `recipe` trained, with any layers that it lacks from a `fresh` network."""
    if "start_head.bias" in stored:
        return dict(stored)
    share = _USUAL_SHARE * (recipe.get("lean") or 0.0)
    weights = {name: each * (1 - share) if name.startswith(_BLENDED) else each for name, each in stored.items()}
    weights |= {name: each.clone() for name, each in fresh.state_dict().items() if name.startswith(_ADDED)}
    return weights | {"start_head.bias": (torch.tensor([1 - share, share, 0, 0]) + 0.002).log()}


def upgrade_checkpoint(state: Checkpoint, fresh: nn.Module) -> None:
    """The new layers come last, so the optimiser's moments keep their places."""
    if "network.start_head.bias" in state.modules:
        return
    current = {name.removeprefix("network."): each for name, each in state.modules.items()}
    state.modules = {f"network.{name}": each for name, each in upgraded_weights(current, state.run, fresh).items()}
    state.average, state.kept = (upgraded_weights(each, state.run, fresh) for each in (state.average, state.kept))
    state.optimisers[0]["param_groups"][0]["params"] = list(range(len(list(fresh.parameters()))))
