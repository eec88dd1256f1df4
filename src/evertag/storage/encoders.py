"""Open checkpoints and companions on an engine. PyTorch is imported only if it is to run them, or must convert them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from evertag.encoder.checkpoint import Checkpoint
from evertag.encoder.checkpoint_files import (
    COMPANION_WEIGHTS,
    CONFIG,
    ENCODER_SHARD,
    PICKLED,
    SAFETENSORS,
    has_any,
)
from evertag.encoder.companion import Companion, CompanionName, CompanionSpec
from evertag.encoder.engine import Engine
from evertag.encoder.onnx.checkpoint import OnnxCheckpoint, OnnxEncoder
from evertag.encoder.onnx.graph import NotConvertible
from evertag.encoder.windows import Splitter
from evertag.errors import EvertagError, warn
from evertag.files.cache import CacheUnusable
from evertag.model.manifest import Manifest
from evertag.packs.layout import layers_for
from evertag.storage import conversions
from evertag.storage.conversions import Files
from evertag.storage.hub import Located

if TYPE_CHECKING:
    from evertag.encoder.pytorch.checkpoint import TorchCheckpoint

T = TypeVar("T")
_READ_BY_TRANSFORMERS = (".json", ".txt", ".model", ".py")  # besides the weights
_NOT_OF_THE_CHECKPOINT = ("companion", "pack-", "head-", "memory.", "evertag.")  # how evertag's other files start


@dataclass(frozen=True, kw_only=True)
class Source:
    """A checkpoint's folder, with the options of `evertag.load`.

    Attributes:
        name: For messages.
        manifest: It has been verified. Someone else's checkpoint has none.
    """

    folder: Path
    name: str
    manifest: Manifest | None = None
    labels: Sequence[str] | None = None
    trust: bool = False
    allow_pickle: bool = False

    def open_in_torch(self, device: str | None) -> "TorchCheckpoint":
        if not find_spec("torch"):
            raise EvertagError(
                f"{self.name} needs PyTorch, which is not installed. Install it, or give what `evertag export` wrote."
            )
        from evertag.encoder.pytorch.checkpoint import TorchCheckpoint
        from evertag.encoder.pytorch.pretrained import open_checkpoint

        listed = self.manifest.files if self.manifest else ()
        opened = open_checkpoint(self.folder, self.name, self.labels, device, self.trust, listed, self.allow_pickle)
        return TorchCheckpoint(*opened)

    def identify(self, *purpose: object) -> str:
        """A name for the cache, which changes whenever what transformers would read of the folder does."""
        weights = SAFETENSORS if has_any(self.folder, SAFETENSORS) else PICKLED
        names = self.manifest.files if self.manifest else (path.name for path in self.folder.iterdir())
        paths = [self.folder / name for name in sorted(names) if not name.startswith(_NOT_OF_THE_CHECKPOINT)]
        read = [
            path for path in paths if path.is_file() and (path.suffix in _READ_BY_TRANSFORMERS or path.match(weights))
        ]
        return conversions.name_source(read, self.labels, self.trust, self.allow_pickle, *purpose)


def open_checkpoint(source: Source, engine: Engine, *, insist: bool = False) -> Checkpoint:
    """One that cannot be converted runs in PyTorch, unless the user did `insist` on the engine."""
    open_converted: Callable[[], Checkpoint] = partial(_open_converted, source)
    return _run_on(engine, source.name, open_converted, source.open_in_torch, insist=insist)


def read_companion(folder: Path, manifest: Manifest, engine: Engine) -> Companion:
    """The one that is saved with a model."""
    spec = CompanionSpec.read(folder)

    def read_in_torch(device: str | None) -> Companion:
        from evertag.encoder.pytorch.checkpoint import TorchEncoder

        return Companion(spec, TorchEncoder.read_companion(folder / COMPANION_WEIGHTS, spec, device))

    def read_converted() -> Companion:
        name = partial(_name_companion, spec)
        encoder = conversions.find_encoder(name(manifest.files[COMPANION_WEIGHTS]))
        return Companion(spec, encoder or conversions.add_encoder(read_in_torch("cpu").encoder, name))

    return round_companion(_run_on(engine, f"The companion {spec.name.name}", read_converted, read_in_torch), engine)


def make_companion(found: Located, name: str, engine: Engine) -> Companion:
    """From any encoder. Neither its own code nor pickled weights are ever run."""
    source = Source(folder=found.folder, name=name)

    def make_converted() -> Companion:
        identity = source.identify("companion", found.base, found.source)
        recalled = conversions.recall_source(identity)
        if recalled:
            return Companion(CompanionSpec.of(recalled[1]), recalled[0])
        trimmed = _trim(source, found, "cpu")
        encoder = conversions.add_encoder(trimmed.encoder, partial(_name_companion, trimmed.spec))
        conversions.remember_source(identity, encoder, conversions.collect_files(trimmed.spec.write))
        return Companion(trimmed.spec, encoder)

    return round_companion(_run_on(engine, name, make_converted, partial(_trim, source, found)), engine)


def round_checkpoint(checkpoint: Checkpoint, splitter: Splitter, name: str) -> Checkpoint:
    assert isinstance(checkpoint, OnnxCheckpoint)
    return replace(checkpoint, encoder=_round(checkpoint.encoder, splitter, name))


def round_companion(companion: Companion, engine: Engine) -> Companion:
    if engine.backend != "onnx-int8" or not isinstance(companion.encoder, OnnxEncoder):
        return companion
    return replace(companion, encoder=_round(companion.encoder, companion.spec.splitter, companion.spec.name.name))


def _round(encoder: OnnxEncoder, splitter: Splitter, name: str) -> OnnxEncoder:
    try:
        return conversions.round_encoder(encoder, splitter)
    except NotConvertible as error:
        raise EvertagError(f"{name} does not survive conversion to ONNX: {error}. Leave out --backend.") from error


def _run_on(
    engine: Engine, name: str, converted: Callable[[], T], in_torch: Callable[[str | None], T], *, insist: bool = False
) -> T:
    if engine.backend == "torch":
        return in_torch(engine.device)
    try:
        return converted()
    except NotConvertible as error:
        if insist:
            raise EvertagError(f"{name} does not survive conversion to ONNX: {error}. Use --backend torch.") from error
        warn(f"{name} does not survive conversion to ONNX: {error}. It runs in PyTorch, as with --backend torch.")
    except CacheUnusable as error:
        if insist:
            raise
        warn(f"{error} Until then, {name} runs in PyTorch, which is slower.")
    return in_torch("cpu")


def _open_converted(source: Source) -> OnnxCheckpoint:
    found = _find_saved(source)
    if found is None:
        identity = source.identify()
        found = conversions.recall_source(identity)
        if found is None:
            found = _convert(source)
            if source.identify() == identity:  # or else the folder changed while it was read
                conversions.remember_source(identity, *found)
    return OnnxCheckpoint.of(*found, trusted=source.trust)


def _find_saved(source: Source) -> tuple[OnnxEncoder, Files] | None:
    """A model that evertag saved has its encoder's file, whose checksum leads to the conversion."""
    if source.manifest is None or ENCODER_SHARD not in source.manifest.files:
        return None
    names = (name for name in source.manifest.files if not name.startswith((ENCODER_SHARD, *_NOT_OF_THE_CHECKPOINT)))
    files = {name: (source.folder / name).read_bytes() for name in names}
    encoder = conversions.find_encoder(_name_encoder(files, source.manifest.files[ENCODER_SHARD]))
    return (encoder, files) if encoder else None


