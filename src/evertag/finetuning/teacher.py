"""The previous model's outputs on a step's words, computed once."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from evertag.encoder.arrays import ArrayStore
from evertag.encoder.pytorch.network import Network, to_numpy
from evertag.encoder.pytorch.trunk import Trunk, piece_budget
from evertag.encoder.windows import batches_by_length
from evertag.finetuning.examples import Examples
from evertag.model.memory import WordStatistics
from evertag.progress import Advance
from evertag.rescoring.annotated_words import tags_of
from evertag.rescoring.decoding import Words, decode


class Teacher:
    """The old network, with a store of its outputs on each window.

    It also keeps the word vectors of `vector_layer`, if one is given, for when the student is about to change them.
    """

    _examples: Examples

    def __init__(self, network: Network, *, budget: int, vector_layer: int | None) -> None:
        self.network = network
        self.n_tags = 2 * len(network.types) + 1
        self._hidden_layers = () if vector_layer is None else (vector_layer,)
        self._n_windows = 0
        self._store = ArrayStore(budget=budget)

    def fill(self, examples: Examples, trunk: Trunk, advance: Advance) -> None:
        """Run the network. In a second call, `examples` begin with those of the first, which are not run again."""
        n_done = self._n_windows
        self._n_windows = len(examples.windows)
        self._examples = examples
        windows = examples.windows[n_done:]
        for batch in batches_by_length(windows, budget=piece_budget(self.network.device)):
            chosen = [windows[i] for i in batch]
            with torch.no_grad():
                packed, output = trunk.run(self.network, chosen, hidden_layers=self._hidden_layers)
            arrays = {"outputs": to_numpy(torch.cat([output.logits.float(), output.features.float()], 1))}
            if output.hidden_states:
                arrays["vectors"] = packed.word_means(to_numpy(output.hidden_states[0]))
            cuts = np.cumsum([window.n_words for window in chosen[:-1]], dtype=int)
            for kind, array in arrays.items():
                for i, rows in zip(batch, np.split(array, cuts), strict=True):
                    self._store[f"{kind} {n_done + i}"] = rows
            advance(len(packed.real))

    def outputs(self, windows: Iterable[int]) -> tuple[Tensor, Tensor]:
        """Logits, corrected by the annotations, and features of those windows' words."""
        windows = list(windows)
        stored = np.concatenate([self._store[f"outputs {i}"] for i in windows])
        rows = torch.from_numpy(stored).to(self.network.device)
        logits = self._examples.correct_teacher(rows[:, : self.n_tags], self._examples.words_in(windows))
        features = rows[:, self.n_tags :]
        return logits, features

    def vectors(self, windows: Iterable[int]) -> np.ndarray:
        return np.concatenate([self._store[f"vectors {i}"] for i in windows])

    def find_entities(self, types: Sequence[int]) -> np.ndarray:
        """Its entities of `types`, like `Examples.spans`, leaving out those that touch an annotation."""
        examples = self._examples
        found = []
        for windows, edges in examples.chunks():
            logits, _ = self.outputs(windows)
            spans = decode(Words(logits=to_numpy(logits), vectors=None, edges=edges), "boundary")
            offset = examples.window_edges[windows[0]]
            for first, stop, kind in zip(offset + spans.firsts, offset + spans.stops, spans.types, strict=True):
                if kind in types and not examples.tags[first:stop].any():
                    found.append((first, stop, kind))
        return np.array(found, np.int64).reshape(-1, 3)

    def word_statistics(self, spans: np.ndarray) -> WordStatistics:
        """The statistics of its features on the words of `spans`."""
        examples = self._examples
        tags = tags_of(spans, len(examples.tags))
        parts = []
        for windows, _ in examples.chunks():
            _, features = self.outputs(windows)
            words = examples.words_in(windows)
            parts.append(WordStatistics.of(to_numpy(features), tags[words], len(self.network.types)))
        return sum(parts[1:], parts[0])
