"""An `Encoder` and a `Checkpoint` that ONNX Runtime runs. They can be taught packs, edited and saved."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from evertag.encoder.backend import Backend
from evertag.encoder.checkpoint import EncoderFacts, Place
from evertag.encoder.checkpoint_files import CONFIG, ENCODER_SHARD, HEAD_SHARD, INDEX, read_head, write_head
from evertag.encoder.engine import Engine
from evertag.encoder.labels import label_shares, label_types
from evertag.encoder.onnx.graph import Graph
from evertag.encoder.onnx.mapped import MappedArrays
from evertag.encoder.onnx.runtime import OnnxBackend, Sessions
from evertag.text.tags import head_tags

if TYPE_CHECKING:
    from evertag.encoder.pytorch.network import Network

LEAST_PROBABILITY = 1e-30
"""It keeps the logarithm of a tag's probability finite."""
_TOKENIZER_CONFIG = "tokenizer_config.json"


@dataclass(frozen=True)
class MappedGraph:
    """A graph in the cache, with the arrays that it needs besides the encoder's saved weights."""

    model: bytes
    arrays: MappedArrays
    borrowed: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class OnnxEncoder:
    """A converted encoder. Its session starts when it is first run.

    Attributes:
        key: Its name in the cache.
        weights, checksum: The file that a model saves it as.
        exact, rounded: Its graph in fp32, and the one in int8 that runs in its place.
    """

    key: str
    facts: EncoderFacts
    hash: str
    weights: MappedArrays
    checksum: str
    exact: MappedGraph
    rounded: MappedGraph | None = None

    def __getstate__(self) -> dict[str, Any]:
        """The session cannot be sent to another process, and is started again there."""
        return {name: value for name, value in vars(self).items() if name != "_sessions"}

    @property
    def engine(self) -> Engine:
        return Engine("onnx-int8" if self.rounded else "onnx")

    @property
    def exact_graph(self) -> Graph:
        return self._assemble(self.exact)

    def backend(self, precision: str = "fp32") -> Backend:
        return OnnxBackend(self._sessions.take, int8=self.rounded is not None)

    def write(self, path: Path, place: Place) -> None:
        place(path.name, self.weights.content, self.checksum)
        self.weights.release()

    @cached_property
    def _sessions(self) -> Sessions:
        graph = self.rounded or self.exact
        return Sessions(self._assemble(graph), on_prepacked=partial(_release, self.weights, graph.arrays))

    def _assemble(self, graph: MappedGraph) -> Graph:
        return Graph(graph.model, {name: self.weights.arrays[name] for name in graph.borrowed} | graph.arrays.arrays)


def _release(*files: MappedArrays) -> None:
    for file in files:
        file.release()


@dataclass(frozen=True, eq=False, kw_only=True)
class OnnxCheckpoint:
    """A converted encoder under a head in NumPy.

    Attributes:
        files: By name, its configuration, its tokenizer's files, and any code of its own.
        trusted: Whether that code may run.
    """

    encoder: OnnxEncoder
    labels: tuple[str, ...]
    rows: np.ndarray
    files: Mapping[str, bytes]
    trusted: bool

    @classmethod
    def of(cls, encoder: OnnxEncoder, files: Mapping[str, bytes], *, trusted: bool) -> "OnnxCheckpoint":
        """From all the files that a checkpoint is saved as, but for the encoder's."""
        rows = read_head(files[HEAD_SHARD])
        names = json.loads(files[CONFIG])["id2label"]
        labels = tuple(names[str(row)] for row in range(len(rows)))
        others = {name: content for name, content in files.items() if name not in (HEAD_SHARD, INDEX)}
        return cls(encoder=encoder, labels=labels, rows=rows, files=others, trusted=trusted)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_in_torch"}

    @cached_property
    def types(self) -> tuple[str, ...]:
        return label_types(self.labels)

    @property
    def tokenizer_json(self) -> str:
        return self.files["tokenizer.json"].decode()

    @property
    def max_pieces(self) -> int:
        n_positions = self.encoder.facts.n_positions
        return min(n_positions, int(json.loads(self.files[_TOKENIZER_CONFIG]).get("model_max_length", n_positions)))

    @property
    def unknown_id(self) -> int:
        unknown = json.loads(self.files[_TOKENIZER_CONFIG]).get("unk_token")
        specials = json.loads(self.tokenizer_json)["added_tokens"]
        return next((token["id"] for token in specials if token["content"] == unknown), 0)

    @property
    def network(self) -> "Network":
        return self._in_torch[0]

    @property
    def tokenizer(self) -> Any:
        return self._in_torch[1]

    def with_head(self, labels: Sequence[str], rows: np.ndarray) -> "OnnxCheckpoint":
        return replace(self, labels=tuple(labels), rows=rows.astype(np.float32))

    def logits_of(self, features: np.ndarray) -> np.ndarray:
        # Unlike BLAS, einsum starts no threads, and sums a row in one order whatever rows are beside it.
        logits = np.einsum("wd,ld->wl", features.astype(np.float32, copy=False), self.rows[:, :-1]) + self.rows[:, -1]
        if list(self.labels) == head_tags(self.types):
            return logits
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        by_tag = np.einsum("wl,lt->wt", odds / odds.sum(axis=1, keepdims=True), label_shares(self.labels))
        return np.log(np.maximum(by_tag, LEAST_PROBABILITY))

    def write(self, folder: Path, place: Place) -> None:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        config = json.loads(self.files[CONFIG])
        config["id2label"] = dict(enumerate(self.labels))
        config["label2id"] = {label: row for row, label in enumerate(self.labels)}
        (folder / CONFIG).write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
        write_head(folder, self.rows, {name: array.nbytes for name, array in self.encoder.weights.arrays.items()})
        self.encoder.write(folder / ENCODER_SHARD, place)

    @cached_property
    def _in_torch(self) -> tuple["Network", Any]:
        """It is saved and opened again, since the folder that it came from may have changed."""
        from evertag.encoder.pytorch.pretrained import open_checkpoint

        with TemporaryDirectory(prefix="evertag-") as name:
            folder = Path(name)

            def place(name: str, content: memoryview, checksum: str) -> None:
                (folder / name).write_bytes(content)

            self.write(folder, place)
            return open_checkpoint(folder, "The model", labels=None, device="cpu", trust=self.trusted)
