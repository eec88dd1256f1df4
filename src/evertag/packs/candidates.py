"""What each scorer finds on its own: the marginals of all spans, and the likely ones among them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from evertag.packs.calibration import log_odds, sigmoid
from evertag.packs.features import N_VIEWS, all_span_scores, contexts
from evertag.packs.lattice import IMPOSSIBLE, marginals
from evertag.packs.scorer import Scorer
from evertag.text.spans import Spans, blocks

UNFOUND = -7.0
"""The log-odds from which a correction of the head starts, for a span that the head did not find."""
_FOUND = (1.0, 6.0)  # the bounds on the head's log-odds for a span that it did find, so that either can be overruled
_CELLS_AT_ONCE = 2_000_000  # of a lattice, which bounds its memory
_WORDS_AT_ONCE = 4096  # whose vectors are widened to float32 together
_WORDS_IN_CACHE = 64  # whose vectors stay in the processor's cache while every scorer reads them


def head_bonus(found: Spans) -> np.ndarray:
    """What a correction of the head adds to the scores of the spans that the head found, above `UNFOUND`."""
    return np.clip(log_odds(found.scores), *_FOUND) - UNFOUND


def block_size(scorers: Sequence[Scorer]) -> int:
    """How many words to give `span_marginals` at a time."""
    cells_a_word = len(scorers) * max(scorer.max_words for scorer in scorers)
    return min(_WORDS_AT_ONCE, _CELLS_AT_ONCE // cells_a_word + 1)


def span_marginals(
    scorers: Sequence[Scorer], vectors: np.ndarray, edges: np.ndarray, found: Sequence[Spans | None]
) -> np.ndarray:
    """`(max_words, n_words, n_scorers)`, by length and last word. `found` has the head's spans for its corrections."""
    max_words = max(scorer.max_words for scorer in scorers)
    scores = all_span_scores(_project(scorers, vectors, edges), edges, max_words)
    biases = np.full((max_words, 1, len(scorers)), IMPOSSIBLE, np.float32)
    for column, (scorer, spans) in enumerate(zip(scorers, found, strict=True)):
        biases[: scorer.max_words, 0, column] = scorer.length_bias
        scores[scorer.max_words :, :, column] = 0
        if spans is not None:
            spans = spans.select(spans.lengths <= scorer.max_words)
            scores[spans.lengths - 1, spans.stops - 1, column] += head_bonus(spans)
    scores += biases
    return marginals(scores, edges)[0]


def _project(scorers: Sequence[Scorer], vectors: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """`(N_VIEWS, n_words, n_scorers)`.

    The bits of a matrix product depend on its shape, so each scorer has its own product with each sentence.
    """
    weights = [scorer.weight.T for scorer in scorers]
    projections = np.empty((len(scorers), len(vectors), N_VIEWS), np.float32)
    for first, stop in pairwise(edges.tolist()):
        for start in range(first, stop, _WORDS_IN_CACHE):
            rows = slice(start, min(start + _WORDS_IN_CACHE, stop))
            words = vectors[rows].astype(np.float32, copy=False)
            for weight, out in zip(weights, projections[:, rows], strict=True):
                np.matmul(words[:, : len(weight)], weight, out=out)
    projections += np.stack([scorer.bias for scorer in scorers])[:, None]
    by_view = np.ascontiguousarray(projections.transpose(2, 1, 0))

    # With a spare column, NumPy adds row by row whether there is one scorer or many.
    with_spare = np.pad(by_view[-1], ((0, 0), (0, 1)))
    by_view[-1] = np.repeat(contexts(with_spare, edges)[:, :-1], np.diff(edges), axis=0)
    return by_view


def likely_spans(scorer: Scorer, chances: np.ndarray, floor: float, position: int = 0) -> Spans:
    """From one scorer's `(max_words, n_words)` marginals, the spans whose probability is `floor` or more."""
    extras, lasts = np.nonzero(chances >= scorer.calibration.least_marginal(floor))
    scores = sigmoid(scorer.calibration.odds(chances[extras, lasts]))
    spans = Spans(firsts=lasts - extras, stops=lasts + 1, types=np.full(len(lasts), position), scores=scores)
    return spans.select(scores >= floor)


def candidates(
    scorer: Scorer, vectors: np.ndarray, edges: np.ndarray, floor: float, head: Spans | None = None
) -> Spans:
    """Every span whose probability is `floor` or more, in order. They may overlap, and their type is 0.

    A correction of the head also needs `head`: what the head found of its type.
    """
    parts = []
    for rows, block_edges in blocks(edges, block_size([scorer])):
        found = head.within(rows.start, rows.stop) if head is not None and scorer.corrects_head else None
        chances = span_marginals([scorer], vectors[rows], block_edges, [found])[:, :, 0]
        parts.append(likely_spans(scorer, chances, floor).shifted(rows.start))
    return Spans.joined(parts).in_order()
