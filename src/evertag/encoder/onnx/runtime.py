"""Run an exported graph through ONNX Runtime, without PyTorch."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.windows import Packed, Window
from evertag.errors import require


class OnnxBackend:
    """No window's answer may depend on its batch.

    Padding changes the last bits of a sum, and in `int8` those can tip a rounding and then an entity, so there is none.
    A graph that rounds by the range of a whole batch, as those of model format 1 do, must see each window `alone`.
    """

    def __init__(self, graph: Path, *, int8: bool, alone: bool = False) -> None:
        self.budget = 0 if alone else 512
        self.pads = not int8
        runtime = require("onnxruntime", extra="onnx", purpose="The ONNX back end")
        options = runtime.SessionOptions()
        options.log_severity_level = 3
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():  # one setting for both back ends
            options.intra_op_num_threads = int(threads)
        self._session = runtime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
        self._inputs = [argument.name for argument in self._session.get_inputs()]

    def run(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        packed = Packed.of(windows)
        logits, *layers = self._session.run(
            output_names(hidden_layers), {name: getattr(packed, name) for name in self._inputs}
        )
        return logits, packed.word_means(*layers)


def output_names(hidden_layers: HiddenLayers) -> list[str]:
    names = ["logits"]
    if hidden_layers.span_layer is not None:
        names.append("trunk")
    if hidden_layers.pack_layers:
        names.append("packs")
    return names
