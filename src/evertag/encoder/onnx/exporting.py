"""Make the graph of any network, with PyTorch's exporter."""

import contextlib
import io
import logging
import warnings

import numpy as np
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.onnx.drafting import OPSET, Draft
from evertag.encoder.onnx.graph import INPUTS, Graph, name_outputs
from evertag.encoder.pytorch.layers import Inputs
from evertag.encoder.pytorch.network import Network
from evertag.encoder.pytorch.pretrained import quiet_transformers
from evertag.encoder.windows import Packed, Window


class _Headless(nn.Module):
    """A network that gives what `name_outputs` lists."""

    def __init__(self, network: Network, hidden_layers: HiddenLayers) -> None:
        super().__init__()
        self.network = network
        self.hidden_layers = hidden_layers

    def forward(self, ids: Tensor, mask: Tensor, real: Tensor, grid: Tensor, firsts: Tensor) -> tuple[Tensor, ...]:
        inputs = Inputs(ids, mask, real, grid, firsts)
        depths = self.hidden_layers.depths
        if not self.hidden_layers.head and self.network.architecture:
            return tuple(self.network.states(inputs, depths))
        output = self.network(inputs, hidden_layers=depths)
        return (output.features, *output.hidden_states) if self.hidden_layers.head else tuple(output.hidden_states)


def export_graph(network: Network, hidden_layers: HiddenLayers) -> Graph:
    """The exporter follows one example, which is not always the model: compare the two before trusting the graph."""
    windows = [Window(np.arange(5, 5 + n, dtype=np.int32), np.arange(1, n)) for n in (4, 7, 9)]
    example = Inputs.of(Packed.of(windows), network.device)
    outputs = name_outputs(hidden_layers)
    with contextlib.ExitStack() as quiet:
        quiet.enter_context(warnings.catch_warnings(action="ignore"))
        quiet.enter_context(quiet_transformers())
        quiet.enter_context(contextlib.redirect_stderr(io.StringIO()))
        quiet.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.ERROR)
        program = torch.onnx.export(
            _Headless(network, hidden_layers).eval(),
            tuple(getattr(example, name) for name in INPUTS),
            input_names=list(INPUTS),
            output_names=outputs,
            dynamic_shapes=[[torch.export.Dim.AUTO] * len(axes) for axes in INPUTS.values()],
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    exported = program.model_proto.graph
    # Under the names that they are saved with, the weights need be kept only once.
    for node in exported.node:
        node.input[:] = map(_name_as_saved, node.input)
    arrays = {_name_as_saved(tensor.name): numpy_helper.to_array(tensor) for tensor in exported.initializer}
    return Draft(exported.node, arrays).finish(outputs)


def _name_as_saved(name: str) -> str:
    return name.removeprefix("network.model.")
