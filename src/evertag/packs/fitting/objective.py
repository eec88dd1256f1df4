"""The loss of several CRFs over the same words, which share each matrix product.

Each CRF is a *column*: one type in one fold. Its parameters are a change to a starting scorer, in units in which the
penalty on them is half their square: each view's weights over the standardised vector and a constant, then a bias for
each length. The words come in blocks, so that memory does not grow with their number.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evertag.packs.candidates import head_bonus
from evertag.packs.features import N_VIEWS, all_span_scores, contexts, projection_gradient
from evertag.packs.lattice import IMPOSSIBLE, marginals
from evertag.packs.scorer import Scorer
from evertag.text.spans import Spans

_CONSTANT = 0.5  # the feature that gives the views their biases
_LENGTH_UNIT = 0.7  # the change in a length's bias that costs as much as a unit of any other parameter


@dataclass(frozen=True, kw_only=True)
class Labels:
    """What one column knows of some words.

    Attributes:
        mentions: The spans that are marked, which do not overlap.
        weights: `(n_words,)` each word's sentence's share in the loss.
        unmarked: `(n_words,)` the log of the chance that a mention on this word would have gone unmarked.
        head: For a correction of the head, the head's spans of its type.
    """

    mentions: Spans
    weights: np.ndarray
    unmarked: np.ndarray
    head: Spans

    def select(self, rows: np.ndarray) -> "Labels":
        return Labels(
            mentions=self.mentions.renumbered(rows),
            weights=self.weights[rows],
            unmarked=self.unmarked[rows],
            head=self.head.renumbered(rows),
        )


@dataclass(frozen=True, kw_only=True)
class Text:
    """Standardised word vectors, each with a constant at its end.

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
        size = scorer.layout.n_dimensions
        words = np.empty((len(vectors), size + 1), np.float32)
        words[:, :-1] = vectors[:, :size]
        words[:, :-1] -= scorer.centre
        words[:, :-1] /= scorer.scale
        words[:, -1] = _CONSTANT
        sentences = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        return cls(words=words, edges=edges, contexts=contexts(words, edges), sentences=sentences)

    def select(self, rows: np.ndarray) -> "Text":
        opens_a_run = (np.diff(rows, prepend=-2) > 1) | np.isin(rows, self.edges)
        edges = np.append(np.flatnonzero(opens_a_run), len(rows))
        return Text(words=self.words[rows], edges=edges, contexts=self.contexts, sentences=self.sentences[rows])


class Block:
    """Some words, and what each column knows of them. `read` gives their text, from memory or from disk."""

    def __init__(self, read: Callable[[], Text], edges: np.ndarray, columns: Sequence[Labels], max_words: int) -> None:
        self.read = read
        self._edges = edges
        self._columns = columns
        self._max_words = max_words
        self.head = self._join([column.head for column in columns])

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The log of the weight of all cuts, less that of the cuts that agree with the marks; and its gradient."""
        gradient, losses = marginals(scores, self._edges)
        marked = cells_of(self._mentions)
        gradient[marked] -= 1
        losses[marked[1:]] -= scores[marked]
        rows, edges, log_chances = self._partly_annotated
        if len(rows):
            hidden, growth = marginals(scores.take(rows, axis=1) + log_chances, edges)
            gradient[:, rows] -= hidden
            losses[rows] -= growth
        gradient *= self._weights
        return float((losses * self._weights).sum(dtype=np.float64)), gradient

    def _join(self, by_column: Sequence[Spans]) -> Spans:
        """The spans that fit the lattice, each with its column as its type."""
        spans = Spans.joined(one.as_type(column) for column, one in enumerate(by_column))
        return spans.select(spans.lengths <= self._max_words)

    @cached_property
    def _mentions(self) -> Spans:
        return self._join([column.mentions for column in self._columns])

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.stack([column.weights for column in self._columns], axis=1, dtype=np.float32)

    @cached_property
    def _partly_annotated(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The runs that might hide a mention, which need a second lattice.

        Gives their rows, their edges, and for each span there the log of the chance that it would go unmarked.
        """
        unmarked = np.stack([column.unmarked for column in self._columns], axis=1, dtype=np.float32)
        lengths = np.diff(self._edges)
        runs = np.logical_or.reduceat((unmarked > IMPOSSIBLE).any(axis=1), self._edges[:-1])
        rows = np.flatnonzero(np.repeat(runs, lengths))
        log_chances = np.repeat(unmarked[None, rows], self._max_words, axis=0)
        for extra in range(1, self._max_words):
            np.minimum(log_chances[extra, 1:], log_chances[extra - 1, :-1], out=log_chances[extra, 1:])
        return rows, np.append(0, np.cumsum(lengths[runs])), log_chances


