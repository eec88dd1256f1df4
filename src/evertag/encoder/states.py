"""A cache of what packs learn from: each word's states in an encoder that does not change."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from evertag.encoder.arrays import Arrays, ArrayStore
from evertag.encoder.backend import Backend, Taps
from evertag.encoder.cache import Trunk, piece_budget
from evertag.encoder.network import Network, to_numpy
from evertag.encoder.windows import Window, batches_by_length
from evertag.progress import Advance

_LARGEST = float(np.finfo(np.float16).max)


class States:
    """Each distinct window is encoded once. With `folder` the cache outlives the process, which must be its only user.

    A word's row, in float16, holds its means at `taps.depths` and then the head's input. So the cache serves any head.
    `store` opens another place to keep them, given a name that only this encoder and these taps have.
    """

    def __init__(
        self,
        network: Network,
        taps: Taps,
        *,
        budget: int,
        folder: Path | None = None,
        precision: str = "fp32",
        store: Callable[[str], Arrays] | None = None,
    ) -> None:
        self.taps, self._network, self._width = taps, network, network.head.in_features
        self._whole = Trunk(network, None, budget=0, precision=precision)
        name = "-".join([network.fingerprint(depth=network.n_layers), *map(str, taps.depths), self._whole.precision])
        path = folder / f"{name}.states" if folder else None
        self._store: Arrays = store(name) if store else ArrayStore(budget=budget, path=path, dtype=np.float16)

    def __contains__(self, window: Window) -> bool:
        return key_of(window) in self._store

    def fill(self, windows: Sequence[Window], advance: Advance = lambda n: None) -> None:
        """Compute what is missing. `advance` is told how many pieces were done."""
        missing = list({key: w for w in windows if (key := key_of(w)) not in self._store}.values())
        advance(sum(len(w.ids) for w in windows) - sum(len(w.ids) for w in missing))
        for batch in batches_by_length(missing, budget=piece_budget(self._network.device)):
            chosen = [missing[i] for i in batch]
            with torch.inference_mode():
                packed, output = self._whole.run(self._network, chosen, taps=self.taps.depths)
            rows = np.concatenate([packed.word_means(*map(to_numpy, output.tapped)), to_numpy(output.features)], axis=1)
            cuts = np.cumsum([window.n_words for window in chosen[:-1]], dtype=int)
            parts = np.split(rows.clip(-_LARGEST, _LARGEST), cuts)
            self._store.update({key_of(window): own for window, own in zip(chosen, parts, strict=True)})
            advance(len(packed.real))

    def read(self, windows: Sequence[Window], taps: Taps) -> tuple[np.ndarray, np.ndarray]:
        """For windows that `fill` has seen: the head's input, and the means at `taps.depths`, which must be cached."""
        at = np.cumsum([0, *(window.n_words for window in windows)])
        wanted = [self.taps.depths.index(depth) for depth in taps.depths]
        features = np.empty((at[-1], self._width), np.float16)
        means = np.empty((at[-1], len(wanted), self._width), np.float16)
        for window, start, stop in zip(windows, at, at[1:], strict=False):
            rows = self._store[key_of(window)].reshape(stop - start, -1, self._width)
            features[start:stop] = rows[:, -1]
            for column, layer in enumerate(wanted):  # an index list would copy each number twice
                means[start:stop, column] = rows[:, layer]
        return features, means.reshape(at[-1], len(wanted) * self._width)

    def backend(self, network: Network) -> Backend:
        """`network` has the same encoder."""
        return _Cached(self, network)


class _Cached:
    budget, pads = 16_384, True

    def __init__(self, states: States, network: Network) -> None:
        self._states, self._network = states, network

    def run(self, windows: Sequence[Window], taps: Taps) -> tuple[np.ndarray, np.ndarray]:
        self._states.fill(windows)
        features, means = self._states.read(windows, taps)
        return self._network.logits_of(features), means


def key_of(window: Window) -> str:
    return hashlib.blake2b(window.ids.tobytes() + window.bounds.tobytes(), digest_size=12).hexdigest()
