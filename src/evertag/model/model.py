"""A whole model in PyTorch: network, tokenizer, history and memory; how it is opened and written."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer
from transformers.utils import logging as transformers_logging

from evertag.data.tags import split_tag
from evertag.errors import EvertagError
from evertag.model.cache import Trunk, piece_budget
from evertag.model.labels import check_names
from evertag.model.layers import Inputs
from evertag.model.manifest import MEMORY, Manifest
from evertag.model.memory import Memory
from evertag.model.network import Network
from evertag.model.predictor import Predictor
from evertag.model.windows import Packed, Splitter, Window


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

        def run(windows: Sequence[Window], vectors: bool) -> tuple[Packed, np.ndarray, np.ndarray | None]:
            tap = self.manifest.span_layer if vectors else None
            with torch.inference_mode():
                if trunk:
                    trunk.fill(windows)
                    packed, output = trunk.run(self.network, windows, tap=tap)
                else:
                    packed = Packed.of(windows)
                    output = self.network(Inputs.of(packed, self.network.device), tap=tap)
            return packed, to_numpy(output.logits), None if output.tapped is None else to_numpy(output.tapped)

        budget = piece_budget(self.network.device)
        return Predictor(self.splitter, run, self.manifest.types, *self.memory.decoder, budget)

    def edited(self, names: dict[str, str | None], step: dict[str, Any]) -> "Model":
        """With types renamed, or removed where the new name is `None`, and `step` added to the history."""

        def label(old: str) -> str | None:
            name = split_tag(old)[1]
            new = names.get(name, name)
            return None if new is None else old.removesuffix(name) + new

        network = self.network.relabelled([label(old) for old in self.network.labels])
        kept = [i for i, name in enumerate(self.manifest.types) if names.get(name, name)]
        adopted = tuple(new for name in self.manifest.adopted if (new := names.get(name, name)))
        manifest = replace(self.manifest, types=network.types, adopted=adopted, steps=(*self.manifest.steps, step))
        return replace(self, network=network, manifest=manifest, memory=self.memory.select(kept))

    def write(self, folder: Path) -> Manifest:
        """Write everything but the manifest and the card, which the store adds."""
        with quiet_transformers():
            self.network.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
        (folder / MEMORY).write_bytes(self.memory.to_bytes())
        return self.manifest


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().float().cpu().numpy()


def choose_device(name: str | None) -> torch.device:
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise EvertagError(f"The device {name!r} cannot be used here. Choose cpu, or name no device.") from error


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Its load report calls a new head a problem; `open_model` reports what really is one."""
    level, bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(level)
        if bars:
            transformers_logging.enable_progress_bar()


def open_model(
    folder: Path,
    name: str,
    manifest: Manifest | None = None,
    *,
    labels: Sequence[str] | None = None,
    device: str | None = None,
    trust_remote_code: bool = False,
) -> Model:
    """Open an evertag model (with its `manifest`), anyone's token classifier, or a bare encoder."""
    if not (folder / "config.json").is_file():
        raise EvertagError(f"{name}: there is no config.json, so this is not a model. Give a checkpoint's folder.")
    if not any(folder.glob("model*.safetensors")):
        raise EvertagError(
            f"{name}: there is no model.safetensors. evertag does not open pickled weights (pytorch_model.bin), "
            "which can run code. If you trust them, load them with transformers and write them with save_pretrained."
        )
    target = choose_device(device)
    try:
        with quiet_transformers(), torch.random.fork_rng(devices=[]):
            model, tokenizer = _read_checkpoint(folder, name, labels, trust_remote_code)
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        remedy = (
            "It needs its own code to run: pass --trust-remote-code if you trust it."
            if "trust_remote_code" in str(error)
            else "Check that it is a complete checkpoint of a text encoder."
        )
        cause = str(error).strip().split("\n")[0]
        raise EvertagError(f"{name}: transformers cannot open it as a tagger ({cause}). {remedy}") from error
    network = Network(model.to(target))
    if manifest is None:
        reserved = 2 if "roberta" in model.config.model_type or model.config.model_type in ("camembert", "mpnet") else 0
        positions = getattr(model.config, "max_position_embeddings", 512) - reserved
        manifest = Manifest(
            base=Path(name).resolve().name if Path(name).is_dir() else name,
            types=network.types,
            adopted=network.types,
            decoding="boundary",
            span_layer=None,
            max_pieces=min(positions if positions > 0 else 512, tokenizer.model_max_length),
            unknown_id=tokenizer.unk_token_id or 0,
        )
        memory = Memory.empty(len(network.types), network.head.in_features)
    else:
        memory = Memory.load(folder / MEMORY)
    pieces = tokenizer.backend_tokenizer.to_str()
    splitter = Splitter(pieces, max_pieces=manifest.max_pieces, unknown_id=manifest.unknown_id)
    return Model(network, tokenizer, splitter, manifest, memory)


def _read_checkpoint(folder: Path, name: str, labels: Sequence[str] | None, trust: bool) -> tuple[Any, Any]:
    config = AutoConfig.from_pretrained(folder, trust_remote_code=trust)
    is_tagger = any("TokenClassification" in kind for kind in config.architectures or ())
    if labels is not None and (not is_tagger or len(labels) != config.num_labels):
        rows = config.num_labels if is_tagger else 0
        raise EvertagError(f"{name}: its head has {rows} labels, and {len(labels)} names were given. Give one each.")
    if labels is not None:
        config.id2label = dict(enumerate(labels))
    if is_tagger:
        check_names(list(config.id2label.values()), place=name)
    model, report = AutoModelForTokenClassification.from_pretrained(
        folder,
        config=config,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=trust,
        output_loading_info=True,
    )
    missing = [key for key in report["missing_keys"] if is_tagger or key.startswith(f"{model.base_model_prefix}.")]
    if missing := sorted(key for key in missing if ".pooler." not in key):
        raise EvertagError(f"{name}: {len(missing)} weights are missing, such as {missing[0]}. Fetch the model again.")
    if not isinstance(getattr(model, "classifier", None), torch.nn.Linear):
        raise EvertagError(f"{name}: its head is not one linear layer, so it cannot grow. Start from its bare encoder.")
    if not is_tagger:
        model.classifier = torch.nn.Linear(model.classifier.in_features, 1)
        model.classifier.weight.data.zero_()
        model.classifier.bias.data.zero_()
        model.config.id2label = {0: "O"}
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust)
    if not getattr(tokenizer, "backend_tokenizer", None) or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise EvertagError(f"{name}: it has no fast tokenizer. Add its tokenizer.json to the folder.")
    return model, tokenizer
