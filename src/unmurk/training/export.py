"""From PyTorch modules to model files, and back for fine-tuning."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxscript.optimizer
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from unmurk.atomic import write_atomically
from unmurk.card import METADATA_KEY, Card
from unmurk.errors import UsageError
from unmurk.methods import load
from unmurk.methods.catalogue import model_path


def to_graph(
    network: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str], dynamic: Mapping[str, Any] | None = None
) -> onnx.ModelProto:
    """Export a module that is on the CPU. Weights keep their names, which is how `load_weights` finds them."""
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network.eval(),
            kwargs=dict(inputs),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=dict(dynamic) if dynamic else None,
            optimize=False,  # The full optimiser merges and drops weights; ONNX Runtime does that work on loading.
            verbose=False,
        )
    assert program is not None
    weights = set(program.model.graph.initializers.values())
    onnxscript.optimizer.fold_constants(program.model, should_fold=lambda n: False if weights & {*n.inputs} else None)
    onnxscript.optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of the machine that trained.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model


def write_model(model: onnx.ModelProto, card: Card, path: Path) -> None:
    onnx.helper.set_model_props(model, {**{p.key: p.value for p in model.metadata_props}, METADATA_KEY: card.to_json()})
    write_atomically(path, model.SerializeToString())


def load_weights(network: nn.Module, name_or_path: str) -> None:
    """Fill `network` from a bundled method or a model file."""
    fill(network, read_weights(name_or_path), name_or_path)


def read_weights(name_or_path: str) -> dict[str, Tensor]:
    if load(name_or_path).card.kind == "classical":
        raise UsageError(f"cannot start from {name_or_path}: it has no weights")
    model = onnx.load(model_path(name_or_path), format="protobuf", load_external_data=False)
    return {weight.name: torch.tensor(numpy_helper.to_array(weight)) for weight in model.graph.initializer}


def fill(network: nn.Module, stored: Mapping[str, Tensor], source: str) -> None:
    state = network.state_dict()
    if any(name not in stored or stored[name].shape != weight.shape for name, weight in state.items()):
        raise UsageError(f"cannot start from {source}: it is a different network from this recipe's")
    network.load_state_dict({name: stored[name] for name in state})


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def count_multiply_adds(network: nn.Module, *inputs: Tensor) -> int:
    """For inputs of these shapes; nothing is computed."""
    shapes = {name: value.to("meta") for name, value in (*network.named_parameters(), *network.named_buffers())}
    with FlopCounterMode(display=False) as counter:
        torch.func.functional_call(network, shapes, tuple(each.to("meta") for each in inputs))
    return counter.get_total_flops() // 2
