"""Tag with an exported model through ONNX Runtime, without PyTorch."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evertag.errors import require
from evertag.model.manifest import ONNX_GRAPH, Manifest
from evertag.model.memory import unpack
from evertag.model.predictor import Predictor
from evertag.model.scorers import Scorers
from evertag.model.spans import Discriminant
from evertag.model.windows import Packed, Splitter, Window

DECODER = "decoder.safetensors"
_BUDGET = 512


def cache_folder(checksum: str, backend: str) -> Path:
    """Where a model's conversion is kept."""
    home = os.environ.get("EVERTAG_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "evertag"
    return Path(home).expanduser() / f"{checksum}-{backend}"


def onnx_predictor(folder: Path, manifest: Manifest) -> Predictor:
    runtime = require("onnxruntime", extra="onnx", purpose="The ONNX back end")
    options = runtime.SessionOptions()
    options.log_severity_level = 3
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():  # one setting for both back ends
        options.intra_op_num_threads = int(threads)
    session = runtime.InferenceSession(str(folder / ONNX_GRAPH), options, providers=["CPUExecutionProvider"])
    inputs = [argument.name for argument in session.get_inputs()]

    def run(windows: Sequence[Window], vectors: bool) -> tuple[Packed, np.ndarray, np.ndarray | None]:
        packed = Packed.of(windows)
        wanted = ["logits", "trunk"] if vectors and manifest.span_layer is not None else ["logits"]
        logits, *trunk = session.run(wanted, {name: getattr(packed, name) for name in inputs})
        return packed, logits, trunk[0] if trunk else None

    pieces = (folder / "tokenizer.json").read_text(encoding="utf-8")
    splitter = Splitter(pieces, max_pieces=manifest.max_pieces, unknown_id=manifest.unknown_id)
    groups = unpack(folder / DECODER)
    discriminant, scorers = Discriminant(**groups["discriminant"]), Scorers(**groups["scorers"])
    return Predictor(splitter, run, manifest.types, discriminant, scorers, _BUDGET)
