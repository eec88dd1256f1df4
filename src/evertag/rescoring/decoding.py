"""From each word's tag probabilities to spans. Many sentences are decoded at once, laid end to end."""

from dataclasses import dataclass

import numpy as np

from evertag.encoder.windows import range_means
from evertag.errors import EvertagError
from evertag.rescoring.discriminant import Discriminant, span_vectors
from evertag.text.spans import Spans

DECODINGS = ("spans", "prototypes", "boundary", "viterbi", "argmax")
ON_THE_TRUNK = ("spans", "prototypes")
"""The decodings that need trunk vectors."""

# Checkpoints trained on IOB1 open their entities with I-, so a little of I's probability counts as a start.
_START_FROM_INSIDE = 0.02
TINY = 1e-30


@dataclass(frozen=True)
class Words:
    """What the network says about the words of some sentences.

    Attributes:
        logits: `(n_words, n_tags)`.
        vectors: `(n_words, width)` trunk vectors, if they were asked for.
        edges: `(n_sentences + 1,)` the row where each sentence starts, and where the last ends.
        states: `(n_words, n_layers * width)` what packs read, if there are any.
        links: `(n_words,)` true for what may be a name's own punctuation.
        item_starts: Those of `edges` that only part two items or cells of one sentence.
    """

    logits: np.ndarray
    vectors: np.ndarray | None
    edges: np.ndarray
    states: np.ndarray | None = None
    links: np.ndarray | None = None
    item_starts: np.ndarray | None = None


def check_decoding(name: str) -> str:
    if name not in DECODINGS:
        raise EvertagError(f"There is no decoding called {name!r}. Choose one of: {', '.join(DECODINGS)}.")
    return name


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def decode(words: Words, decoding: str, discriminant: Discriminant | None = None) -> Spans:
    """Follow one best path of tags. `spans` is in `rescoring.py`; with no scorers it is `prototypes`."""
    p = softmax(words.logits)
    roles = role_chances(p)
    tags = p.argmax(1) if decoding == "argmax" else best_legal_path(p if decoding == "viterbi" else roles, words.edges)
    firsts, stops = _ranges(tags, words.edges)
    if not len(firsts):
        return Spans(firsts, stops, firsts, np.zeros(0))
    evidence = type_evidence(words, p, firsts, stops, discriminant if decoding in ON_THE_TRUNK else None)
    types = (tags[firsts] - 1) // 2 if decoding in ("argmax", "viterbi") else evidence.argmax(1)

    is_entity = np.minimum.reduceat(1 - roles[tags > 0, 0], np.cumsum(stops - firsts) - (stops - firsts))
    after = np.minimum(stops, len(p) - 1)
    ends_here = np.where(np.isin(stops, words.edges), 1, 1 - roles[after, 2])
    scores = is_entity * ends_here * softmax(evidence)[np.arange(len(types)), types]
    return Spans(firsts, stops, types, scores)


def role_chances(p: np.ndarray) -> np.ndarray:
    return np.stack([p[:, 0], p[:, 1::2].sum(1), p[:, 2::2].sum(1)], axis=1)


def type_evidence(
    words: Words, p: np.ndarray, firsts: np.ndarray, stops: np.ndarray, discriminant: Discriminant | None
) -> np.ndarray:
    """`(n_spans, n_types)` logits of each span's type, given that it is an entity."""
    evidence = range_means(np.log(p[:, 1::2] + p[:, 2::2] + TINY), firsts, stops)
    if discriminant and words.vectors is not None:
        evidence += discriminant.score(span_vectors(words.vectors, words.edges, firsts, stops))
    return evidence


def best_legal_path(p: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Viterbi: each sentence's likeliest tags such that every I follows a B or an I of its own type."""
    score = p.copy()
    score[:, 1::2] += _START_FROM_INSIDE * p[:, 2::2]
    score = np.log(score + TINY)
    lengths = np.diff(edges)
    score[edges[:-1], 2::2] = -np.inf
    rows_at = [edges[:-1][lengths > position] + position for position in range(lengths.max())]
    for rows in rows_at[1:]:
        before = score[rows - 1]
        best = np.repeat(before.max(1, keepdims=True), p.shape[1], axis=1)
        best[:, 2::2] = np.maximum(before[:, 1::2], before[:, 2::2])
        score[rows] += best
    tags = score.argmax(1)  # right unless the next word continues an entity
    for rows in reversed(rows_at[1:]):
        rows = rows[(tags[rows] > 0) & (tags[rows] % 2 == 0)]
        inner = tags[rows]
        tags[rows - 1] = inner - (score[rows - 1, inner - 1] >= score[rows - 1, inner])
    return tags


def _ranges(tags: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entities' rows. An I that continues nothing opens one."""
    types = (tags + 1) // 2
    continues = (tags > 0) & (tags % 2 == 0) & (types == np.roll(types, 1))
    continues[edges[:-1]] = False
    return np.flatnonzero((tags > 0) & ~continues), np.flatnonzero((tags > 0) & ~np.roll(continues, -1)) + 1