def _convert(source: Source) -> tuple[OnnxEncoder, Files]:
    checkpoint = source.open_in_torch("cpu")
    files = conversions.collect_files(checkpoint.write_all_but_encoder)
    return conversions.add_encoder(checkpoint.encoder, partial(_name_encoder, files)), files


def _name_encoder(files: Files, weights_checksum: str) -> str:
    code = [content for name, content in sorted(files.items()) if name.endswith(".py")]
    return conversions.name_encoder(weights_checksum, json.loads(files[CONFIG]), code)


def _name_companion(spec: CompanionSpec, weights_checksum: str) -> str:
    return conversions.name_encoder(weights_checksum, spec.config, spec.name.layers)


def _trim(source: Source, found: Located, device: str | None) -> Companion:
    from evertag.encoder.pytorch.checkpoint import TorchEncoder

    checkpoint = source.open_in_torch(device)
    network = checkpoint.network
    if network.n_layers < 2:
        raise EvertagError(f"{source.name} has only one layer. Name a deeper encoder, or none.")
    layers = layers_for(network.n_layers)
    encoder = TorchEncoder.trim(network, layers)
    config = network.model.config.to_dict()
    del config["_name_or_path"]  # A path of the user's has no place in a model that may be passed on.
    name = CompanionName(
        name=found.base,
        revision=found.source and found.source.rpartition("@")[2],
        hash=encoder.hash,
        layers=layers,
        width=encoder.facts.width,
    )
    spec = CompanionSpec(
        name=name,
        config=json.loads(json.dumps(config)),  # as it will be once it is saved and read
        tokenizer=checkpoint.tokenizer_json,
        max_pieces=checkpoint.max_pieces,
        unknown_id=checkpoint.unknown_id,
    )
    return Companion(spec, encoder)
