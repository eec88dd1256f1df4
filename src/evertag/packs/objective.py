"""The loss of several CRFs over the same words, which share each matrix product.

Each CRF is a *column*: one type in one fold. Its parameters are a change to a starting scorer, in units in which the
penalty on them is half their square: each view's weights over the standardised vector and a constant, then a bias for
each length.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.packs.features import N_VIEWS, all_span_scores, constant_scores, projection_gradient
from evertag.packs.finding import head_start
from evertag.packs.lattice import IMPOSSIBLE, marginals
from evertag.packs.scorer import Scorer
from evertag.packs.spans import Spans, blocks

CONSTANT = 0.5
"""The feature that gives the views their biases."""
_LENGTH_UNIT = 0.7
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Column:
    """Attributes:
    start: The scorer that no change gives.
    mentions: The spans that are marked, which do not overlap.
    weights: `(n_words,)` each word's sentence's share in the loss.
    unmarked: `(n_words,)` the log of the chance that a mention on this word would have gone unmarked.
    found: For a correction of one of the head's types, the head's spans.
    """

    start: Scorer
    mentions: Spans
    weights: np.ndarray
    unmarked: np.ndarray
    found: Spans | None = None


def standardised(vectors: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    words = np.empty((len(vectors), vectors.shape[1] + 1), np.float32)
    np.subtract(vectors, centre.ravel(), out=words[:, :-1])
    words[:, :-1] /= scale.ravel()
    words[:, -1] = CONSTANT
    return words


class Objective:
    """The columns' starts have one length limit, and the centre and scale by which `words` are standardised."""

    def __init__(self, words: np.ndarray, edges: np.ndarray, columns: Sequence[Column]) -> None:
        self._words, self._columns = words, columns
        self._limit, self._n_weights = columns[0].start.limit, N_VIEWS * words.shape[1]
        self.shape = (len(columns), self._n_weights + self._limit)
        self._start = np.stack([self._parameters(column.start) for column in columns])
        size = _CELLS_AT_ONCE // (self._limit * len(columns)) + 1
        self._blocks = [_Block(rows, own, columns) for rows, own in blocks(edges, size)]

    def __call__(self, change: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-likelihood, and its gradient."""
        weight, lengths = self._split(self._start + change)
        loss, of_weight, of_lengths = 0.0, np.zeros_like(weight), np.zeros_like(lengths)
        for block in self._blocks:
            words = self._words[block.rows]
            part, gradient = block.loss(block.scores(words, weight, lengths))
            views = projection_gradient(gradient, block.edges)
            of_weight += views.transpose(0, 2, 1).reshape(len(weight), -1) @ words
            of_lengths += np.ones(len(words), np.float32) @ gradient
            loss += part
        by_column = of_weight.reshape(N_VIEWS, self.shape[0], -1).transpose(1, 0, 2).reshape(self.shape[0], -1)
        return loss, np.hstack([by_column, _LENGTH_UNIT * of_lengths.T])

    def marginals(self, change: np.ndarray, floor: float) -> list[Spans]:
        """For each column, the spans whose marginal is above `floor`."""
        weight, lengths = self._split(self._start + change)
        parts = []
        for block in self._blocks:
            chances = marginals(block.scores(self._words[block.rows], weight, lengths), block.edges)[0]
            extras, lasts, columns = cells = np.nonzero(chances > floor)
            parts.append(Spans(lasts - extras, lasts + 1, columns, chances[cells]).shifted(block.rows.start))
        every = Spans.joined(parts)
        return [every.of_type(column) for column in range(self.shape[0])]

    def scorers(self, change: np.ndarray) -> list[Scorer]:
        """Each column's start, with its weights changed."""
        scorers = []
        for column, own in zip(self._columns, change, strict=True):
            start, views = column.start, own[: self._n_weights].reshape(N_VIEWS, -1)
            weight = views[:, :-1] / start.scale.ravel()
            at_zero = CONSTANT * views[:, -1] - weight @ start.centre.ravel()
            lengths = start.lengths + _LENGTH_UNIT * own[self._n_weights :] + constant_scores(at_zero, self._limit)
            weight = start.weight + weight.reshape(start.weight.shape)
            scorers.append(replace(start, weight=weight, lengths=lengths.astype(np.float32)))
        return scorers

    def _parameters(self, scorer: Scorer) -> np.ndarray:
        weight = scorer.weight.reshape(N_VIEWS, -1)
        lengths = scorer.lengths + constant_scores(weight @ scorer.centre.ravel(), self._limit)
        views = np.pad(weight * scorer.scale.ravel(), ((0, 0), (0, 1)))
        return np.append(views, lengths / _LENGTH_UNIT).astype(np.float32)

    def _split(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`(N_VIEWS * n_columns, n_dimensions)` weights, and `(limit, n_columns)` biases."""
        views = parameters[:, : self._n_weights].reshape(self.shape[0], N_VIEWS, -1).transpose(1, 0, 2)
        return views.reshape(-1, self._words.shape[1]), _LENGTH_UNIT * parameters[:, self._n_weights :].T


class _Block:
    """Some sentences, and what each column knows of them."""

    def __init__(self, rows: slice, edges: np.ndarray, columns: Sequence[Column]) -> None:
        self.rows, self.edges, limit = rows, edges, columns[0].start.limit
        self._weights = np.stack([column.weights[rows] for column in columns], axis=1, dtype=np.float32)
        self._marked = self._cells([column.mentions for column in columns], limit)[0]
        self._found, found = self._cells([column.found or Spans.empty() for column in columns], limit)
        self._head_start = head_start(found)

        # Only the sentences that might hide a mention need a second lattice.
        unmarked = np.stack([column.unmarked[rows] for column in columns], axis=1, dtype=np.float32)
        unsure = np.logical_or.reduceat((unmarked > IMPOSSIBLE).any(axis=1), edges[:-1])
        self._unsure = np.flatnonzero(np.repeat(unsure, np.diff(edges)))
        self._unsure_edges = np.append(0, np.cumsum(np.diff(edges)[unsure]))
        self._hidden = np.repeat(unmarked[None, self._unsure], limit, axis=0)
        for extra in range(1, limit):
            np.minimum(self._hidden[extra, 1:], self._hidden[extra - 1, :-1], out=self._hidden[extra, 1:])

    def _cells(self, by_column: Sequence[Spans], limit: int) -> tuple[tuple[np.ndarray, ...], Spans]:
        spans = Spans.joined(replace(own, types=np.full(len(own.types), i)) for i, own in enumerate(by_column))
        spans = spans.select(spans.lengths <= limit).within(self.rows.start, self.rows.stop)
        return (spans.lengths - 1, spans.stops - 1, spans.types), spans

    def scores(self, words: np.ndarray, weight: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        projections = (words @ weight.T).reshape(len(words), N_VIEWS, -1).transpose(1, 0, 2)
        scores = all_span_scores(np.ascontiguousarray(projections), self.edges, len(lengths))
        scores += lengths[:, None]
        scores[self._found] += self._head_start
        return scores

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The log of the weight of all cuts, less that of the cuts that agree with the marks; and its gradient."""
        gradient, losses = marginals(scores, self.edges)
        gradient[self._marked] -= 1
        losses[self._marked[1:]] -= scores[self._marked]
        if len(self._unsure):
            hidden, growth = marginals(scores.take(self._unsure, axis=1) + self._hidden, self._unsure_edges)
            gradient[:, self._unsure] -= hidden
            losses[self._unsure] -= growth
        gradient *= self._weights
        return float((losses * self._weights).sum(dtype=np.float64)), gradient
