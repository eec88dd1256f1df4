"""Run an exported graph through ONNX Runtime, without PyTorch."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evertag.encoder.windows import Packed, Window
from evertag.errors import require


class OnnxBackend:
    budget = 512

    def __init__(self, graph: Path, *, has_vectors: bool) -> None:
        runtime = require("onnxruntime", extra="onnx", purpose="The ONNX back end")
        options = runtime.SessionOptions()
        options.log_severity_level = 3
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():  # one setting for both back ends
            options.intra_op_num_threads = int(threads)
        self._session = runtime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
        self._inputs, self._has_vectors = [argument.name for argument in self._session.get_inputs()], has_vectors

    def run(self, windows: Sequence[Window], vectors: bool) -> tuple[Packed, np.ndarray, np.ndarray | None]:
        packed = Packed.of(windows)
        wanted = ["logits", "trunk"] if vectors and self._has_vectors else ["logits"]
        logits, *trunk = self._session.run(wanted, {name: getattr(packed, name) for name in self._inputs})
        return packed, logits, trunk[0] if trunk else None
