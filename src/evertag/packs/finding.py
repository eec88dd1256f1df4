"""What each scorer finds on its own."""

from collections.abc import Sequence

import numpy as np

from evertag.packs.calibration import log_odds, sigmoid
from evertag.packs.features import N_VIEWS, all_span_scores, contexts
from evertag.packs.lattice import IMPOSSIBLE, marginals
from evertag.packs.scorer import Scorer
from evertag.packs.spans import Spans, blocks

UNFOUND = -7.0
"""Where a correction starts from, for a span that the head did not find."""
_FOUND = (1.0, 6.0)  # and for one that it did: the head's log-odds, kept within these
_CELLS_AT_ONCE = 2_000_000
_WORDS_AT_ONCE = 4096
_WORDS_IN_CACHE = 64


def head_start(found: Spans) -> np.ndarray:
    """What a correction adds to the scores of the spans that the head found, above `UNFOUND`."""
    return np.clip(log_odds(found.scores), *_FOUND) - UNFOUND


def block_size(scorers: Sequence[Scorer]) -> int:
    """How many words to give `span_marginals` at a time."""
    return min(_WORDS_AT_ONCE, _CELLS_AT_ONCE // (len(scorers) * max(scorer.limit for scorer in scorers)) + 1)


def span_marginals(
    scorers: Sequence[Scorer], vectors: np.ndarray, edges: np.ndarray, found: Sequence[Spans | None]
) -> np.ndarray:
    """`(limit, n_words, n_scorers)` by length and last word. `found` has, for each correction, the head's spans."""
    limit = max(scorer.limit for scorer in scorers)
    scores = all_span_scores(_projections(scorers, vectors, edges), edges, limit)
    biases = np.full((limit, 1, len(scorers)), IMPOSSIBLE, np.float32)
    for column, (scorer, spans) in enumerate(zip(scorers, found, strict=True)):
        biases[: scorer.limit, 0, column] = scorer.lengths
        scores[scorer.limit :, :, column] = 0
        if spans is not None:
            spans = spans.select(spans.lengths <= scorer.limit)
            scores[spans.lengths - 1, spans.stops - 1, column] += head_start(spans)
    scores += biases
    return marginals(scores, edges)[0]


def _projections(scorers: Sequence[Scorer], vectors: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The bits of a matrix product depend on its shape. So each scorer has its own product with each sentence."""
    weights = [scorer.weight.reshape(N_VIEWS, -1).T for scorer in scorers]
    projections = np.empty((len(scorers), len(vectors), N_VIEWS), np.float32)
    for first, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        for start in range(first, stop, _WORDS_IN_CACHE):
            rows = slice(start, min(start + _WORDS_IN_CACHE, stop))
            words = vectors[rows].astype(np.float32, copy=False)
            for weight, out in zip(weights, projections[:, rows], strict=True):
                np.matmul(words, weight, out=out)
    projections += np.stack([scorer.bias for scorer in scorers])[:, None]
    by_view = np.ascontiguousarray(projections.transpose(2, 1, 0))
    # With a spare column, NumPy adds row by row whether there is one scorer or many.
    by_view[-1] = np.repeat(contexts(np.pad(by_view[-1], ((0, 0), (0, 1))), edges)[:, :-1], np.diff(edges), axis=0)
    return by_view


def likely(scorer: Scorer, chances: np.ndarray, floor: float, position: int = 0) -> Spans:
    """From one scorer's `(limit, n_words)` marginals, the spans whose probability is `floor` or more."""
    extras, lasts = np.nonzero(chances >= scorer.calibration.least_marginal(floor))
    scores = sigmoid(scorer.calibration.odds(chances[extras, lasts]))
    return Spans(lasts - extras, lasts + 1, np.full(len(lasts), position), scores).select(scores >= floor)


def candidates(
    scorer: Scorer, vectors: np.ndarray, edges: np.ndarray, floor: float, head: Spans | None = None
) -> Spans:
    """Every span whose probability is `floor` or more, in order. They may overlap, and their type is 0.

    A correction of one of the head's types also needs `head`: what the head found of that type.
    """
    parts = []
    for rows, own in blocks(edges, block_size([scorer])):
        found = head.within(rows.start, rows.stop) if head is not None and scorer.rows is None else None
        chances = span_marginals([scorer], vectors[rows], own, [found])[:, :, 0]
        parts.append(likely(scorer, chances, floor).shifted(rows.start))
    return Spans.joined(parts).in_order()
