"""A cache of what packs learn from: each word's states in encoders that do not change."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from evertag.encoder.arrays import Arrays, ArrayStore, widen
from evertag.encoder.backend import Backend, HiddenLayers, UnderHead, run_batches
from evertag.encoder.checkpoint import Checkpoint, Encoder
from evertag.encoder.companion import Companion
from evertag.encoder.onnx.mapped import MappedArrays
from evertag.encoder.windows import Sentence, Window, windows_of
from evertag.files.cache import CacheUnusable
from evertag.files.checked_entries import read_entry, write_entry
from evertag.files.checksums import short_digest
from evertag.progress import Advance

_LARGEST = float(np.finfo(np.float16).max)
_BUILT_IN_FILE = "states.safetensors"


def name_states(encoder: Encoder, hidden_layers: HiddenLayers, precision: str) -> str:
    """A name that only these states of this encoder have."""
    return "-".join([encoder.facts.fingerprint, *map(str, hidden_layers.depths), precision])


class States:
    """The word vectors of a checkpoint and its companion, in float16. Each distinct window is encoded once.

    For the checkpoint, a word's row holds its means at `hidden_layers.depths` and then the head's input, so the
    cache serves any head.

    Args:
        budget: The bytes to hold in memory. The rest goes to a temporary file.
        folder: Keep all of it there, for later processes too. Only one process may use the folder at a time.
        store: Another place to keep it, which must be of this checkpoint and these layers alone: see `name_states`.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        hidden_layers: HiddenLayers,
        *,
        budget: int,
        companion: Companion | None = None,
        folder: Path | None = None,
        precision: str = "fp32",
        store: Arrays | None = None,
    ) -> None:
        self.hidden_layers = hidden_layers
        self.companion = companion
        self._width = checkpoint.encoder.facts.width

        def open_store(name: str) -> Arrays:
            return ArrayStore(budget=budget, path=folder and folder / f"{name}.states", dtype=np.float16)

        backend = checkpoint.encoder.backend(precision)
        name = name_states(checkpoint.encoder, hidden_layers, backend.precision)
        arrays = open_store(name) if store is None else store
        with_head = HiddenLayers(hidden_layers.span_layer, hidden_layers.pack_layers)
        self._of_checkpoint = _WindowCache(arrays, backend, with_head, name=name)
        self._of_companion = None
        if companion:
            backend = companion.encoder.backend(precision)
            name = f"{companion.spec.name.hash[:16]}-{backend.precision}"
            arrays = open_store(name) if folder else arrays  # a file of its own serves every checkpoint
            layers = companion.spec.name.hidden_layers
            self._of_companion = _WindowCache(arrays, backend, layers, name=name, prefix=f"{name}:")

    @property
    def bytes_a_word(self) -> int:
        n_companion = self.companion.spec.name.n_dimensions if self.companion else 0
        return ((len(self.hidden_layers.depths) + 1) * self._width + n_companion) * np.float16().nbytes

    def has(self, sentences: Sequence[Sentence]) -> bool:
        return all(window in cache for cache, windows in self._windows(sentences) for window in windows)

    def count_pieces(self, sentences: Sequence[Sentence]) -> int:
        """What `fill` tells its `advance` in all."""
        return sum(len(window.ids) for _, windows in self._windows(sentences) for window in windows)

    def fill(self, sentences: Sequence[Sentence], advance: Advance = lambda n: None) -> None:
        """Compute what is missing. `advance` is told how many pieces were done."""
        for cache, windows in self._windows(sentences):
            cache.fill(windows, advance)

    def fill_built_in(self, sentences: Sequence[Sentence]) -> None:
        """`fill`, for text that comes with evertag. Its states are kept in the user's cache, for every later step."""
        for cache, windows in self._windows(sentences):
            cache.fill_built_in(windows)

    def read(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        """The head's input, and the checkpoint's means at `hidden_layers.depths`, for windows that `fill` has seen."""
        rows = self._of_checkpoint.read(windows).reshape(-1, len(self.hidden_layers.depths) + 1, self._width)
        wanted = [self.hidden_layers.depths.index(depth) for depth in hidden_layers.depths]
        return rows[:, -1], rows.take(np.array(wanted, int), axis=1).reshape(len(rows), len(wanted) * self._width)

    def pack_vectors(self, sentences: Sequence[Sentence]) -> np.ndarray:
        """What packs read of sentences that `fill` has seen: the checkpoint's vectors, then the companion's."""
        first = 0 if self.hidden_layers.span_layer is None else self._width
        of_checkpoint, *others = (cache.read(windows) for cache, windows in self._windows(sentences))
        return np.concatenate([of_checkpoint[:, first : -self._width], *others], axis=1)

    def backend(self, checkpoint: Checkpoint) -> Backend:
        """`checkpoint` has the same encoder, under any head."""
        return UnderHead(_CheckpointBackend(self, self._of_checkpoint), checkpoint.logits_of)

    def companion_backend(self) -> Backend | None:
        return _CompanionBackend(self._of_companion) if self._of_companion else None

    def _windows(self, sentences: Sequence[Sentence]) -> list[tuple["_WindowCache", list[Window]]]:
        pairs = [(self._of_checkpoint, windows_of(sentences))]
        if self.companion and self._of_companion:
            pairs.append((self._of_companion, self.companion.spec.windows(sentences)))
        return pairs


class _WindowCache:
    """One encoder's rows, by window. `prefix` keeps its keys apart from another's in the same arrays."""

    def __init__(self, arrays: Arrays, backend: Backend, layers: HiddenLayers, *, name: str, prefix: str = "") -> None:
        self.precision = backend.precision
        self._arrays = arrays
        self._backend = backend
        self._layers = layers
        self._name = name
        self._prefix = prefix

    def __contains__(self, window: Window) -> bool:
        return self._key(window) in self._arrays

    def fill(self, windows: Sequence[Window], advance: Advance = lambda n: None) -> None:
        missing = list({self._key(window): window for window in windows if window not in self}.values())
        advance(sum(len(window.ids) for window in windows) - sum(len(window.ids) for window in missing))
        for positions, (features, means) in run_batches(self._backend, missing, self._layers):
            batch = [missing[i] for i in positions]
            rows = np.concatenate([means, features], axis=1) if self._layers.head else means
            cuts = np.cumsum([window.n_words for window in batch[:-1]], dtype=int)
            parts = np.split(rows.clip(-_LARGEST, _LARGEST), cuts)
            self._arrays.update(dict(zip(map(self._key, batch), parts, strict=True)))
            advance(sum(len(window.ids) for window in batch))

    def fill_built_in(self, windows: Sequence[Window]) -> None:
        keys = list(map(self._key, windows))
        if all(key in self._arrays for key in keys):
            return

        def write(folder: Path) -> dict[str, Any]:
            self.fill(windows)
            save_file({key: self._arrays[key] for key in keys}, folder / _BUILT_IN_FILE)
            return {}

        def read(folder: Path, contents: dict[str, Any]) -> MappedArrays:
            return MappedArrays.open(folder / _BUILT_IN_FILE)

        entry = f"{short_digest([self._name, *keys])}-states"
        with suppress(CacheUnusable):  # They are then computed, like any others.
            stored = read_entry(entry, read) or write_entry(entry, write, read)
            self._arrays.update({key: rows for key, rows in stored.arrays.items() if key not in self._arrays})
        self.fill(windows)

    def read(self, windows: Sequence[Window]) -> np.ndarray:
        return np.concatenate([self._arrays[self._key(window)] for window in windows])

    def _key(self, window: Window) -> str:
        digest = hashlib.blake2b(window.ids.tobytes() + window.bounds.tobytes(), digest_size=12)
        return self._prefix + digest.hexdigest()


class _CompanionBackend:
    """A `Backend` that reads a cache, and fills it where it must."""

    budget = 4096  # Reading needs no small batches, and `fill` makes its own.
    pads = True
    n_at_once = 1

    def __init__(self, cache: _WindowCache) -> None:
        self.precision = cache.precision
        self._cache = cache

    def run(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        self._cache.fill(windows)
        means = widen(self._cache.read(windows))
        return means[:, :0], means


class _CheckpointBackend(_CompanionBackend):
    """The same for the checkpoint, of whose cached depths only some may be wanted. It gives the head's input."""

    def __init__(self, states: States, cache: _WindowCache) -> None:
        super().__init__(cache)
        self._states = states

    def run(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        self._cache.fill(windows)
        features, means = self._states.read(windows, hidden_layers)
        return widen(features), widen(means)
