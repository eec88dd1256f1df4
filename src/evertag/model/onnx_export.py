"""Convert a model to an ONNX graph that gives the words' logits and the trunk vectors that decoding needs."""

import logging
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from evertag.errors import EvertagError, require
from evertag.model.layers import Inputs
from evertag.model.manifest import ONNX_GRAPH, Manifest
from evertag.model.memory import arrays, pack
from evertag.model.model import Model, quiet_transformers
from evertag.model.network import Network
from evertag.model.onnx_backend import DECODER
from evertag.model.windows import Packed, Window

_GRID = {0: "windows", 1: "length"}
_INPUTS = {"ids": _GRID, "mask": _GRID, "real": {0: "pieces"}, "grid": _GRID, "firsts": {0: "words"}}


class _Graph(nn.Module):
    def __init__(self, network: Network, tap: int) -> None:
        super().__init__()
        self.network, self.tap = network, tap

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        output = self.network(Inputs(*inputs), tap=self.tap)
        return output.logits, output.tapped


def write_onnx(model: Model, folder: Path, *, int8: bool) -> Manifest:
    require("onnx", extra="onnx", purpose="Exporting a model")
    quantization = require("onnxruntime.quantization", extra="onnx", purpose="Exporting a model")
    if int8:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            _trace(model, Path(scratch) / ONNX_GRAPH)
            level = logging.root.manager.disable
            logging.disable(logging.WARNING)  # its advice to pre-process is for static quantisation
            try:
                quantization.quantize_dynamic(
                    Path(scratch) / ONNX_GRAPH, folder / ONNX_GRAPH, op_types_to_quantize=["MatMul"]
                )
            finally:
                logging.disable(level)
    else:
        _trace(model, folder / ONNX_GRAPH)
    model.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    discriminant, scorers = model.memory.decoder
    (folder / DECODER).write_bytes(pack({"discriminant": arrays(discriminant), "scorers": arrays(scorers)}))
    return replace(model.manifest, backend="onnx-int8" if int8 else "onnx")


def _trace(model: Model, path: Path) -> None:
    windows = [Window(np.arange(5, 5 + n, dtype=np.int32), np.arange(1, n)) for n in (4, 7)]
    example = Inputs.of(Packed.of(windows), model.network.device)
    try:
        with warnings.catch_warnings(action="ignore"), quiet_transformers(), torch.no_grad():
            torch.onnx.export(
                _Graph(model.network, model.manifest.span_layer or 0).eval(),
                tuple(getattr(example, name) for name in _INPUTS),
                str(path),
                input_names=list(_INPUTS),
                output_names=["logits", "trunk"],
                dynamic_axes={**_INPUTS, "logits": {0: "words"}, "trunk": {0: "pieces"}},
                opset_version=17,
                dynamo=False,
            )
    except RuntimeError as error:
        cause = str(error).strip().split("\n")[0]
        raise EvertagError(f"This model cannot be converted to ONNX ({cause}). Use --backend torch.") from error
