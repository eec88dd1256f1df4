"""What a scorer sees of a span: seven views of its sentence's word vectors.

A span's score is linear in the views. So each word is projected once for each view, and the projections are added up:
no span's vector is built. In the last view, a word's projection is that of its sentence's context.
"""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from evertag.encoder.windows import range_means
from evertag.text.spans import sentence_of

VIEWS = ("mean", "first", "last", "before", "after", "sum", "context")
N_VIEWS = len(VIEWS)
_MEAN, _FIRST, _LAST, _BEFORE, _AFTER, _SUM, _CONTEXT = range(N_VIEWS)
_SUM_SHARE = 0.5  # so that the sum of a typical mention is as large as the other views
_CONTEXT_SHARE = 2.5  # so that a sentence's mean, in which much cancels out, is as large too
_SHORT = 8  # words; a sentence of this length has half of that, since its mean says little of its topic


def span_scores(projections: np.ndarray, edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """`(n_spans, n_columns)` from `(n_views, n_words, n_columns)`. The last two views may be left out."""
    scores = np.zeros((len(firsts), projections.shape[2]), projections.dtype)
    lengths = stops - firsts
    longest = int(lengths.max(initial=0))
    for length, of_length in enumerate(islice(_score_by_length(projections, edges), longest), 1):
        scores[lengths == length] = of_length[firsts[lengths == length]]
    return scores


def all_span_scores(projections: np.ndarray, edges: np.ndarray, max_words: int) -> np.ndarray:
    """`(max_words, n_words, n_columns)`, by length and last word. Cells that reach over an edge mean nothing."""
    scores = np.zeros((max_words, *projections.shape[1:]), projections.dtype)
    for extra, of_length in enumerate(islice(_score_by_length(projections, edges), max_words)):
        scores[extra, extra:] = of_length
    return scores


def _score_by_length(projections: np.ndarray, edges: np.ndarray) -> Iterator[np.ndarray]:
    """The scores of all spans of one word, then of two, and so on, each by its first word."""
    n_words = projections.shape[1]
    before, after = _find_neighbours(edges)
    opening = projections[_FIRST] + projections[_BEFORE][before]
    closing = projections[_LAST] + projections[_AFTER][after]
    if len(projections) > _CONTEXT:
        opening += projections[_CONTEXT]
    each_word = _SUM_SHARE * projections[_SUM] if len(projections) > _SUM else np.zeros_like(opening)
    total = np.zeros_like(opening)
    for extra in count():
        n = max(n_words - extra, 0)
        total[:n] += projections[_MEAN][extra:]
        opening[:n] += each_word[extra:]
        yield total[:n] / (extra + 1) + opening[:n] + closing[extra:]


def projection_gradient(gradient: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The transpose of `all_span_scores`: `(max_words, n_words, n_columns)` to `(N_VIEWS, n_words, n_columns)`."""
    max_words, n_words, n_columns = gradient.shape
    views = np.zeros((N_VIEWS, n_words, n_columns), gradient.dtype)
    shares = np.zeros_like(views[_MEAN])
    for extra in reversed(range(min(max_words, n_words))):
        # By their last word, the spans so far are those that hold the word `extra` places before it.
        n = n_words - extra
        of_length = gradient[extra, extra:]
        views[_LAST, extra:] += of_length
        shares[extra:] += of_length / (extra + 1)
        views[_FIRST, :n] += of_length
        views[_SUM, :n] += views[_LAST, extra:]
        views[_MEAN, :n] += shares[extra:]
    views[_SUM] *= _SUM_SHARE
    views[_CONTEXT] = views[_FIRST]

    # A word is the neighbour of the spans that start after it or end before it, and at a sentence's end its own.
    starts = edges[:-1]
    ends = edges[1:] - 1
    views[_BEFORE, :-1] = views[_FIRST, 1:]
    views[_BEFORE, ends] = 0
    views[_BEFORE, starts] += views[_FIRST, starts]
    views[_AFTER, 1:] = views[_LAST, :-1]
    views[_AFTER, starts] = 0
    views[_AFTER, ends] += views[_LAST, ends]
    return views


def span_views(vectors: np.ndarray, edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """`(n_spans, N_VIEWS, n_dimensions)`: the views themselves, for the few spans whose vectors are needed."""
    before, after = _find_neighbours(edges)
    mean = range_means(vectors, firsts, stops)
    single_words = [vectors[rows] for rows in (firsts, stops - 1, before[firsts], after[stops - 1])]
    total = mean * (_SUM_SHARE * (stops - firsts))[:, None]
    context = contexts(vectors, edges)[sentence_of(edges, firsts)]
    return np.stack([mean, *single_words, total, context], axis=1, dtype=np.float32)


def contexts(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each sentence's context, from its words' vectors or their projections."""
    lengths = np.diff(edges)[:, None]
    shares = (_CONTEXT_SHARE * lengths / (lengths + _SHORT)).astype(np.float32)
    return range_means(values, edges[:-1], edges[1:]) * shares


def _find_neighbours(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows before and after each word. At a sentence's end, the word itself stands in."""
    before = np.arange(edges[-1]) - 1
    after = np.arange(edges[-1]) + 1
    before[edges[:-1]] += 1
    after[edges[1:] - 1] -= 1
    return before, after
