"""A semi-Markov CRF of one type: a sentence is cut into mentions, which have scores, and other words, which score 0."""

from functools import reduce
from typing import NamedTuple

import numpy as np

IMPOSSIBLE = -1e4
"""The score of a span that cannot be a mention."""
NEGLIGIBLE = 1e-9
"""A marginal below this is not told from 0."""
_LEAST_EXPONENT = -30.0  # products of smaller numbers are denormal, on which arithmetic is many times slower


class _Position(NamedTuple):
    """The words at one position of their sentences, and what ends at each of them, given that something does.

    Attributes:
        rows: The words, with that of the longest sentence first.
        mention: `(n_lengths, n_rows, n_columns)` the probability of a mention of each length.
        other: `(n_rows, n_columns)` the probability of a word that is in no mention.
    """

    rows: np.ndarray
    mention: np.ndarray
    other: np.ndarray


def marginals(scores: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each span's probability of being a mention, and what each word adds to its sentence's log partition function.

    `scores` and the probabilities are `(max_words, n_words, n_columns)`, by length and last word. Each column is a CRF
    of its own, whose bits do not depend on the other columns, nor on further lengths that are `IMPOSSIBLE`.
    """
    positions, growth = _run_forward(scores, edges)
    return _run_backward(scores, positions, n_sentences=len(edges) - 1), growth


def _run_forward(scores: np.ndarray, edges: np.ndarray) -> tuple[list[_Position], np.ndarray]:
    max_words, n_words, n_columns = scores.shape
    lengths = np.diff(edges)
    starts = edges[np.argsort(-lengths, kind="stable")]  # so the sentences that go on are always the first ones
    n_going_on = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
    growth = np.empty((n_words, n_columns), scores.dtype)

    # The log partition functions of the last few prefixes, less that of the longest.
    behind = np.zeros((1, len(lengths), n_columns), scores.dtype)
    positions = []
    for offset, n in enumerate(n_going_on.tolist()):
        rows = starts[:n] + offset
        behind = behind[:max_words, :n]
        weights = scores[: len(behind)].take(rows, axis=1)
        weights += behind
        top = weights.max(axis=0, initial=0)
        weights -= top
        possible = weights > _LEAST_EXPONENT
        np.exp(np.maximum(weights, _LEAST_EXPONENT, out=weights), out=weights)
        weights *= possible
        other = np.exp(np.maximum(-top, _LEAST_EXPONENT))
        total = reduce(np.add, weights, other)  # `sum` would choose its order by the array's shape
        weights /= total
        positions.append(_Position(rows, weights, other / total))
        grown = top + np.log(total)
        growth[rows] = grown
        behind = np.concatenate([np.zeros_like(behind[:1]), behind - grown])
    return positions, growth


def _run_backward(scores: np.ndarray, positions: list[_Position], *, n_sentences: int) -> np.ndarray:
    max_words, _, n_columns = scores.shape
    result = np.zeros_like(scores)

    # The probability that a mention or another word ends at each of the next rows to the left.
    all_ends = np.zeros((max_words + 1, n_sentences, n_columns), scores.dtype)
    all_ends[0] = 1
    for rows, mention, other in reversed(positions):
        ends = all_ends[:, : len(rows)]
        here = np.maximum(ends[0], NEGLIGIBLE**2)
        mention *= here
        result[: len(mention), rows] = mention
        ends[:-1] = ends[1:]
        ends[: len(mention)] += mention
        ends[0] += here * other
    return result
