"""The companion: a second frozen encoder, whose word vectors packs read beside the checkpoint's.

A checkpoint that was tuned on cased news knows little of what a word means. A sentence encoder does.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from evertag.encoder.backend import Backend, HiddenLayers, encode
from evertag.encoder.checkpoint import Encoder, Place
from evertag.encoder.checkpoint_files import COMPANION_FACTS, COMPANION_TOKENIZER, COMPANION_WEIGHTS
from evertag.encoder.windows import Sentence, Splitter, Window


@dataclass(frozen=True, kw_only=True)
class CompanionName:
    """Which companion a pack reads.

    Attributes:
        name: Its name on the Hugging Face hub, or its folder's own name.
        revision: Its commit on the hub. It is `None` for a folder.
        hash: The SHA-256 of the weights that are read.
        layers: The depths whose states are read.
        width: The size of one layer's state.
    """

    name: str
    revision: str | None
    hash: str
    layers: tuple[int, ...]
    width: int

    @classmethod
    def from_dict(cls, facts: Any) -> "CompanionName":
        """Raises `ValueError` if these are not the fields above."""
        from pydantic import TypeAdapter

        return TypeAdapter(cls).validate_python(facts)

    def matches(self, other: "CompanionName") -> bool:
        """Whether the two give the same vectors, whatever they are called."""
        return (self.hash, self.layers, self.width) == (other.hash, other.layers, other.width)

    @property
    def n_dimensions(self) -> int:
        return len(self.layers) * self.width

    @property
    def hidden_layers(self) -> HiddenLayers:
        return HiddenLayers(pack_layers=self.layers, head=False)


@dataclass(frozen=True, kw_only=True)
class CompanionSpec:
    """All of a companion but its weights.

    Attributes:
        config: Its configuration for transformers.
        tokenizer: The text of its `tokenizer.json`.
        max_pieces, unknown_id: As for a `Splitter`.
    """

    name: CompanionName
    config: dict[str, Any]
    tokenizer: str
    max_pieces: int
    unknown_id: int

    @classmethod
    def read(cls, folder: Path) -> "CompanionSpec":
        return cls.of({name: (folder / name).read_bytes() for name in (COMPANION_FACTS, COMPANION_TOKENIZER)})

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> "CompanionSpec":
        """From what `write` wrote."""
        facts = json.loads(files[COMPANION_FACTS])
        facts["name"] = CompanionName.from_dict(facts["name"])
        return cls(**facts, tokenizer=files[COMPANION_TOKENIZER].decode())

    def write(self, folder: Path) -> None:
        facts = asdict(self)
        (folder / COMPANION_TOKENIZER).write_text(facts.pop("tokenizer"), encoding="utf-8")
        (folder / COMPANION_FACTS).write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8")

    def __getstate__(self) -> dict[str, Any]:
        """The splitter cannot be sent to another process, and is made again there."""
        return {name: value for name, value in vars(self).items() if name != "splitter"}

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(self.tokenizer, max_pieces=self.max_pieces, unknown_id=self.unknown_id)

    def windows(self, sentences: Iterable[Sentence]) -> list[Window]:
        """Its own windows, for the same words that the checkpoint reads."""
        return [window for sentence in sentences for window in self.splitter.windows(sentence.word_texts)]


@dataclass(frozen=True)
class CompanionReader:
    """A companion, with the back end that runs its layers."""

    spec: CompanionSpec
    backend: Backend

    def vectors(self, sentences: Sequence[Sentence]) -> np.ndarray:
        """`(n_words, n_dimensions)`."""
        return encode(self.backend, self.spec.windows(sentences), self.spec.name.hidden_layers)[1]


@dataclass(frozen=True, eq=False)
class Companion:
    """The layers of an encoder that packs read. It is saved in a model's folder, so that the model needs no network.

    Every weight is a float16 number, which halves that file.
    """

    spec: CompanionSpec
    encoder: Encoder

    def write(self, folder: Path, place: Place) -> None:
        self.spec.write(folder)
        self.encoder.write(folder / COMPANION_WEIGHTS, place)

    def reader(self, backend: Backend | None = None) -> CompanionReader:
        return CompanionReader(self.spec, backend or self.encoder.backend())
