"""Turning the checkpoints that CCL-Net's authors publish into a model file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from torch import Tensor

from unmurk.errors import UnmurkError, UsageError
from unmurk.nets.ccl_net import CCLNet
from unmurk.training.ccl_net.export import export_ccl_net
from unmurk.training.checkpoint import read_tensors
from unmurk.training.export import write_model

# Our layer, and the authors' name for it.
LAYERS = {
    "colour.widen.0": "ccBranch.conv_chnup1",
    "colour.widen.2": "ccBranch.conv_chnup2",
    "colour.attention.first": "ccBranch.fa.conv1",
    "colour.attention.second": "ccBranch.fa.conv2",
    "colour.attention.channel_gate.0": "ccBranch.fa.calayer.ca.0",
    "colour.attention.channel_gate.2": "ccBranch.fa.calayer.ca.2",
    "colour.attention.pixel_gate.0": "ccBranch.fa.palayer.pa.0",
    "colour.attention.pixel_gate.2": "ccBranch.fa.palayer.pa.2",
    "colour.narrow.0": "ccBranch.conv_chndw1",
    "colour.narrow.2": "ccBranch.conv_chndw2",
    "haze.entry": "hfBranch.conv.0",
    "haze.to_middle": "hfBranch.down2.body.0.bot.1",
    "haze.to_bottom.0": "hfBranch.down4.0.body.0.bot.1",
    "haze.to_bottom.1": "hfBranch.down4.1.body.0.bot.1",
    "haze.fuse_middle.up": "hfBranch.up24_2.body.0.bot.0",
    "haze.fuse_middle.squeeze": "hfBranch.skff_mid_u.conv_du.0",
    "haze.fuse_middle.coarse_head": "hfBranch.skff_mid_u.fcs.0",
    "haze.fuse_middle.fine_head": "hfBranch.skff_mid_u.fcs.1",
    "haze.fuse_top.up": "hfBranch.up12_1.body.0.bot.0",
    "haze.fuse_top.squeeze": "hfBranch.skff_top_u.conv_du.0",
    "haze.fuse_top.coarse_head": "hfBranch.skff_top_u.fcs.0",
    "haze.fuse_top.fine_head": "hfBranch.skff_top_u.fcs.1",
    "haze.exit": "hfBranch.nonLinearConv.1",
}


def official_network(checkpoints: Sequence[Path]) -> CCLNet:
    """The network with the weights of both checkpoints, given in either order."""
    stored = {name: tensor for path in checkpoints for name, tensor in read_tensors(path).items()}
    network, weights = CCLNet(), {}
    for name, ours in network.state_dict().items():
        layer, _, part = name.rpartition(".")
        weights[name] = theirs = stored.get(f"{LAYERS[layer]}.{part}")
        if not isinstance(theirs, Tensor) or theirs.shape != ours.shape:
            stage = "CC-Net (best_net_G_CC.pth)" if layer.startswith("colour") else "HR-Net (best_net_G.pth)"
            raise UnmurkError(
                f"these files do not hold {stage}: {LAYERS[layer]}.{part} is missing or has another shape"
            )
    network.load_state_dict(weights)
    return network


def import_official(checkpoints: Sequence[Path], destination: Path, *, fast: bool = False) -> None:
    """Write a model file from the authors' two checkpoints."""
    if destination.exists():
        raise UsageError(f"{destination} already exists: remove it, or choose another name")
    model, card = export_ccl_net(official_network(checkpoints), fast=fast)
    card = replace(
        card,
        name=f"{card.name}-imported",
        summary="CCL-Net, from checkpoints in its authors' format",
        recipe={"imported_from": [path.name for path in checkpoints]},
        data="For the published checkpoints: 800 pairs of UIEB (Li et al. 2020)",
        terms="Those of the checkpoints. The published ones are Apache-2.0, by Liu, Jiang, Wang, Luo and Zhou.",
    )
    write_model(model, card, destination)
