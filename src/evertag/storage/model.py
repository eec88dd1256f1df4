"""A whole model in PyTorch: network, tokenizer, history and memory; how it is opened and written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evertag.encoder.cache import TorchBackend, Trunk
from evertag.encoder.network import Network
from evertag.encoder.pretrained import longest_input, open_checkpoint, quiet_transformers
from evertag.encoder.windows import Splitter
from evertag.errors import EvertagError
from evertag.storage.manifest import MANIFEST, MEMORY, Manifest
from evertag.storage.memory import Memory
from evertag.tagging.predictor import Predictor


@dataclass(frozen=True)
class Model:
    """Never changed once made: learning and editing give a new one, which shares the weights that did not change."""

    network: Network
    tokenizer: Any
    splitter: Splitter
    manifest: Manifest
    memory: Memory

    def predictor(self, trunk: Trunk | None = None) -> Predictor:
        """With `trunk`, which must be this network's and no deeper than its span layer, text is run through it."""
        backend = TorchBackend(self.network, self.manifest.span_layer, trunk)
        return Predictor(self.splitter, backend, self.manifest.types, *self.memory.decoder)

    def fingerprint(self) -> str:
        return self.network.fingerprint()

    def write(self, folder: Path) -> Manifest:
        """Write everything but the manifest and the card, which the store adds."""
        with quiet_transformers():
            self.network.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
        (folder / MEMORY).write_bytes(self.memory.to_bytes())
        return self.manifest


def open_model(
    folder: Path,
    name: str,
    manifest: Manifest | None = None,
    *,
    labels: Sequence[str] | None = None,
    device: str | None = None,
    trust: bool = False,
) -> Model:
    """Open an evertag model (with its `manifest`), anyone's token classifier, or a bare encoder."""
    network, tokenizer = open_checkpoint(folder, name, labels, device, trust)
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
    elif manifest.types != network.types:
        raise EvertagError(
            f"{folder / MANIFEST}: its types were edited, and the model's are {', '.join(network.types)}. "
            "Put those back, and use `evertag rename` or `evertag remove`."
        )
    else:
        memory = Memory.load(folder / MEMORY)
    pieces = tokenizer.backend_tokenizer.to_str()
    splitter = Splitter(pieces, max_pieces=manifest.max_pieces, unknown_id=manifest.unknown_id)
    return Model(network, tokenizer, splitter, manifest, memory)
