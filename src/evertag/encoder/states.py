"""A cache of what packs learn from: each word's states in encoders that do not change."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from evertag.encoder.arrays import Arrays, ArrayStore
from evertag.encoder.backend import Backend, HiddenLayers
from evertag.encoder.companion_network import Companion
from evertag.encoder.network import Network, to_numpy
from evertag.encoder.torch_backend import TorchBackend, Trunk, piece_budget
from evertag.encoder.windows import Sentence, Window, batches_by_length, windows_of
from evertag.progress import Advance

_LARGEST = float(np.finfo(np.float16).max)


def name_states(network: Network, hidden_layers: HiddenLayers, precision: str) -> str:
    """A name that only these states of this checkpoint have."""
    return "-".join([network.fingerprint(depth=network.n_layers), *map(str, hidden_layers.depths), precision])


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
        network: Network,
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
        self._network = network
        self._width = network.head.in_features
        self._whole = Trunk(network, None, budget=0, precision=precision)

        def open_store(name: str) -> Arrays:
            return ArrayStore(budget=budget, path=folder and folder / f"{name}.states", dtype=np.float16)

        precision = self._whole.precision
        arrays = open_store(name_states(network, hidden_layers, precision)) if store is None else store
        self._of_checkpoint = _WindowCache(arrays, self._run_checkpoint, network.device)
        self._of_companion = None
        if companion:
            name = f"{companion.spec.name.hash[:16]}-{precision}"
            backend = TorchBackend(companion.network, Trunk(companion.network, None, budget=0, precision=precision))
            self._of_companion = _WindowCache(
                open_store(name) if folder else arrays,  # a file of its own serves every checkpoint
                lambda windows: backend.run(windows, companion.spec.name.hidden_layers)[1],
                network.device,
                prefix=f"{name}:",
            )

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

    def backend(self, network: Network) -> Backend:
        """`network` has the same encoder, under any head."""

        def run(windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
            self._of_checkpoint.fill(windows)
            features, means = self.read(windows, hidden_layers)
            return network.logits_of(features), means

        return _CachedBackend(run)

    def companion_backend(self) -> Backend | None:
        if (cache := self._of_companion) is None:
            return None

        def run(windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
            cache.fill(windows)
            means = cache.read(windows)
            return means[:, :0], means

        return _CachedBackend(run)

    def _windows(self, sentences: Sequence[Sentence]) -> list[tuple["_WindowCache", list[Window]]]:
        pairs = [(self._of_checkpoint, windows_of(sentences))]
        if self.companion and self._of_companion:
            pairs.append((self._of_companion, self.companion.spec.windows(sentences)))
        return pairs

    def _run_checkpoint(self, windows: Sequence[Window]) -> np.ndarray:
        with torch.inference_mode():
            packed, output = self._whole.run(self._network, windows, hidden_layers=self.hidden_layers.depths)
        means = packed.word_means(*map(to_numpy, output.hidden_states))
        return np.concatenate([means, to_numpy(output.features)], axis=1)


class _WindowCache:
    """One encoder's rows, by window. `prefix` keeps its keys apart from another's in the same arrays."""

    def __init__(
        self, arrays: Arrays, run: Callable[[Sequence[Window]], np.ndarray], device: torch.device, prefix: str = ""
    ) -> None:
        self._arrays = arrays
        self._run = run
        self._batch_pieces = piece_budget(device)
        self._prefix = prefix

    def __contains__(self, window: Window) -> bool:
        return self._key(window) in self._arrays

    def fill(self, windows: Sequence[Window], advance: Advance = lambda n: None) -> None:
        missing = list({self._key(window): window for window in windows if window not in self}.values())
        advance(sum(len(window.ids) for window in windows) - sum(len(window.ids) for window in missing))
        for positions in batches_by_length(missing, budget=self._batch_pieces):
            batch = [missing[i] for i in positions]
            rows = self._run(batch).clip(-_LARGEST, _LARGEST)
            cuts = np.cumsum([window.n_words for window in batch[:-1]], dtype=int)
            self._arrays.update(dict(zip(map(self._key, batch), np.split(rows, cuts), strict=True)))
            advance(sum(len(window.ids) for window in batch))

    def read(self, windows: Sequence[Window]) -> np.ndarray:
        return np.concatenate([self._arrays[self._key(window)] for window in windows])

    def _key(self, window: Window) -> str:
        return (
            self._prefix + hashlib.blake2b(window.ids.tobytes() + window.bounds.tobytes(), digest_size=12).hexdigest()
        )


class _CachedBackend:
    budget = 16_384  # reading needs no small batches, and `fill` makes its own
    pads = True

    def __init__(self, run: Callable[[Sequence[Window], HiddenLayers], tuple[np.ndarray, np.ndarray]]) -> None:
        self._run = run

    def run(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        return self._run(windows, hidden_layers)
