"""What a scorer sees of a span: seven views of its sentence's word vectors.

A span's score is linear in the views. So each word is projected once for each view, and the projections are added up:
no span's vector is built. In the last view, a word's projection is that of its sentence's context.
"""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from evertag.text.spans import sentence_of

VIEWS = ("mean", "first", "last", "before", "after", "sum", "context")
N_VIEWS = len(VIEWS)
_MEAN, _FIRST, _LAST, _BEFORE, _AFTER, _SUM, _CONTEXT = range(N_VIEWS)
_SUM_SHARE = 0.5  # so that the sum of a typical mention is as large as the other views
_CONTEXT_SHARE, _SHORT = 2.5, 8  # the context is a mean over the sentence, shrunk where that is short


def span_scores(projections: np.ndarray, edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """`(n_spans, n_columns)` from `(n_views, n_words, n_columns)`. The last two views may be left out."""
    scores, lengths = np.zeros((len(firsts), projections.shape[2]), projections.dtype), stops - firsts
    for length, ending in enumerate(islice(_by_length(projections, edges), int(lengths.max(initial=0))), 1):
        scores[lengths == length] = ending[stops[lengths == length] - length]
    return scores


def all_span_scores(projections: np.ndarray, edges: np.ndarray, limit: int) -> np.ndarray:
    """`(limit, n_words, n_columns)`, by length and last word. Cells that reach over an edge mean nothing."""
    scores = np.zeros((limit, *projections.shape[1:]), projections.dtype)
    for extra, ending in enumerate(islice(_by_length(projections, edges), limit)):
        scores[extra, extra:] = ending
    return scores


def _by_length(projections: np.ndarray, edges: np.ndarray) -> Iterator[np.ndarray]:
    """The scores of all spans of one word, then of two, and so on, each by its first word."""
    n_words = projections.shape[1]
    before, after = _neighbours(edges)
    opening = projections[_FIRST] + projections[_BEFORE][before]
    closing = projections[_LAST] + projections[_AFTER][after]
    if len(projections) > _CONTEXT:
        opening += projections[_CONTEXT]
    each = _SUM_SHARE * projections[_SUM] if len(projections) > _SUM else np.zeros_like(opening)
    total = np.zeros_like(opening)
    for extra in count():
        n = max(n_words - extra, 0)
        total[:n] += projections[_MEAN][extra:]
        opening[:n] += each[extra:]
        yield total[:n] / (extra + 1) + opening[:n] + closing[extra:]


def projection_gradient(gradient: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The transpose of `all_span_scores`: `(limit, n_words, n_columns)` to `(N_VIEWS, n_words, n_columns)`."""
    limit, n_words, n_columns = gradient.shape
    views = np.zeros((N_VIEWS, n_words, n_columns), gradient.dtype)
    shares = np.zeros_like(views[_MEAN])
    for extra in reversed(range(min(limit, n_words))):
        # By their last word, the spans so far are those that hold the word `extra` places before it.
        n, own = n_words - extra, gradient[extra, extra:]
        views[_LAST, extra:] += own
        shares[extra:] += own / (extra + 1)
        views[_FIRST, :n] += own
        views[_SUM, :n] += views[_LAST, extra:]
        views[_MEAN, :n] += shares[extra:]
    views[_SUM] *= _SUM_SHARE
    views[_CONTEXT] = views[_FIRST]
    starts, ends = edges[:-1], edges[1:] - 1
    views[_BEFORE, :-1], views[_AFTER, 1:] = views[_FIRST, 1:], views[_LAST, :-1]
    views[_BEFORE, ends] = views[_AFTER, starts] = 0
    views[_BEFORE, starts] += views[_FIRST, starts]
    views[_AFTER, ends] += views[_LAST, ends]
    return views


def span_views(vectors: np.ndarray, edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """`(n_spans, N_VIEWS, n_dimensions)`: the views themselves, for the few spans whose vectors are needed."""
    before, after = _neighbours(edges)
    mean = range_means(vectors, firsts, stops)
    single = (vectors[rows] for rows in (firsts, stops - 1, before[firsts], after[stops - 1]))
    total, context = (
        mean * (_SUM_SHARE * (stops - firsts))[:, None],
        contexts(vectors, edges)[sentence_of(edges, firsts)],
    )
    return np.stack([mean, *single, total, context], axis=1, dtype=np.float32)


def contexts(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each sentence's context, from its words' vectors or their projections."""
    lengths = np.diff(edges)[:, None]
    return range_means(values, edges[:-1], edges[1:]) * (_CONTEXT_SHARE * lengths / (lengths + _SHORT)).astype(
        np.float32
    )


def range_means(vectors: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The mean of `vectors[first:stop]` for each pair, in float32."""
    means = np.empty((len(firsts), vectors.shape[1]), np.float32)
    for mean, first, stop in zip(means, firsts.tolist(), stops.tolist(), strict=True):
        np.add.reduce(vectors[first:stop], dtype=np.float32, out=mean)
    means /= (stops - firsts)[:, None]
    return means


def _neighbours(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows before and after each word. At a sentence's end, the word itself stands in."""
    before, after = np.arange(edges[-1]) - 1, np.arange(edges[-1]) + 1
    before[edges[:-1]] += 1
    after[edges[1:] - 1] -= 1
    return before, after
