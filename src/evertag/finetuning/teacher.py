"""The previous model's outputs on a step's words, computed once."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from evertag.encoder.arrays import ArrayStore
from evertag.encoder.network import Network, to_numpy
from evertag.encoder.torch_backend import Trunk, piece_budget
from evertag.encoder.windows import batches_by_length
from evertag.finetuning.examples import Examples, tags_of
from evertag.model.memory import WordStatistics
from evertag.progress import Advance
from evertag.rescoring.decoding import Words, decode


class Teacher:
    """With `tap` it also keeps the word vectors of that layer, for when the student is about to change them."""

    _examples: Examples

    def __init__(self, network: Network, *, budget: int, tap: int | None) -> None:
        self.network, self._taps, self._n_windows = network, () if tap is None else (tap,), 0
        self.n_tags = 2 * len(network.types) + 1
        self._store = ArrayStore(budget=budget)

    def fill(self, examples: Examples, trunk: Trunk, advance: Advance) -> None:
        """In a second call, `examples` begin with those of the first, which are not run again."""
        done, self._n_windows, self._examples = self._n_windows, len(examples.windows), examples
        windows = examples.windows[done:]
        for batch in batches_by_length(windows, budget=piece_budget(self.network.device)):
            with torch.no_grad():
                packed, output = trunk.run(self.network, [windows[i] for i in batch], hidden_layers=self._taps)
            parts = {"outputs": to_numpy(torch.cat([output.logits.float(), output.features.float()], 1))}
            if output.hidden_states:
                parts["vectors"] = packed.word_means(to_numpy(output.hidden_states[0]))
            cuts = np.cumsum([windows[i].n_words for i in batch[:-1]], dtype=int)
            for kind, rows in parts.items():
                for i, own in zip(batch, np.split(rows, cuts), strict=True):
                    self._store[f"{kind} {done + i}"] = own
            advance(len(packed.real))

    def outputs(self, windows: Iterable[int]) -> tuple[Tensor, Tensor]:
        """Logits, corrected by the annotations, and features of those windows' words."""
        windows = list(windows)
        rows = torch.from_numpy(np.concatenate([self._store[f"outputs {i}"] for i in windows])).to(self.network.device)
        logits = self._examples.correct_teacher(rows[:, : self.n_tags], self._examples.words_in(windows))
        return logits, rows[:, self.n_tags :]

    def vectors(self, windows: Iterable[int]) -> np.ndarray:
        return np.concatenate([self._store[f"vectors {i}"] for i in windows])

    def entities(self, types: Sequence[int]) -> np.ndarray:
        """Its entities of `types`, like `Examples.spans`, leaving out those that touch an annotation."""
        found: list[tuple[int, int, int]] = []
        for windows, edges in self._examples.chunks():
            spans = decode(Words(to_numpy(self.outputs(windows)[0]), None, edges), "boundary")
            at = self._examples.at[windows[0]]
            found += zip(at + spans.firsts, at + spans.stops, spans.types, strict=True)
        kept = [span for span in found if span[2] in types and not self._examples.tags[span[0] : span[1]].any()]
        return np.array(kept, np.int64).reshape(-1, 3)

    def statistics(self, spans: np.ndarray) -> WordStatistics:
        examples, tags = self._examples, tags_of(spans, len(self._examples.tags))
        parts = [
            WordStatistics.of(to_numpy(self.outputs(windows)[1]), tags[examples.words_in(windows)], self.n_tags // 2)
            for windows, _ in examples.chunks()
        ]
        return sum(parts[1:], parts[0])
