"""The loss of several CRFs over the same words, which share each matrix product.

Each CRF is a *column*: one type in one fold. Its parameters are a change to a starting scorer, in units in which the
penalty on them is half their square: each view's weights over the standardised vector and a constant, then a bias for
each length.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.packs.features import N_VIEWS, all_span_scores, contexts, projection_gradient
from evertag.packs.finding import head_start
from evertag.packs.lattice import IMPOSSIBLE, marginals
from evertag.packs.scorer import Scorer
from evertag.packs.spans import Spans, blocks

_CONSTANT = 0.5  # the feature that gives the views their biases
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

    def select(self, rows: np.ndarray) -> "Column":
        found = self.found and self.found.renumbered(rows)
        return Column(self.start, self.mentions.renumbered(rows), self.weights[rows], self.unmarked[rows], found)


@dataclass(frozen=True)
class Text:
    """Standardised words, with a constant.

    Attributes:
        edges: Where the runs of words start that no span may leave: the sentences, or stretches of them.
        contexts, sentences: Each whole sentence's context, and each word's row among those.
    """

    words: np.ndarray
    edges: np.ndarray
    contexts: np.ndarray
    sentences: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, edges: np.ndarray, scorer: Scorer) -> "Text":
        words = np.empty((len(vectors), vectors.shape[1] + 1), np.float32)
        words[:, :-1], words[:, -1] = vectors, _CONSTANT
        words[:, :-1] -= scorer.centre.ravel()
        words[:, :-1] /= scorer.scale.ravel()
        return cls(words, edges, contexts(words, edges), np.repeat(np.arange(len(edges) - 1), np.diff(edges)))

    def select(self, rows: np.ndarray) -> "Text":
        opens = (np.diff(rows, prepend=-2) > 1) | np.isin(rows, self.edges)
        return Text(self.words[rows], np.append(np.flatnonzero(opens), len(rows)), self.contexts, self.sentences[rows])


class Objective:
    """The columns' starts have one length limit, and the centre and scale by which `text` is standardised."""

    def __init__(self, text: Text, columns: Sequence[Column]) -> None:
        self._text, self.columns = text, columns
        self._limit, self._n_weights = columns[0].start.limit, N_VIEWS * text.words.shape[1]
        self.shape = (len(columns), self._n_weights + self._limit)
        self._start = np.stack([self._parameters(column.start) for column in columns])
        size = _CELLS_AT_ONCE // (self._limit * len(columns)) + 1
        self._blocks = [_Block(rows, own, columns) for rows, own in blocks(text.edges, size)]

    def __call__(self, change: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-likelihood, and its gradient."""
        text, n_columns = self._text, self.shape[0]
        loss, gradient = 0.0, np.zeros_like(change)
        of_weight = np.zeros((N_VIEWS, n_columns, text.words.shape[1]), np.float32)
        of_contexts = np.zeros((len(text.contexts), n_columns), np.float32)
        for block, scores in self._scores(change):
            part, of_scores = block.loss(scores)
            views, words = projection_gradient(of_scores, block.edges), text.words[block.rows]
            of_words = views[:-1].transpose(0, 2, 1).reshape(-1, len(words))
            of_weight[:-1] += (of_words @ words).reshape(N_VIEWS - 1, n_columns, -1)
            np.add.at(of_contexts, text.sentences[block.rows], views[-1])
            gradient[:, self._n_weights :] += _LENGTH_UNIT * (np.ones(len(words), np.float32) @ of_scores).T
            loss += part
        of_weight[-1] = of_contexts.T @ text.contexts
        gradient[:, : self._n_weights] = of_weight.transpose(1, 0, 2).reshape(n_columns, -1)
        return loss, gradient

    def near(self, words: np.ndarray, columns: Sequence[Column]) -> "Objective":
        """The loss of like columns on the words of a mask and their neighbours alone."""
        rows = np.flatnonzero(words | np.roll(words, 1) | np.roll(words, -1))
        return Objective(self._text.select(rows), [column.select(rows) for column in columns])

    def marginals(self, change: np.ndarray, floor: float) -> list[Spans]:
        """For each column, the spans whose marginal is above `floor`."""
        parts = []
        for block, scores in self._scores(change):
            chances = marginals(scores, block.edges)[0]
            extras, lasts, columns = cells = np.nonzero(chances > floor)
            parts.append(Spans(lasts - extras, lasts + 1, columns, chances[cells]).shifted(block.rows.start))
        every = Spans.joined(parts)
        return [every.of_type(column) for column in range(self.shape[0])]

    def scorers(self, change: np.ndarray) -> list[Scorer]:
        """Each column's start, with its weights changed."""
        scorers = []
        for column, own in zip(self.columns, change, strict=True):
            start, views = column.start, own[: self._n_weights].reshape(N_VIEWS, -1)
            moved = views[:, :-1] / start.scale.ravel()
            weight = start.weight + moved.reshape(start.weight.shape)
            bias = start.bias + _CONSTANT * views[:, -1] - moved @ start.centre.ravel()
            lengths = start.lengths + _LENGTH_UNIT * own[self._n_weights :]
            scorers.append(replace(start, weight=weight, bias=bias, lengths=lengths))
        return scorers

    @staticmethod
    def _parameters(scorer: Scorer) -> np.ndarray:
        weight = scorer.weight.reshape(N_VIEWS, -1)
        constant = (scorer.bias + weight @ scorer.centre.ravel()) / _CONSTANT
        return np.append(np.column_stack([weight * scorer.scale.ravel(), constant]), scorer.lengths / _LENGTH_UNIT)

    def _scores(self, change: np.ndarray) -> Iterator[tuple["_Block", np.ndarray]]:
        text, parameters, n_columns = self._text, self._start + change, self.shape[0]
        views = parameters[:, : self._n_weights].reshape(n_columns, N_VIEWS, -1).transpose(1, 0, 2)
        weight, of_contexts = views[:-1].reshape(-1, views.shape[2]), text.contexts @ views[-1].T
        for block in self._blocks:
            words = text.words[block.rows]
            projections = np.empty((N_VIEWS, len(words), n_columns), np.float32)
            projections[:-1] = (words @ weight.T).reshape(len(words), -1, n_columns).transpose(1, 0, 2)
            projections[-1] = of_contexts[text.sentences[block.rows]]
            scores = all_span_scores(projections, block.edges, self._limit)
            scores += _LENGTH_UNIT * parameters[:, self._n_weights :].T[:, None]
            scores[block.found] += block.head_start
            yield block, scores


class _Block:
    """Some sentences, and what each column knows of them."""

    def __init__(self, rows: slice, edges: np.ndarray, columns: Sequence[Column]) -> None:
        self.rows, self.edges, limit = rows, edges, columns[0].start.limit
        self._weights = np.stack([column.weights[rows] for column in columns], axis=1, dtype=np.float32)
        self._marked = self._cells([column.mentions for column in columns], limit)[0]
        self.found, found = self._cells([column.found or Spans.empty() for column in columns], limit)
        self.head_start = head_start(found)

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
