"""A whole model: a checkpoint with its packs, history and memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from evertag.encoder.backend import Backend, UnderHead
from evertag.encoder.checkpoint import Checkpoint, Place
from evertag.encoder.companion import Companion
from evertag.encoder.states import States
from evertag.encoder.windows import Splitter
from evertag.model.manifest import MEMORY, Manifest
from evertag.model.memory import Memory
from evertag.model.snapshots import Snapshot, file_name, write_parts
from evertag.packs.pack import EncoderName, Pack
from evertag.packs.pack_file import to_bytes
from evertag.tagging.finder import Finder
from evertag.tagging.predictor import Predictor
from evertag.text.documents import Document
from evertag.text.tags import head_tags

if TYPE_CHECKING:
    from evertag.encoder.pytorch.network import Network


class EncoderCache(Protocol):
    """`States`, or the `Trunk` of fine-tuning."""

    def backend(self, checkpoint: Checkpoint) -> Backend: ...


@dataclass(frozen=True)
class Model:
    """A tagger's contents. Learning and editing give a new one, which shares the weights that did not change.

    `checkpoint` and `memory` know the head's types only, and the manifest lists the packs' too. `earlier` has the
    states that `undo` can go back to, the latest last. `companion` is there while a pack in any state reads it.
    """

    checkpoint: Checkpoint
    splitter: Splitter
    manifest: Manifest
    memory: Memory
    packs: tuple[Pack, ...] = ()
    earlier: tuple[Snapshot, ...] = ()
    companion: Companion | None = None

    def __post_init__(self) -> None:
        every_pack = [*self.packs, *(pack for state in self.earlier for pack in state.packs)]
        if self.companion and not any(pack.companion for pack in every_pack):
            object.__setattr__(self, "companion", None)

    @classmethod
    def of(cls, checkpoint: Checkpoint, manifest: Manifest, *rest: Any) -> "Model":
        """With a splitter made for it. `rest` are the fields that follow the manifest."""
        splitter = Splitter(checkpoint.tokenizer_json, max_pieces=manifest.max_pieces, unknown_id=manifest.unknown_id)
        return cls(checkpoint, splitter, manifest, *rest)

    def __reduce__(self) -> tuple[Any, ...]:
        """For other processes, never for files. What is cached, or cannot be sent, is made again there."""
        return Model.of, (self.checkpoint, self.manifest, self.memory, self.packs, self.earlier, self.companion)

    @property
    def network(self) -> "Network":
        """The checkpoint in PyTorch, for what trains it."""
        return self.checkpoint.network

    @property
    def backend(self) -> str:
        """The one that runs it."""
        return self.checkpoint.encoder.engine.backend

    @cached_property
    def encoder(self) -> EncoderName:
        if self.packs:
            return self.packs[0].encoder
        encoder = self.checkpoint.encoder
        return EncoderName(encoder.hash, self.manifest.base, encoder.facts.n_layers, encoder.facts.width)

    @cached_property
    def finder(self) -> Finder:
        layer = self.manifest.span_layer
        mends = not self.manifest.distilled
        return Finder(self.checkpoint.types, layer, *self.memory.decoder, self.packs, mends=mends)

    def predictor(self, cache: EncoderCache | None = None, *, precision: str = "fp32") -> Predictor:
        """With `cache`, which must be of this checkpoint's encoder, text is run through that."""
        checkpoint = self.checkpoint
        if cache:
            backend = cache.backend(checkpoint)
        else:
            backend = UnderHead(checkpoint.encoder.backend(precision), checkpoint.logits_of)
        cached = cache.companion_backend() if isinstance(cache, States) else None
        return Predictor(self.splitter, backend, self.finder, self.companion.reader(cached) if self.companion else None)

    def with_network(self, network: "Network", **changes: Any) -> "Model":
        """With a network that training made of its own, and with other fields changed."""
        from evertag.encoder.pytorch.checkpoint import TorchCheckpoint

        return replace(self, checkpoint=TorchCheckpoint(network, self.checkpoint.tokenizer), **changes)

    def pack_of(self, name: str) -> Pack:
        """The type's pack, or an empty one."""
        for pack in self.packs:
            if pack.type == name:
                return pack
        return Pack(type=name, encoder=self.encoder, corrects_head=name in self.checkpoint.types)

    def with_packs(self, packs: Sequence[Pack], companion: Companion | None = None) -> "Model":
        """Each replaces the pack of its type, or adds a type. `companion` is what they read, if the model lacks it."""
        merged = {pack.type: pack for pack in (*self.packs, *packs)}
        types = tuple(dict.fromkeys([*self.manifest.types, *merged]))
        manifest = replace(self.manifest, types=types)
        return replace(self, manifest=manifest, packs=tuple(merged.values()), companion=self.companion or companion)

    def with_step(self, entry: dict[str, Any]) -> "Model":
        return replace(self, manifest=self.manifest.with_step(entry))

    def fingerprint(self) -> object:
        learned = [file_name("memory", self.memory.to_bytes()), *(file_name("pack", to_bytes([p])) for p in self.packs)]
        return self.checkpoint.encoder.facts.fingerprint, self.checkpoint.rows.tobytes(), learned

    def write(self, folder: Path, place: Place) -> Manifest:
        """Write everything but the manifest and the card, which the store adds."""
        checkpoint = self.checkpoint
        labels, rows = list_pipeline_rows(self.packs)
        whole = checkpoint.with_head([*checkpoint.labels, *labels], np.concatenate([checkpoint.rows, *rows]))
        whole.write(folder, place)
        if self.companion:
            self.companion.write(folder, place)
        (folder / MEMORY).write_bytes(self.memory.to_bytes())
        return replace(self.manifest, **write_parts(folder, self.packs, self.earlier))


@dataclass(frozen=True)
class Learned:
    """What a learner gives.

    Attributes:
        cache: Of the encoder. It serves the new model and the old.
        cross_validated: Training sentences, each as annotated and as tagged by a fit that did not see it.
        expected: If thresholds came from plain text, the precision and recall to expect there.
    """

    model: Model
    cache: EncoderCache | None = None
    cross_validated: Sequence[tuple[Document, Document]] = ()
    expected: dict[str, Any] | None = None


def list_pipeline_rows(packs: Sequence[Pack]) -> tuple[list[str], list[np.ndarray]]:
    """What is added to the saved head so that `transformers.pipeline` gives the packs' types. evertag ignores it."""
    rows = {pack.type: pack.scorer.head_rows for pack in packs if pack.scorer and pack.scorer.head_rows is not None}
    return head_tags(rows)[1:], list(rows.values())
