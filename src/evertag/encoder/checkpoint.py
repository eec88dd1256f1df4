"""What the rest of evertag asks of an encoder and of a checkpoint, whether they are in PyTorch or converted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from evertag.encoder.backend import Backend, HiddenLayers
from evertag.encoder.engine import Engine

if TYPE_CHECKING:
    from evertag.encoder.pytorch.network import Network

Place = Callable[[str, memoryview, str], None]
"""Puts a large file into a model that is being saved, from its name, its contents and its known checksum."""


@dataclass(frozen=True, kw_only=True)
class EncoderFacts:
    """An encoder's sizes.

    Attributes:
        n_positions, n_ids: The longest window that it takes, and the size of its vocabulary.
        fingerprint: It comes from a sample of every weight below the head.
        companion_layers: If it is a companion, the only depths that are read of it.
    """

    n_layers: int
    width: int
    n_positions: int
    n_ids: int
    fingerprint: str
    companion_layers: Sequence[int] = ()

    @property
    def hidden_layers(self) -> HiddenLayers:
        """All that may be asked of it."""
        if self.companion_layers:
            return HiddenLayers(pack_layers=tuple(self.companion_layers), head=False)
        return HiddenLayers(pack_layers=tuple(range(self.n_layers)))


class Encoder(Protocol):
    """The layers below a head. They never change."""

    @property
    def engine(self) -> Engine: ...

    @property
    def facts(self) -> EncoderFacts: ...

    @property
    def hash(self) -> str:
        """The SHA-256 of its weights, by which a pack knows its encoder."""

    def backend(self, precision: str = "fp32") -> Backend:
        """It has no head, so it gives the head's input in place of logits. Only PyTorch heeds `precision`."""

    def write(self, path: Path, place: Place) -> None:
        """Save the weights as a safetensors file."""


class Checkpoint(Protocol):
    """A token classifier with its tokenizer.

    Attributes:
        labels, types: The names of the head's rows, and the types that they stand for.
        rows: `(n_labels, width + 1)` the head's weights, with the biases last.
        max_pieces, unknown_id: As for a `Splitter`.
        network, tokenizer: As PyTorch and transformers have them. Asking for either may import those.
    """

    @property
    def encoder(self) -> Encoder: ...

    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def types(self) -> tuple[str, ...]: ...

    @property
    def rows(self) -> np.ndarray: ...

    @property
    def tokenizer_json(self) -> str: ...

    @property
    def max_pieces(self) -> int: ...

    @property
    def unknown_id(self) -> int: ...

    @property
    def network(self) -> "Network": ...

    @property
    def tokenizer(self) -> Any: ...

    def with_head(self, labels: Sequence[str], rows: np.ndarray) -> "Checkpoint":
        """The same encoder under other rows."""

    def logits_of(self, features: np.ndarray) -> np.ndarray:
        """In evertag's layout of tags, whatever its own labels are."""

    def write(self, folder: Path, place: Place) -> None:
        """Save it as transformers would open it."""
