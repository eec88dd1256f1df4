"""Open a model, from a folder or the hub, on the back end asked for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from evertag.encoder.checkpoint import Checkpoint
from evertag.encoder.checkpoint_files import COMPANION_FACTS
from evertag.encoder.engine import Engine
from evertag.encoder.labels import label_types
from evertag.encoder.windows import MAX_WINDOW
from evertag.errors import EvertagError
from evertag.model.manifest import MANIFEST, MEMORY, Manifest, damaged
from evertag.model.memory import Memory
from evertag.model.model import Model, list_pipeline_rows
from evertag.model.snapshots import Snapshot, check_companion, read_parts
from evertag.packs.pack import Pack
from evertag.storage import store
from evertag.storage.encoders import Source, open_checkpoint, read_companion, round_checkpoint
from evertag.storage.export import Export
from evertag.storage.hub import Located, locate


@dataclass(frozen=True, kw_only=True)
class Opening:
    """The options of `evertag.load`."""

    backend: str | None = None
    device: str | None = None
    labels: Sequence[str] | None = None
    trust_remote_code: bool = False
    allow_pickle: bool = False

    def open(self, model: store.Folder) -> Model | Export:
        """An evertag model, an export, anyone's token classifier, or a bare encoder."""
        if self.backend:
            Engine.choose(self.backend, self.device)  # A wrong choice is refused before anything is downloaded.
        found = locate(model, with_code=self.trust_remote_code, with_pickle=self.allow_pickle)
        return store.read_whole(found.folder, partial(self._read, found, os.fspath(model)))

    def open_original(self, model: store.Folder) -> Model:
        """The same, for work that an export cannot do."""
        opened = self.open(model)
        if isinstance(opened, Export):
            raise EvertagError(f"{model} was exported as {opened.manifest.backend}. Give the original model.")
        return opened

    def _read(self, found: Located, name: str, manifest: Manifest | None) -> Model | Export:
        if manifest and self.labels is not None:
            raise EvertagError(
                f"{found.folder}: an evertag model's labels have names. Leave out --labels; `evertag rename` changes "
                "them."
            )
        if manifest and manifest.backend != "torch":
            return self._read_export(found, manifest)
        source = Source(
            folder=found.folder,
            name=name,
            manifest=manifest,
            labels=self.labels,
            trust=self.trust_remote_code,
            allow_pickle=self.allow_pickle,
        )
        engine = Engine.choose(self.backend, self.device)
        checkpoint = open_checkpoint(source, engine, insist=self.backend is not None)
        model = _read_model(found.folder, manifest, checkpoint, engine) if manifest else _adopt(checkpoint, found.base)
        if engine.backend == "onnx-int8":
            model = replace(model, checkpoint=round_checkpoint(model.checkpoint, model.splitter, name))
        return replace(model, manifest=replace(model.manifest, source=found.source))

    def _read_export(self, found: Located, manifest: Manifest) -> Export:
        if self.backend not in (None, manifest.backend):
            raise EvertagError(
                f"{found.folder} was exported as {manifest.backend}. Give the original model for {self.backend}."
            )
        Engine.choose(manifest.backend, self.device)
        return Export(found.folder, replace(manifest, source=found.source))


def _adopt(checkpoint: Checkpoint, base: str) -> Model:
    """Someone else's checkpoint, as a model with no history."""
    manifest = Manifest(
        base=base,
        types=checkpoint.types,
        adopted=checkpoint.types,
        decoding="boundary",
        span_layer=None,
        max_pieces=checkpoint.max_pieces,
        unknown_id=checkpoint.unknown_id,
    )
    return Model.of(checkpoint, manifest, Memory.empty(len(checkpoint.types), checkpoint.encoder.facts.width))


def _read_model(folder: Path, manifest: Manifest, checkpoint: Checkpoint, engine: Engine) -> Model:
    packs, earlier = read_parts(folder, manifest)
    n_added = len(list_pipeline_rows(packs)[0])
    if n_added:
        checkpoint = checkpoint.with_head(checkpoint.labels[:-n_added], checkpoint.rows[:-n_added])
    if not _are_types_of(manifest.types, checkpoint.types, packs):
        types = [*checkpoint.types, *(pack.type for pack in packs if not pack.corrects_head)]
        raise EvertagError(
            f"{folder / MANIFEST}: its types were edited, and the model's are {', '.join(types)}. "
            "Put those back, and use `evertag rename` or `evertag remove`."
        )
    _check_earlier(folder, earlier, checkpoint.labels)
    memory = Memory.load(folder / MEMORY)
    facts = checkpoint.encoder.facts
    has_same_windows = min(manifest.max_pieces, MAX_WINDOW) == min(checkpoint.max_pieces, MAX_WINDOW)
    if not has_same_windows or manifest.unknown_id >= facts.n_ids:
        raise damaged(folder, "max_pieces or unknown_id does not fit the encoder")
    if memory.scorers.known.any() if manifest.span_layer is None else manifest.span_layer >= facts.n_layers:
        raise damaged(folder, "span_layer does not fit the model")
    companion = None
    if COMPANION_FACTS in manifest.files:
        companion = read_companion(folder, manifest, engine if engine.backend != "torch" else checkpoint.encoder.engine)
    check_companion(folder, packs, companion.spec if companion else None)
    return Model.of(checkpoint, manifest, memory, packs, earlier, companion)


def _are_types_of(types: Sequence[str], head_types: tuple[str, ...], packs: Sequence[Pack]) -> bool:
    taught = {pack.type for pack in packs if not pack.corrects_head}
    corrected = {pack.type for pack in packs if pack.corrects_head}
    others = tuple(name for name in types if name not in taught)
    return others == head_types and taught.issubset(types) and corrected.issubset(head_types)


def _check_earlier(folder: Path, earlier: Sequence[Snapshot], labels: Sequence[str]) -> None:
    """Each state that `undo` goes back to must be a model too. One with no head has that of the state after it."""
    for state in reversed(earlier):
        if not all(isinstance(name, str) for name in (*state.types, *state.labels)):
            raise damaged(folder, "an earlier state has a name that is no string")
        if state.head:
            labels = state.labels
        has_its_rows = not state.head or len(state.head["head"]["rows"]) == len(labels)
        if not has_its_rows or not _are_types_of(state.types, label_types(labels), state.packs):
            raise damaged(folder, "an earlier state's types do not fit its head and packs")
