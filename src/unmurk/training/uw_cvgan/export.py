"""UW-CVGAN as a model file: the encoder's graph and the decoder's, of which a call runs one."""

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from unmurk.card import Card
from unmurk.methods.uw_cvgan import OVERVIEW, TILE
from unmurk.nets.uw_cvgan import Generator
from unmurk.training.export import count_multiply_adds, count_parameters, to_graph


class _Half(nn.Module):
    """One half of a generator, whose weights keep their names."""

    def __init__(self, network: Generator) -> None:
        super().__init__()
        for name, child in network.named_children():
            self.add_module(name, child)
        self.halves = network.encode, network.decode

    def forward(self, tile: Tensor | None = None, overview: Tensor | None = None, code: Tensor | None = None) -> Tensor:
        encode, decode = self.halves
        return encode(tile, overview) if tile is not None and overview is not None else decode(code)  # type: ignore[arg-type]


def export_uw_cvgan(network: Generator) -> tuple[onnx.ModelProto, Card]:
    """The two graphs are the branches of an `If` on the input `decoding`; the weights lie outside them."""
    network.eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    pictures = {"tile": torch.zeros(1, 3, TILE, TILE), "overview": torch.zeros(1, 3, OVERVIEW, OVERVIEW)}
    with torch.no_grad():
        code = {"code": network.encode(**pictures).contiguous()}
    encoder, decoder = to_graph(_Half(network), pictures, ["encoded"]), to_graph(_Half(network), code, ["decoded"])
    state = network.state_dict()
    branches = {
        branch: helper.make_graph(
            graph.node, name, [], graph.output, [each for each in graph.initializer if each.name not in state]
        )
        for branch, name, graph in (
            ("then_branch", "decoder", decoder.graph),
            ("else_branch", "encoder", encoder.graph),
        )
    }
    inputs = [
        helper.make_tensor_value_info("decoding", TensorProto.BOOL, []),
        *encoder.graph.input,
        *decoder.graph.input,
    ]
    graph = helper.make_graph(
        [helper.make_node("If", ["decoding"], ["result"], **branches)],
        "uw-cvgan",
        inputs,
        [helper.make_tensor_value_info("result", TensorProto.FLOAT, [None] * 4)],
        [onnx.numpy_helper.from_array(value.numpy(), name) for name, value in state.items()],
    )
    model = helper.make_model(graph, opset_imports=encoder.opset_import, ir_version=encoder.ir_version)
    work = count_multiply_adds(network, *pictures.values())
    return model, Card(
        "uw-cvgan", "UW-CVGAN", "uw-cvgan", input_size=TILE, parameters=count_parameters(network), multiply_adds=work
    )
