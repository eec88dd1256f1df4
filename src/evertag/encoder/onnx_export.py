"""Convert a network to an ONNX graph that gives the words' logits and the trunk vectors that decoding needs."""

import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from evertag.encoder.backend import Taps
from evertag.encoder.layers import Inputs
from evertag.encoder.network import Network
from evertag.encoder.onnx_backend import output_names
from evertag.encoder.pretrained import quiet_transformers
from evertag.encoder.windows import Packed, Window
from evertag.errors import EvertagError, cause_of, require

_GRID = {0: "windows", 1: "length"}
_INPUTS = {"ids": _GRID, "mask": _GRID, "real": {0: "pieces"}, "grid": _GRID, "firsts": {0: "words"}}


class _Graph(nn.Module):
    def __init__(self, network: Network, taps: Taps) -> None:
        super().__init__()
        self.network, self.taps = network, taps

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        output = self.network(Inputs(*inputs), taps=self.taps.depths)
        n = int(self.taps.span_layer is not None)
        return output.logits, *output.tapped[:n], *([torch.cat(output.tapped[n:], 1)] if self.taps.pack_layers else [])


def write_graph(network: Network, taps: Taps, path: Path, *, int8: bool) -> None:
    require("onnx", extra="onnx", purpose="Exporting a model")
    quantization = require("onnxruntime.quantization", extra="onnx", purpose="Exporting a model")
    if not int8:
        return _trace(network, taps, path)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        _trace(network, taps, Path(scratch) / path.name)
        level = logging.root.manager.disable
        logging.disable(logging.WARNING)  # its advice to pre-process is for static quantisation
        try:
            quantization.quantize_dynamic(Path(scratch) / path.name, path, op_types_to_quantize=["MatMul"])
        finally:
            logging.disable(level)


def _trace(network: Network, taps: Taps, path: Path) -> None:
    windows = [Window(np.arange(5, 5 + n, dtype=np.int32), np.arange(1, n)) for n in (4, 7)]
    example = Inputs.of(Packed.of(windows), network.device)
    try:
        with warnings.catch_warnings(action="ignore"), quiet_transformers(), torch.no_grad():
            torch.onnx.export(
                _Graph(network, taps).eval(),
                tuple(getattr(example, name) for name in _INPUTS),
                str(path),
                input_names=list(_INPUTS),
                output_names=output_names(taps),
                dynamic_axes=_INPUTS | {name: {0: "pieces"} for name in output_names(taps)} | {"logits": {0: "words"}},
                opset_version=17,
                dynamo=False,
            )
    except RuntimeError as error:
        cause = cause_of(error)
        raise EvertagError(f"This model cannot be converted to ONNX ({cause}). Use --backend torch.") from error
