"""Span scorers: for each taught type, a logistic regression that says whether a span is exactly one of its entities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.model.windows import range_means

N_VIEWS = 5
"""A span is seen as the mean of its words, its first word, its last, the word before it and the word after it."""

_LIFT, _FEW = 2.0, 60  # a type with `n` examples has its log-odds raised by `_LIFT * log(1 + _FEW / n)`


def neighbours(edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the words before and after each span. At a sentence's end the span's own end word stands in."""
    return firsts - ~np.isin(firsts, edges), stops - np.isin(stops, edges)


@dataclass(frozen=True)
class Scorers:
    """Attributes:
    weight, bias: `(n_types, N_VIEWS, width)` and `(n_types,)`, over trunk vectors.
    known: False for types that have no scorer: the adopted ones.
    """

    weight: np.ndarray
    bias: np.ndarray
    known: np.ndarray

    @classmethod
    def empty(cls, n_types: int, width: int) -> "Scorers":
        return cls(
            np.zeros((n_types, N_VIEWS, width), np.float32), np.zeros(n_types, np.float32), np.zeros(n_types, bool)
        )

    def select(self, types: Sequence[int]) -> "Scorers":
        return Scorers(self.weight[list(types)], self.bias[list(types)], self.known[list(types)])

    def grown(self, n_types: int) -> "Scorers":
        """A copy with room for new types."""
        more = (0, n_types - len(self.known))
        return Scorers(np.pad(self.weight, (more, (0, 0), (0, 0))), np.pad(self.bias, more), np.pad(self.known, more))

    def through(self, matrix: np.ndarray, shift: np.ndarray) -> "Scorers":
        """Scorers that give, on word vectors `v`, what these give on `v @ matrix + shift`."""
        weight, bias = self.weight @ matrix.T, self.bias + self.weight.sum(1) @ shift
        return replace(self, weight=weight.astype(np.float32), bias=bias.astype(np.float32))

    def lifted(self, count: np.ndarray) -> "Scorers":
        """A scorer fitted on few examples doubts all that is unlike them. This makes up for it, given their counts."""
        lift = _LIFT * np.log1p(_FEW / np.where(count > 0, count, np.inf))
        return replace(self, bias=(self.bias + lift).astype(np.float32))

    def score(self, vectors: np.ndarray, edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """`(n_spans, n_types)` log-odds."""
        before, after = neighbours(edges, firsts, stops)
        scores = range_means(vectors, firsts, stops) @ self.weight[:, 0].T + self.bias
        for view, rows in enumerate((firsts, stops - 1, before, after), 1):
            scores += vectors[rows] @ self.weight[:, view].T
        return scores
