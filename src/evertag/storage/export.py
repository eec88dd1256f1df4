"""An exported model: an ONNX graph, the tokenizer and what decoding and the packs need. It opens without PyTorch."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from evertag.encoder.checkpoint import Place
from evertag.encoder.checkpoint_files import COMPANION_GRAPH
from evertag.encoder.companion import CompanionReader, CompanionSpec
from evertag.encoder.onnx.runtime import ExportBackend
from evertag.encoder.windows import Splitter
from evertag.errors import EvertagError
from evertag.model.manifest import DECODER, ONNX_GRAPH, Manifest, damaged
from evertag.model.memory import arrays, pack, unpack
from evertag.model.model import Model
from evertag.model.snapshots import check_companion, read_parts, write_parts
from evertag.rescoring.discriminant import Discriminant
from evertag.rescoring.span_scorers import Scorers
from evertag.storage.store import Folder, reserve
from evertag.tagging.finder import Finder
from evertag.tagging.predictor import Predictor
from evertag.text.documents import Document


class Export:
    """An exported model, opened for tagging."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        pieces = (folder / "tokenizer.json").read_text(encoding="utf-8")
        splitter = Splitter(pieces, max_pieces=manifest.max_pieces, unknown_id=manifest.unknown_id)
        groups = unpack(folder / DECODER)
        packs = read_parts(folder, manifest)[0]
        discriminant = Discriminant(**groups["discriminant"])
        scorers = Scorers(**groups["scorers"])
        taught = {pack.type for pack in packs if not pack.corrects_head}
        head_types = tuple(name for name in manifest.types if name not in taught)
        finder = Finder(head_types, manifest.span_layer, discriminant, scorers, packs, mends=not manifest.distilled)
        if len(finder.head_types) != len(finder.scorers.known) or (
            manifest.span_layer is None and finder.scorers.known.any()
        ):
            raise damaged(folder, "its types or span_layer do not fit the graph")
        self.manifest = manifest
        self.backend = manifest.backend
        self.packs = packs
        self._folder = folder.absolute()
        int8 = manifest.backend == "onnx-int8"
        backend = ExportBackend(folder / ONNX_GRAPH, int8=int8, alone=int8 and manifest.check is None)
        spec = CompanionSpec.read(folder) if COMPANION_GRAPH in manifest.files else None
        check_companion(folder, packs, spec)
        companion = CompanionReader(spec, ExportBackend(folder / COMPANION_GRAPH, int8=int8)) if spec else None
        self._predictor = Predictor(splitter, backend, finder, companion)

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot be sent to another process, so that one opens the folder again."""
        return _reopen, (self._folder, self.manifest)

    def predictor(self) -> Predictor:
        return self._predictor

    def fingerprint(self) -> object:
        return self.manifest.files


def _reopen(folder: Path, manifest: Manifest) -> Export:
    manifest.verify(folder)
    return Export(folder, manifest)


def save_export(
    model: Model, folder: Folder, *, int8: bool, overwrite: bool = False, texts: Iterable[Document] = ()
) -> None:
    model.manifest.require_types()
    with reserve(folder, overwrite=overwrite) as destination:
        if (destination.path / "config.json").exists():
            raise EvertagError(f"{folder} holds a model that can learn, and an export cannot. Name a new folder.")
        destination.save(partial(_write, model, texts, int8))


def _write(model: Model, texts: Iterable[Document], int8: bool, folder: Path, place: Place) -> Manifest:
    from evertag.storage.export_graphs import write_graphs

    check = write_graphs(model, folder, int8=int8, texts=texts)
    (folder / "tokenizer.json").write_bytes(model.checkpoint.tokenizer_json.encode())
    discriminant, scorers = model.memory.decoder
    (folder / DECODER).write_bytes(pack({"discriminant": arrays(discriminant), "scorers": arrays(scorers)}))
    backend = "onnx-int8" if int8 else "onnx"
    return replace(model.manifest, backend=backend, check=check, **write_parts(folder, model.packs))
