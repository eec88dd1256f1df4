"""Run an exported graph through ONNX Runtime, without PyTorch."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evertag.encoder.backend import Taps
from evertag.encoder.windows import Packed, Window
from evertag.errors import require


class OnnxBackend:
    budget = 512

    def __init__(self, graph: Path) -> None:
        runtime = require("onnxruntime", extra="onnx", purpose="The ONNX back end")
        options = runtime.SessionOptions()
        options.log_severity_level = 3
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():  # one setting for both back ends
            options.intra_op_num_threads = int(threads)
        self._session = runtime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
        self._inputs = [argument.name for argument in self._session.get_inputs()]

    def run(self, windows: Sequence[Window], taps: Taps) -> tuple[np.ndarray, np.ndarray]:
        packed = Packed.of(windows)
        logits, *layers = self._session.run(output_names(taps), {name: getattr(packed, name) for name in self._inputs})
        return logits, packed.word_means(*layers)


def output_names(taps: Taps) -> list[str]:
    return ["logits", *["trunk"] * (taps.span_layer is not None), *["packs"] * bool(taps.pack_layers)]
