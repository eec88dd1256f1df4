"""From each word's tag probabilities to spans. Many sentences are decoded at once, laid end to end.

Tag 0 is O, and each type then has a B and an I. A word's role is O, B or I, whatever the type.
"""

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
TINY = 1e-30  # It is added before a logarithm, to keep that finite.


@dataclass(frozen=True)
class Words:
    """What the network says about the words of some sentences.

    Attributes:
        logits: `(n_words, n_tags)`.
        vectors: `(n_words, width)` trunk vectors, if they were asked for.
        edges: `(n_sentences + 1,)` the row where each sentence starts, and where the last ends.
        states: `(n_words, n_layers * width)` what packs read, if there are any.
        links: `(n_words,)` true for punctuation that may be part of a name.
        item_starts: Those of `edges` that only separate two items or cells of one sentence.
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
    """Follow one best path of tags. `spans` is decoded here as `prototypes` is; `span_scorers.py` adds its scorers."""
    probabilities = softmax(words.logits)
    roles = role_chances(probabilities)
    if decoding == "argmax":
        tags = probabilities.argmax(1)
    elif decoding == "viterbi":
        tags = best_legal_path(probabilities, words.edges)
    else:
        tags = best_legal_path(roles, words.edges)
    firsts, stops = _find_ranges(tags, words.edges)
    if not len(firsts):
        return Spans(firsts=firsts, stops=stops, types=np.zeros_like(firsts), scores=np.zeros(0))

    evidence = type_evidence(words, probabilities, firsts, stops, discriminant if decoding in ON_THE_TRUNK else None)
    tags_have_types = decoding in ("argmax", "viterbi")
    types = (tags[firsts] - 1) // 2 if tags_have_types else evidence.argmax(1)

    # A score is the product of three chances: that the least sure word is in an entity, that the entity ends here,
    # and that it has this type.
    lengths = stops - firsts
    is_entity = np.minimum.reduceat(1 - roles[tags > 0, 0], np.cumsum(lengths) - lengths)
    next_words = np.minimum(stops, len(tags) - 1)
    ends_here = np.where(np.isin(stops, words.edges), 1, 1 - roles[next_words, 2])
    has_type = softmax(evidence)[np.arange(len(types)), types]
    return Spans(firsts=firsts, stops=stops, types=types, scores=is_entity * ends_here * has_type)


def role_chances(probabilities: np.ndarray) -> np.ndarray:
    """`(n_words, 3)` the probabilities of O, of any B and of any I."""
    outside = probabilities[:, 0]
    begins = probabilities[:, 1::2].sum(1)
    inside = probabilities[:, 2::2].sum(1)
    return np.stack([outside, begins, inside], axis=1)


def type_evidence(
    words: Words, probabilities: np.ndarray, firsts: np.ndarray, stops: np.ndarray, discriminant: Discriminant | None
) -> np.ndarray:
    """`(n_spans, n_types)` logits of each span's type, given that it is an entity."""
    by_type = probabilities[:, 1::2] + probabilities[:, 2::2]
    evidence = range_means(np.log(by_type + TINY), firsts, stops)
    if discriminant and words.vectors is not None:
        evidence += discriminant.score(span_vectors(words.vectors, words.edges, firsts, stops))
    return evidence


def best_legal_path(probabilities: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Viterbi: each sentence's likeliest tags such that every I follows a B or an I of its own type."""
    starts = edges[:-1]
    lengths = np.diff(edges)
    score = probabilities.copy()
    score[:, 1::2] += _START_FROM_INSIDE * probabilities[:, 2::2]
    score = np.log(score + TINY)
    score[starts, 2::2] = -np.inf

    # All the sentences advance together: their second words, then their third words, and so on.
    rows_by_position = [starts[lengths > position] + position for position in range(1, lengths.max())]
    for rows in rows_by_position:
        previous = score[rows - 1]
        best_previous = np.repeat(previous.max(1, keepdims=True), score.shape[1], axis=1)
        best_previous[:, 2::2] = np.maximum(previous[:, 1::2], previous[:, 2::2])
        score[rows] += best_previous

    # A word's best tag is on the best path unless the next word is an I, which only its own B or I may precede.
    tags = score.argmax(1)
    for rows in reversed(rows_by_position):
        continuing = rows[_is_inside(tags[rows])]
        i_tags = tags[continuing]
        b_tags = i_tags - 1
        begins = score[continuing - 1, b_tags] >= score[continuing - 1, i_tags]
        tags[continuing - 1] = np.where(begins, b_tags, i_tags)
    return tags


def _is_inside(tags: np.ndarray) -> np.ndarray:
    return (tags > 0) & (tags % 2 == 0)


def _find_ranges(tags: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entities' firsts and stops. An I that continues nothing opens one."""
    types = (tags + 1) // 2
    continues = _is_inside(tags) & (types == np.roll(types, 1))
    continues[edges[:-1]] = False
    firsts = np.flatnonzero((tags > 0) & ~continues)
    lasts = np.flatnonzero((tags > 0) & ~np.roll(continues, -1))
    return firsts, lasts + 1
