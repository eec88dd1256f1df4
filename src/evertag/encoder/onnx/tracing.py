"""Convert a network to an ONNX graph that gives the words' logits and the trunk vectors that decoding needs."""

import warnings
from operator import attrgetter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.layers import Inputs
from evertag.encoder.network import Network
from evertag.encoder.onnx.runtime import output_names
from evertag.encoder.pretrained import quiet_transformers
from evertag.encoder.windows import Packed, Window
from evertag.errors import EvertagError, cause_of

_GRID = {0: "windows", 1: "length"}
_INPUTS = {"ids": _GRID, "mask": _GRID, "real": {0: "pieces"}, "grid": _GRID, "firsts": {0: "words"}}


class _Graph(nn.Module):
    def __init__(self, network: Network, hidden_layers: HiddenLayers) -> None:
        super().__init__()
        self.network = network
        self.hidden_layers = hidden_layers

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        given = Inputs(*inputs)
        depths = self.hidden_layers.depths
        if depths and not self.hidden_layers.head and self.network.architecture:
            logits = given.firsts[:, None] * 0.0
            hidden_states = self.network.states(given, depths)
        else:
            logits, hidden_states = attrgetter("logits", "hidden_states")(self.network(given, hidden_layers=depths))
        n = int(self.hidden_layers.span_layer is not None)
        return (
            logits,
            *hidden_states[:n],
            *([torch.cat(hidden_states[n:], 1)] if self.hidden_layers.pack_layers else []),
        )


def write_graph(network: Network, hidden_layers: HiddenLayers, path: Path) -> None:
    """The graph is a trace of two short windows, which is not always the model: compare the two before trusting it."""
    windows = [Window(np.arange(5, 5 + n, dtype=np.int32), np.arange(1, n)) for n in (4, 7)]
    example = Inputs.of(Packed.of(windows), network.device)
    try:
        with warnings.catch_warnings(action="ignore"), quiet_transformers(), torch.no_grad():
            torch.onnx.export(
                _Graph(network, hidden_layers).eval(),
                tuple(getattr(example, name) for name in _INPUTS),
                str(path),
                input_names=list(_INPUTS),
                output_names=output_names(hidden_layers),
                dynamic_axes=_INPUTS
                | {name: {0: "pieces"} for name in output_names(hidden_layers)}
                | {"logits": {0: "words"}},
                opset_version=17,
                dynamo=False,
            )
    except RuntimeError as error:
        cause = cause_of(error)
        raise EvertagError(f"This model cannot be converted to ONNX ({cause}). Use --backend torch.") from error
