"""The previous model's outputs on a step's words, computed once."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from evertag.model.cache import ArrayStore, Trunk, piece_budget
from evertag.model.model import to_numpy
from evertag.model.network import Network
from evertag.model.windows import batches_by_length
from evertag.training.examples import Examples
from evertag.training.progress import Advance


class Teacher:
    """With `tap` it also keeps the word vectors of that layer, for when the student is about to change them."""

    _examples: Examples

    def __init__(self, network: Network, *, budget: int, tap: int | None) -> None:
        self.network, self._tap, self._n_windows = network, tap, 0
        self.n_tags = 2 * len(network.types) + 1
        self._store = ArrayStore(budget=budget)

    def fill(self, examples: Examples, trunk: Trunk, advance: Advance) -> None:
        """In a second call, `examples` begin with those of the first, which are not run again."""
        done, self._n_windows, self._examples = self._n_windows, len(examples.windows), examples
        windows = examples.windows[done:]
        for batch in batches_by_length(windows, budget=piece_budget(self.network.device)):
            with torch.no_grad():
                packed, output = trunk.run(self.network, [windows[i] for i in batch], tap=self._tap)
            parts = {"outputs": to_numpy(torch.cat([output.logits.float(), output.features.float()], 1))}
            if output.tapped is not None:
                parts["vectors"] = packed.word_means(to_numpy(output.tapped))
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
