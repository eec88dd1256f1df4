"""A companion in PyTorch: made from any encoder, and kept in a model's folder so that the model needs no network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForTokenClassification

from evertag.encoder.backend import Backend
from evertag.encoder.checkpoint_files import COMPANION_WEIGHTS
from evertag.encoder.companion import CompanionReader, CompanionSpec
from evertag.encoder.layers import PostNorm
from evertag.encoder.network import Network
from evertag.encoder.pretrained import of_parts, quiet_transformers
from evertag.encoder.torch_backend import TorchBackend


@dataclass(frozen=True, eq=False)
class Companion:
    """The layers of an encoder that packs read. Every weight is a float16 number, which halves the saved file."""

    spec: CompanionSpec
    network: Network

    @classmethod
    def read(cls, folder: Path, device: torch.device) -> "Companion":
        spec = CompanionSpec.read(folder)
        config = AutoConfig.for_model(**spec.config)
        weights = {name: tensor.float() for name, tensor in load_file(folder / COMPANION_WEIGHTS).items()}
        with quiet_transformers(), torch.device("meta"):
            kind = type(AutoModelForTokenClassification.from_config(config, trust_remote_code=False))
        return cls(spec, of_parts(kind, config, weights, device))

    def write(self, folder: Path) -> None:
        self.spec.write(folder)
        weights = self.network.model.state_dict()
        save_file({name: tensor.half().contiguous() for name, tensor in weights.items()}, folder / COMPANION_WEIGHTS)

    def reader(self, backend: Backend | None = None) -> CompanionReader:
        return CompanionReader(self.spec, backend or TorchBackend(self.network))

    def __reduce__(self) -> tuple[Any, ...]:
        """For other processes, never for files."""
        return _receive, (self.spec, self.network.parts())


def _receive(spec: CompanionSpec, parts: tuple[Any, ...]) -> Companion:
    return Companion(spec, of_parts(*parts))


def trim(network: Network, n_layers: int) -> Network:
    """Round a newly opened network's weights to float16, and drop the layers above `n_layers` where that is safe."""
    model = network.model
    if isinstance(network.architecture, PostNorm):
        del network.architecture.layers(model.base_model)[n_layers:]
        model.config.num_hidden_layers = n_layers
    for parameter in model.parameters():
        parameter.data.copy_(parameter.data.half())
    return Network(model)
