"""CCL-Net as a model file."""

import onnx
import torch
from torch.export import Dim

from unmurk.card import Card
from unmurk.image import size_within
from unmurk.methods.ccl_net import FAST_COLOUR_SIZE
from unmurk.nets.ccl_net import CCLNet
from unmurk.training.export import count_multiply_adds, count_parameters, to_graph

_INPUT_SIZE = 640


def export_ccl_net(network: CCLNet, *, fast: bool) -> tuple[onnx.ModelProto, Card]:
    """One graph for any size. Its second input is what CC-Net reads, so it serves the exact and the fast method."""
    network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    inputs = {"lab": torch.zeros(1, 3, 38, 50), "chroma": torch.zeros(1, 2, 17, 23)}
    model = to_graph(network, inputs, ["rgb"], {name: {2: Dim.AUTO, 3: Dim.AUTO} for name in inputs})
    read = size_within(460, 620, FAST_COLOUR_SIZE if fast else 620)
    work = count_multiply_adds(network, torch.empty(1, 3, 460, 620), torch.empty(1, 2, *read))
    kind = "ccl-net-fast" if fast else "ccl-net"
    return model, Card(
        kind, "CCL-Net", kind, input_size=_INPUT_SIZE, parameters=count_parameters(network), multiply_adds=work
    )
