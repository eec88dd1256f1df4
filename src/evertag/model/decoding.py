"""From each word's tag probabilities to spans. Many sentences are decoded at once, laid end to end."""

from dataclasses import dataclass, fields

import numpy as np

from evertag.errors import EvertagError
from evertag.model.candidates import choose, propose
from evertag.model.scorers import Scorers
from evertag.model.spans import Discriminant, span_vectors
from evertag.model.windows import range_means

DECODINGS = ("spans", "prototypes", "boundary", "viterbi", "argmax")
ON_THE_TRUNK = ("spans", "prototypes")
"""The decodings that need trunk vectors."""

# Checkpoints trained on IOB1 open their entities with I-, so a little of I's probability counts as a start.
_START_FROM_INSIDE = 0.02
_TINY = 1e-30
_SPANS_AT_ONCE = 8192  # an unsure head proposes many for each word
_SCORER_SHARE, _FLOOR = 0.65, -1.0  # of a span's log-odds; and the least log-odds of an entity
_CONTESTED_FLOOR = 1.0  # the least log-odds that overrule the head where it prefers an adopted type


@dataclass(frozen=True)
class Words:
    """What the network says about the words of some sentences.

    Attributes:
        logits: `(n_words, n_tags)`.
        vectors: `(n_words, width)` trunk vectors, if they were asked for.
        edges: `(n_sentences + 1,)` the row where each sentence starts, and where the last ends.
    """

    logits: np.ndarray
    vectors: np.ndarray | None
    edges: np.ndarray


@dataclass(frozen=True)
class Spans:
    """Ranges of rows of `Words`, in order, each with a type's position and a score."""

    firsts: np.ndarray
    stops: np.ndarray
    types: np.ndarray
    scores: np.ndarray


def check_decoding(name: str) -> str:
    if name not in DECODINGS:
        raise EvertagError(f"There is no decoding called {name!r}. Choose one of: {', '.join(DECODINGS)}.")
    return name


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def decode(
    words: Words, decoding: str, discriminant: Discriminant | None = None, scorers: Scorers | None = None
) -> Spans:
    if decoding == "spans" and scorers and scorers.known.any():
        return _rescored(words, discriminant, scorers)
    p = softmax(words.logits)
    roles = _roles(p)
    tags = p.argmax(1) if decoding == "argmax" else best_legal_path(p if decoding == "viterbi" else roles, words.edges)
    firsts, stops = _ranges(tags, words.edges)
    if not len(firsts):
        return Spans(firsts, stops, firsts, np.zeros(0))
    evidence = _evidence(words, p, firsts, stops, discriminant if decoding in ON_THE_TRUNK else None)
    types = (tags[firsts] - 1) // 2 if decoding in ("argmax", "viterbi") else evidence.argmax(1)

    is_entity = np.minimum.reduceat(1 - roles[tags > 0, 0], np.cumsum(stops - firsts) - (stops - firsts))
    after = np.minimum(stops, len(p) - 1)
    ends_here = np.where(np.isin(stops, words.edges), 1, 1 - roles[after, 2])
    scores = is_entity * ends_here * softmax(evidence)[np.arange(len(types)), types]
    return Spans(firsts, stops, types, scores)


def _roles(p: np.ndarray) -> np.ndarray:
    return np.stack([p[:, 0], p[:, 1::2].sum(1), p[:, 2::2].sum(1)], axis=1)


def _evidence(
    words: Words, p: np.ndarray, firsts: np.ndarray, stops: np.ndarray, discriminant: Discriminant | None
) -> np.ndarray:
    """`(n_spans, n_types)` logits of each span's type, given that it is an entity."""
    evidence = range_means(np.log(p[:, 1::2] + p[:, 2::2] + _TINY), firsts, stops)
    if discriminant and words.vectors is not None:
        evidence += discriminant.score(span_vectors(words.vectors, words.edges, firsts, stops))
    return evidence


def _rescored(words: Words, discriminant: Discriminant | None, scorers: Scorers) -> Spans:
    """Types that have a scorer claim their spans first. The others are then found among the words that are left."""
    parts = [_claimed(words, discriminant, scorers)]
    if not scorers.known.all():
        logits = np.where(np.append(False, np.repeat(scorers.known, 2)), -1e4, words.logits)
        for first, stop in zip(parts[0].firsts.tolist(), parts[0].stops.tolist(), strict=True):
            logits[first:stop, 0] = 1e4
        parts.append(decode(Words(logits, None, words.edges), "boundary"))
    joined = [np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Spans)]
    order = np.argsort(joined[0])
    return Spans(*(column[order] for column in joined))


def _claimed(words: Words, discriminant: Discriminant | None, scorers: Scorers) -> Spans:
    """The head proposes spans, and each one's log-odds for a type are a mix of the head's and the scorer's."""
    assert words.vectors is not None
    p = softmax(words.logits)
    firsts, stops, chances = propose(_roles(p), words.edges)
    types, odds, contested = np.zeros_like(firsts), np.zeros(len(firsts)), np.zeros(len(firsts), bool)
    for start in range(0, len(firsts), _SPANS_AT_ONCE):
        part = slice(start, start + _SPANS_AT_ONCE)
        head = chances[part, None] * softmax(_evidence(words, p, firsts[part], stops[part], discriminant))
        contested[part] = ~scorers.known[head.argmax(1)]
        mixed = (1 - _SCORER_SHARE) * np.log((head + _TINY) / (1.001 - head))
        mixed += _SCORER_SHARE * scorers.score(words.vectors, words.edges, firsts[part], stops[part])
        mixed[:, ~scorers.known] = -np.inf
        types[part], odds[part] = mixed.argmax(1), mixed.max(1)
    chosen = choose(firsts, stops, np.where(contested & (odds < _CONTESTED_FLOOR), -np.inf, odds), floor=_FLOOR)
    return Spans(firsts[chosen], stops[chosen], types[chosen], 1 / (1 + np.exp(-odds[chosen])))


def best_legal_path(p: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Viterbi: each sentence's likeliest tags such that every I follows a B or an I of its own type."""
    score = p.copy()
    score[:, 1::2] += _START_FROM_INSIDE * p[:, 2::2]
    score = np.log(score + _TINY)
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
