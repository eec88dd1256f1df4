"""An `Encoder` and a `Checkpoint` that PyTorch runs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save, save_file
from transformers import AutoConfig, AutoModelForTokenClassification

from evertag.encoder.backend import Backend
from evertag.encoder.checkpoint import EncoderFacts, Place
from evertag.encoder.checkpoint_files import ENCODER_SHARD, HEAD_WEIGHTS, METADATA, write_head
from evertag.encoder.companion import CompanionSpec
from evertag.encoder.engine import Engine
from evertag.encoder.pytorch.layers import PostNorm
from evertag.encoder.pytorch.network import Network
from evertag.encoder.pytorch.pretrained import choose_device, count_positions, of_parts, quiet_transformers
from evertag.encoder.pytorch.trunk import TorchBackend, Trunk


@dataclass(frozen=True, eq=False)
class TorchEncoder:
    """A network's layers. In a companion, which has `companion_layers`, each weight is a float16 number."""

    network: Network
    companion_layers: tuple[int, ...] = ()

    @classmethod
    def read_companion(cls, path: Path, spec: CompanionSpec, device: str | None) -> "TorchEncoder":
        settings = AutoConfig.for_model(**spec.config)
        weights = {name: tensor.float() for name, tensor in load_file(path).items()}
        with quiet_transformers(), torch.device("meta"):
            kind = type(AutoModelForTokenClassification.from_config(settings, trust_remote_code=False))
        return cls(of_parts(kind, settings, weights, choose_device(device)), spec.name.layers)

    @classmethod
    def trim(cls, network: Network, layers: tuple[int, ...]) -> "TorchEncoder":
        """Round a newly opened network to float16, and drop what lies above `layers` where that is safe."""
        model = network.model
        if isinstance(network.architecture, PostNorm):
            del network.architecture.layers(model.base_model)[max(layers) :]
            model.config.num_hidden_layers = max(layers)
        for parameter in model.parameters():
            parameter.data.copy_(parameter.data.half())
        return cls(Network(model), layers)

    def __reduce__(self) -> tuple[Any, ...]:
        """For other processes, never for files."""
        return _receive_encoder, (self.network.parts(), self.companion_layers)

    @property
    def engine(self) -> Engine:
        return Engine("torch", str(self.network.device))

    @cached_property
    def facts(self) -> EncoderFacts:
        network = self.network
        return EncoderFacts(
            n_layers=network.n_layers,
            width=network.head.in_features,
            n_positions=count_positions(network),
            n_ids=network.model.get_input_embeddings().weight.shape[0],
            fingerprint=network.fingerprint(depth=network.n_layers),
            companion_layers=self.companion_layers,
        )

    @cached_property
    def hash(self) -> str:
        return self.network.encoder_hash()

    def backend(self, precision: str = "fp32") -> Backend:
        return TorchBackend(self.network, Trunk(self.network, None, budget=0, precision=precision), headless=True)

    def list_weights(self) -> dict[str, torch.Tensor]:
        """Those that are saved. A companion's file has its unused head too, so that it opens as it is."""
        weights = self.network.model.state_dict()
        if self.companion_layers:
            return {name: tensor.half() for name, tensor in weights.items()}
        return {name: tensor for name, tensor in weights.items() if name not in HEAD_WEIGHTS}

    def checksum(self) -> str:
        """Of the file that `write` gives."""
        return hashlib.sha256(save(*self._prepare_file())).hexdigest()

    def write(self, path: Path, place: Place | None = None) -> None:
        weights, metadata = self._prepare_file()
        save_file(weights, path, metadata)

    def _prepare_file(self) -> tuple[dict[str, torch.Tensor], dict[str, str] | None]:
        weights = {name: tensor.contiguous() for name, tensor in self.list_weights().items()}
        starts = set()
        for name, tensor in weights.items():
            if tensor.data_ptr() in starts:  # safetensors refuses tied weights
                weights[name] = tensor.clone()
            starts.add(tensor.data_ptr())
        return weights, None if self.companion_layers else METADATA


@dataclass(frozen=True, eq=False)
class TorchCheckpoint:
    """A network with its tokenizer."""

    network: Network
    tokenizer: Any

    def __reduce__(self) -> tuple[Any, ...]:
        """For other processes, never for files."""
        return _receive_checkpoint, (self.network.parts(), self.tokenizer)

    @cached_property
    def encoder(self) -> TorchEncoder:
        return TorchEncoder(self.network)

    @property
    def labels(self) -> Sequence[str]:
        return self.network.labels

    @property
    def types(self) -> tuple[str, ...]:
        return self.network.types

    @property
    def rows(self) -> np.ndarray:
        return self.network.rows

    @property
    def tokenizer_json(self) -> str:
        return str(self.tokenizer.backend_tokenizer.to_str())

    @property
    def max_pieces(self) -> int:
        return min(count_positions(self.network), int(self.tokenizer.model_max_length))

    @property
    def unknown_id(self) -> int:
        return self.tokenizer.unk_token_id or 0

    def with_head(self, labels: Sequence[str], rows: np.ndarray) -> "TorchCheckpoint":
        return TorchCheckpoint(self.network.with_head(labels, rows), self.tokenizer)

    def logits_of(self, features: np.ndarray) -> np.ndarray:
        return self.network.logits_of(features)

    def write(self, folder: Path, place: Place | None = None) -> None:
        self.write_all_but_encoder(folder)
        self.encoder.write(folder / ENCODER_SHARD)

    def write_all_but_encoder(self, folder: Path) -> None:
        with quiet_transformers():
            # Given no weights, it still writes the configuration, and the code of a model that has its own.
            self.network.model.save_pretrained(folder, state_dict={})
            self.tokenizer.save_pretrained(folder)
        (folder / "model.safetensors").unlink(missing_ok=True)
        write_head(folder, self.rows, {name: tensor.nbytes for name, tensor in self.encoder.list_weights().items()})


def _receive_encoder(parts: tuple[Any, ...], companion_layers: tuple[int, ...]) -> TorchEncoder:
    return TorchEncoder(of_parts(*parts), companion_layers)


def _receive_checkpoint(parts: tuple[Any, ...], tokenizer: Any) -> TorchCheckpoint:
    return TorchCheckpoint(of_parts(*parts), tokenizer)
