"""The `spans` decoding, which is all of `span-rescoring`'s gain: the head proposes spans, and scorers judge them.

A scorer is a logistic regression that says whether a span is exactly one of its type's entities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.packs.features import span_scores
from evertag.rescoring.decoding import TINY, Words, decode, role_chances, softmax, type_evidence
from evertag.rescoring.discriminant import Discriminant
from evertag.text.spans import Spans

N_VIEWS = 5
"""A span is seen as the mean of its words, its first word, its last, the word before it and the word after it."""

_LIFT, _FEW = 2.0, 60  # a type with `n` examples has its log-odds raised by `_LIFT * log(1 + _FEW / n)`
_LEAST = 0.01  # the least probability at which a span is still considered
_SPANS_AT_ONCE = 8192  # an unsure head proposes many for each word
_SCORER_SHARE, _FLOOR = 0.65, -1.0  # of a span's log-odds; and the least log-odds of an entity
_CONTESTED_FLOOR = 1.0  # the least log-odds that overrule the head where it prefers an adopted type


@dataclass(frozen=True)
class Scorers:
    """Attributes:
    weight, bias: `(n_types, N_VIEWS, width)` and `(n_types,)`, over trunk vectors.
    known: False for types that have no scorer: the adopted ones.
    """

    weight: np.ndarray
    bias: np.ndarray
    known: np.ndarray

    @classmethod
    def empty(cls, n_types: int, width: int) -> "Scorers":
        return cls(
            np.zeros((n_types, N_VIEWS, width), np.float32), np.zeros(n_types, np.float32), np.zeros(n_types, bool)
        )

    def select(self, types: Sequence[int]) -> "Scorers":
        return Scorers(self.weight[list(types)], self.bias[list(types)], self.known[list(types)])

    def grown(self, n_types: int) -> "Scorers":
        """A copy with room for new types."""
        more = (0, n_types - len(self.known))
        return Scorers(np.pad(self.weight, (more, (0, 0), (0, 0))), np.pad(self.bias, more), np.pad(self.known, more))

    def through(self, matrix: np.ndarray, shift: np.ndarray) -> "Scorers":
        """Scorers that give, on word vectors `v`, what these give on `v @ matrix + shift`."""
        weight, bias = self.weight @ matrix.T, self.bias + self.weight.sum(1) @ shift
        return replace(self, weight=weight.astype(np.float32), bias=bias.astype(np.float32))

    def lifted(self, count: np.ndarray) -> "Scorers":
        """A scorer fitted on few examples doubts all that is unlike them. This makes up for it, given their counts."""
        lift = _LIFT * np.log1p(_FEW / np.where(count > 0, count, np.inf))
        return replace(self, bias=(self.bias + lift).astype(np.float32))

    def score(self, vectors: np.ndarray, edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """`(n_spans, n_types)` log-odds."""
        return span_scores(vectors @ self.weight.transpose(1, 2, 0), edges, firsts, stops) + self.bias


def rescore(words: Words, discriminant: Discriminant | None, scorers: Scorers) -> Spans:
    """Types that have a scorer claim their spans first. The others are then found among the words that are left."""
    parts = [_claimed(words, discriminant, scorers)]
    if not scorers.known.all():
        logits = np.where(np.append(False, np.repeat(scorers.known, 2)), -1e4, words.logits)
        for first, stop in zip(parts[0].firsts.tolist(), parts[0].stops.tolist(), strict=True):
            logits[first:stop, 0] = 1e4
        parts.append(decode(Words(logits, None, words.edges), "boundary"))
    return Spans.joined(parts).in_order()


def _claimed(words: Words, discriminant: Discriminant | None, scorers: Scorers) -> Spans:
    """The head proposes spans, and each one's log-odds for a type are a mix of the head's and the scorer's."""
    assert words.vectors is not None
    p = softmax(words.logits)
    firsts, stops, chances = propose(role_chances(p), words.edges)
    types, odds, contested = np.zeros_like(firsts), np.zeros(len(firsts)), np.zeros(len(firsts), bool)
    for start in range(0, len(firsts), _SPANS_AT_ONCE):
        part = slice(start, start + _SPANS_AT_ONCE)
        head = chances[part, None] * softmax(type_evidence(words, p, firsts[part], stops[part], discriminant))
        contested[part] = ~scorers.known[head.argmax(1)]
        mixed = (1 - _SCORER_SHARE) * np.log((head + TINY) / (1.001 - head))
        mixed += _SCORER_SHARE * scorers.score(words.vectors, words.edges, firsts[part], stops[part])
        mixed[:, ~scorers.known] = -np.inf
        types[part], odds[part] = mixed.argmax(1), mixed.max(1)
    chosen = choose(firsts, stops, np.where(contested & (odds < _CONTESTED_FLOOR), -np.inf, odds), floor=_FLOOR)
    return Spans(firsts[chosen], stops[chosen], types[chosen], 1 / (1 + np.exp(-odds[chosen])))


def propose(roles: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From `(n_words, 3)` probabilities of O, B and I: spans' firsts and stops, and the chance that each is an entity.

    An entity opens with a B, or with an I that continues nothing; goes on through I; and is not followed by an I.
    """
    opens = np.zeros(len(roles) + 1, bool)
    opens[edges] = True
    goes_on = np.where(opens, 0, np.append(roles[:, 2], 0))
    reach = roles[:, 1] + roles[:, 2] * np.where(opens[:-1], 1, np.roll(roles[:, 0], 1))
    firsts, length, found = np.arange(len(roles)), 1, []
    while len(firsts):
        chance = reach * (1 - goes_on[firsts + length])
        likely = chance > _LEAST
        found.append((firsts[likely], firsts[likely] + length, chance[likely]))
        reach = reach * goes_on[firsts + length]
        firsts, reach, length = firsts[reach > _LEAST], reach[reach > _LEAST], length + 1
    firsts, stops, chances = map(np.concatenate, zip(*found, strict=True))
    return firsts, stops, chances


def choose(firsts: np.ndarray, stops: np.ndarray, scores: np.ndarray, *, floor: float) -> np.ndarray:
    """The positions of the spans that score at least `floor` and overlap no better one that was chosen."""
    good = np.flatnonzero(scores >= floor)
    taken: set[int] = set()
    chosen = []
    for position in good[np.argsort(-scores[good], kind="stable")].tolist():
        if taken.isdisjoint(words := range(firsts[position], stops[position])):
            taken.update(words)
            chosen.append(position)
    return np.array(chosen, int)
