"""An exported model: an ONNX graph, the tokenizer and what decoding needs. It opens without PyTorch."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evertag.encoder.onnx_backend import OnnxBackend
from evertag.encoder.windows import Splitter
from evertag.errors import EvertagError
from evertag.storage.manifest import DECODER, ONNX_GRAPH, Manifest
from evertag.storage.memory import arrays, pack, unpack
from evertag.storage.store import Folder, reserve
from evertag.tagging.predictor import Predictor
from evertag.tagging.prototypes import Discriminant
from evertag.tagging.rescoring import Scorers

if TYPE_CHECKING:
    from evertag.storage.model import Model


class Export:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        pieces = (folder / "tokenizer.json").read_text(encoding="utf-8")
        splitter = Splitter(pieces, max_pieces=manifest.max_pieces, unknown_id=manifest.unknown_id)
        backend = OnnxBackend(folder / ONNX_GRAPH, has_vectors=manifest.span_layer is not None)
        groups = unpack(folder / DECODER)
        decoder = Discriminant(**groups["discriminant"]), Scorers(**groups["scorers"])
        self.manifest, self._predictor = manifest, Predictor(splitter, backend, manifest.types, *decoder)

    def predictor(self) -> Predictor:
        return self._predictor

    def fingerprint(self) -> object:
        return self.manifest.files


def save_export(model: "Model", folder: Folder, *, int8: bool, overwrite: bool = False) -> None:
    model.manifest.require_types()
    with reserve(folder, overwrite=overwrite) as destination:
        if (destination.path / "config.json").exists():
            raise EvertagError(f"{folder} holds a model that can learn, and an export cannot. Name a new folder.")
        destination.save(lambda staging: _write(model, staging, int8=int8))


def _write(model: "Model", folder: Path, *, int8: bool) -> Manifest:
    from evertag.encoder.onnx_export import write_graph

    write_graph(model.network, model.manifest.span_layer or 0, folder / ONNX_GRAPH, int8=int8)
    model.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    discriminant, scorers = model.memory.decoder
    (folder / DECODER).write_bytes(pack({"discriminant": arrays(discriminant), "scorers": arrays(scorers)}))
    return replace(model.manifest, backend="onnx-int8" if int8 else "onnx")
