"""A semi-Markov CRF of one type: a sentence is cut into mentions, which have scores, and other words, which score 0."""

from functools import reduce

import numpy as np

IMPOSSIBLE = -1e4
"""The score of a span that cannot be a mention."""
NEGLIGIBLE = 1e-9
"""A marginal below this is not told from 0."""
_LEAST_EXPONENT = -30.0  # products of smaller numbers are denormal, on which arithmetic is many times slower


def marginals(scores: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each span's probability of being a mention, and what each word adds to its sentence's log partition function.

    `scores` and the probabilities are `(limit, n_words, n_columns)`, by length and last word. Each column is a CRF of
    its own, whose bits do not depend on the other columns, nor on further lengths that are `IMPOSSIBLE`.
    """
    limit, n_words, n_columns = scores.shape
    lengths = np.diff(edges)
    starts = edges[np.argsort(-lengths, kind="stable")]  # so those that go on are always the first ones
    going = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
    rows_at = [starts[:n] + position for position, n in enumerate(going.tolist())]

    # Forward. `behind` has the log partition functions of the last prefixes, less that of the longest.
    growth = np.empty((n_words, n_columns), scores.dtype)
    behind = np.zeros((1, len(lengths), n_columns), scores.dtype)
    choices = []
    for rows in rows_at:
        behind = behind[:limit, : len(rows)]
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
        choices.append((weights, other / total))
        growth[rows] = grown = top + np.log(total)
        behind = np.concatenate([np.zeros_like(behind[:1]), behind - grown])

    # Backward. `cut` has the probability that a mention or another word ends at each of the next rows to the left.
    result = np.zeros_like(scores)
    cut = np.zeros((limit + 1, len(lengths), n_columns), scores.dtype)
    cut[0] = 1
    for rows, (weights, other) in zip(reversed(rows_at), reversed(choices), strict=True):
        own = cut[:, : len(rows)]
        here = np.maximum(own[0], NEGLIGIBLE**2)
        weights *= here
        result[: len(weights), rows] = weights
        own[:-1] = own[1:]
        own[: len(weights)] += weights
        own[0] += here * other
    return result, growth
