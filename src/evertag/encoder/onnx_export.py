"""Convert a network to an ONNX graph that gives the words' logits and the trunk vectors that decoding needs."""

import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from evertag.encoder.layers import Inputs
from evertag.encoder.network import Network
from evertag.encoder.pretrained import quiet_transformers
from evertag.encoder.windows import Packed, Window
from evertag.errors import EvertagError, cause_of, require

_GRID = {0: "windows", 1: "length"}
_INPUTS = {"ids": _GRID, "mask": _GRID, "real": {0: "pieces"}, "grid": _GRID, "firsts": {0: "words"}}


class _Graph(nn.Module):
    def __init__(self, network: Network, tap: int) -> None:
        super().__init__()
        self.network, self.tap = network, tap

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        output = self.network(Inputs(*inputs), tap=self.tap)
        return output.logits, output.tapped


def write_graph(network: Network, tap: int, path: Path, *, int8: bool) -> None:
    require("onnx", extra="onnx", purpose="Exporting a model")
    quantization = require("onnxruntime.quantization", extra="onnx", purpose="Exporting a model")
    if not int8:
        return _trace(network, tap, path)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        _trace(network, tap, Path(scratch) / path.name)
        level = logging.root.manager.disable
        logging.disable(logging.WARNING)  # its advice to pre-process is for static quantisation
        try:
            quantization.quantize_dynamic(Path(scratch) / path.name, path, op_types_to_quantize=["MatMul"])
        finally:
            logging.disable(level)


def _trace(network: Network, tap: int, path: Path) -> None:
    windows = [Window(np.arange(5, 5 + n, dtype=np.int32), np.arange(1, n)) for n in (4, 7)]
    example = Inputs.of(Packed.of(windows), network.device)
    try:
        with warnings.catch_warnings(action="ignore"), quiet_transformers(), torch.no_grad():
            torch.onnx.export(
                _Graph(network, tap).eval(),
                tuple(getattr(example, name) for name in _INPUTS),
                str(path),
                input_names=list(_INPUTS),
                output_names=["logits", "trunk"],
                dynamic_axes={**_INPUTS, "logits": {0: "words"}, "trunk": {0: "pieces"}},
                opset_version=17,
                dynamo=False,
            )
    except RuntimeError as error:
        cause = cause_of(error)
        raise EvertagError(f"This model cannot be converted to ONNX ({cause}). Use --backend torch.") from error
