"""A whole model in PyTorch: a checkpoint, its packs, history and memory; how it is opened and written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from evertag.encoder.checkpoint_files import COMPANION_FACTS
from evertag.encoder.companion_network import Companion
from evertag.encoder.network import Network
from evertag.encoder.pretrained import longest_input, of_parts, open_checkpoint, quiet_transformers
from evertag.encoder.states import States
from evertag.encoder.torch_backend import TorchBackend, Trunk
from evertag.encoder.windows import Splitter
from evertag.errors import EvertagError
from evertag.model.manifest import MANIFEST, MEMORY, Manifest, damaged
from evertag.model.memory import Memory
from evertag.model.snapshots import Snapshot, check_companion, file_name, read_parts, write_parts
from evertag.packs.pack import EncoderName, Pack
from evertag.packs.pack_file import to_bytes
from evertag.tagging.finder import Finder
from evertag.tagging.predictor import Predictor
from evertag.text.documents import Document
from evertag.text.tags import head_tags


@dataclass(frozen=True)
class Model:
    """Never changed once made: learning and editing give a new one, which shares the weights that did not change.

    `network` and `memory` know the head's types only, and the manifest lists the packs' too. `earlier` has the states
    that `undo` can go back to, the latest last. `companion` is there while any of those or of the packs reads it.
    """

    network: Network
    tokenizer: Any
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

    def __reduce__(self) -> tuple[Any, ...]:
        """For other processes, never for files. What is cached, or cannot be sent, is made again there."""
        learned = (self.memory, self.packs, self.earlier, self.companion)
        return _received, (self.network.parts(), self.tokenizer, self.manifest, *learned)

    @cached_property
    def encoder(self) -> EncoderName:
        if self.packs:
            return self.packs[0].encoder
        network = self.network
        return EncoderName(network.encoder_hash(), self.manifest.base, network.n_layers, network.head.in_features)

    @cached_property
    def finder(self) -> Finder:
        layer = self.manifest.span_layer
        mends = not self.manifest.distilled
        return Finder(self.network.types, layer, *self.memory.decoder, self.packs, mends=mends)

    def predictor(self, cache: Trunk | States | None = None) -> Predictor:
        """With `cache`, which must be of this network's encoder, text is run through that."""
        backend = cache.backend(self.network) if cache else TorchBackend(self.network)
        cached = cache.companion_backend() if isinstance(cache, States) else None
        return Predictor(self.splitter, backend, self.finder, self.companion.reader(cached) if self.companion else None)

    def pack_of(self, name: str) -> Pack:
        """The type's pack, or an empty one."""
        for pack in self.packs:
            if pack.type == name:
                return pack
        return Pack(type=name, encoder=self.encoder, corrects_head=name in self.network.types)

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
        return self.network.fingerprint(), learned

    def write(self, folder: Path) -> Manifest:
        """Write everything but the manifest and the card, which the store adds."""
        labels, rows = _pipeline_rows(self.packs)
        whole = self.network.with_head([*self.network.labels, *labels], np.concatenate([self.network.rows, *rows]))
        with quiet_transformers():
            whole.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
        if self.companion:
            self.companion.write(folder)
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
    cache: Trunk | States | None = None
    cross_validated: Sequence[tuple[Document, Document]] = ()
    expected: dict[str, Any] | None = None


def _pipeline_rows(packs: Sequence[Pack]) -> tuple[list[str], list[np.ndarray]]:
    """What is added to the saved head so that `transformers.pipeline` gives the packs' types. evertag ignores it."""
    rows = {pack.type: pack.scorer.head_rows for pack in packs if pack.scorer and pack.scorer.head_rows is not None}
    return head_tags(rows)[1:], list(rows.values())


def open_model(
    folder: Path,
    name: str,
    manifest: Manifest | None = None,
    *,
    labels: Sequence[str] | None = None,
    device: str | None = None,
    trust: bool = False,
    allow_pickle: bool = False,
) -> Model:
    """Open an evertag model (with its `manifest`), anyone's token classifier, or a bare encoder."""
    listed = manifest.files if manifest else ()
    network, tokenizer = open_checkpoint(folder, name, labels, device, trust, listed, allow_pickle)
    if manifest is None:
        manifest = Manifest(
            base=Path(name).resolve().name if Path(name).is_dir() else name,
            types=network.types,
            adopted=network.types,
            decoding="boundary",
            span_layer=None,
            max_pieces=longest_input(network, tokenizer),
            unknown_id=tokenizer.unk_token_id or 0,
        )
        memory = Memory.empty(len(network.types), network.head.in_features)
        return _assembled(network, tokenizer, manifest, memory)
    packs, earlier = read_parts(folder, manifest)
    if n_added := len(_pipeline_rows(packs)[0]):
        network = network.with_head(network.labels[:-n_added], network.rows[:-n_added])
    taught = [pack.type for pack in packs if not pack.corrects_head]
    if tuple(name for name in manifest.types if name not in taught) != network.types or set(taught) - {*manifest.types}:
        raise EvertagError(
            f"{folder / MANIFEST}: its types were edited, and the model's are {', '.join([*network.types, *taught])}. "
            "Put those back, and use `evertag rename` or `evertag remove`."
        )
    memory = Memory.load(folder / MEMORY)
    layer = manifest.span_layer
    if manifest.max_pieces > longest_input(network, tokenizer) or manifest.unknown_id >= len(tokenizer):
        raise damaged(folder, "max_pieces or unknown_id does not fit the encoder")
    if memory.scorers.known.any() if layer is None else layer >= network.n_layers:
        raise damaged(folder, "span_layer does not fit the model")
    companion = Companion.read(folder, network.device) if COMPANION_FACTS in manifest.files else None
    check_companion(folder, packs, companion.spec if companion else None)
    return _assembled(network, tokenizer, manifest, memory, packs, earlier, companion)


def _received(parts: tuple[Any, ...], *rest: Any) -> Model:
    return _assembled(of_parts(*parts), *rest)


def _assembled(network: Network, tokenizer: Any, manifest: Manifest, *rest: Any) -> Model:
    pieces = tokenizer.backend_tokenizer.to_str()
    splitter = Splitter(pieces, max_pieces=manifest.max_pieces, unknown_id=manifest.unknown_id)
    return Model(network, tokenizer, splitter, manifest, *rest)