def cells_of(spans: Spans) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where spans lie in a lattice: by length, last word and column."""
    return spans.lengths - 1, spans.stops - 1, spans.types


class Objective:
    """The negative log-likelihood of `n_columns` changes to `start`, each of `shape[1]` parameters."""

    def __init__(self, start: Scorer, n_columns: int) -> None:
        self.start = start
        self._n_weights = N_VIEWS * (start.layout.n_dimensions + 1)
        self.shape = (n_columns, self._n_weights + start.max_words)
        constants = (start.bias + start.weight @ start.centre) / _CONSTANT
        views = np.column_stack([start.weight * start.scale, constants])
        self._start_parameters = np.append(views, start.length_bias / _LENGTH_UNIT)

    def loss(self, change: np.ndarray, blocks: Iterable[Block]) -> tuple[float, np.ndarray]:
        """With its gradient."""
        n_columns = self.shape[0]
        weight, length_bias = self._unpack(change)
        loss = 0.0
        of_weight = np.zeros_like(weight)
        of_lengths = np.zeros_like(length_bias)
        for block in blocks:
            text = block.read()
            block_loss, of_scores = block.loss(self._score(weight, length_bias, text, block.head))
            loss += block_loss
            of_views = projection_gradient(of_scores, text.edges)
            of_words = of_views[:-1].transpose(0, 2, 1).reshape(-1, len(text.words))
            of_weight[:-1] += (of_words @ text.words).reshape(N_VIEWS - 1, n_columns, -1)
            of_contexts = np.zeros((len(text.contexts), n_columns), np.float32)
            np.add.at(of_contexts, text.sentences, of_views[-1])
            of_weight[-1] += of_contexts.T @ text.contexts
            of_lengths += np.ones(len(text.words), np.float32) @ of_scores
        by_column = of_weight.transpose(1, 0, 2).reshape(n_columns, -1)
        return loss, np.hstack([by_column, _LENGTH_UNIT * of_lengths.T])

    def likely_spans(self, change: np.ndarray, block: Block, floor: float) -> Spans:
        """The spans whose marginal is above `floor`, each with its column as its type."""
        text = block.read()
        chances = marginals(self._score(*self._unpack(change), text, block.head), text.edges)[0]
        extras, lasts, columns = np.nonzero(chances > floor)
        return Spans(firsts=lasts - extras, stops=lasts + 1, types=columns, scores=chances[extras, lasts, columns])

    def scorers(self, change: np.ndarray) -> list[Scorer]:
        """The start, with each column's change."""
        start = self.start
        scorers = []
        for parameters in change:
            views = parameters[: self._n_weights].reshape(N_VIEWS, -1)
            step = views[:, :-1] / start.scale
            bias = start.bias + _CONSTANT * views[:, -1] - step @ start.centre
            length_bias = start.length_bias + _LENGTH_UNIT * parameters[self._n_weights :]
            scorers.append(replace(start, weight=start.weight + step, bias=bias, length_bias=length_bias))
        return scorers

    def _unpack(self, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`(N_VIEWS, n_columns, n_dimensions + 1)` weights, and `(max_words, n_columns)` biases."""
        parameters = self._start_parameters + change
        weight = parameters[:, : self._n_weights].reshape(len(change), N_VIEWS, -1).transpose(1, 0, 2)
        return np.ascontiguousarray(weight), _LENGTH_UNIT * parameters[:, self._n_weights :].T

    def _score(self, weight: np.ndarray, length_bias: np.ndarray, text: Text, head: Spans) -> np.ndarray:
        n_words = len(text.words)
        n_columns = self.shape[0]
        projections = np.empty((N_VIEWS, n_words, n_columns), np.float32)
        of_words = text.words @ weight[:-1].reshape(-1, weight.shape[2]).T
        projections[:-1] = of_words.reshape(n_words, -1, n_columns).transpose(1, 0, 2)
        projections[-1] = (text.contexts @ weight[-1].T)[text.sentences]
        scores = all_span_scores(projections, text.edges, self.start.max_words)
        scores += length_bias[:, None]
        scores[cells_of(head)] += head_bonus(head)
        return scores
