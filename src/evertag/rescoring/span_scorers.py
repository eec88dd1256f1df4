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

_LIFT = 2.0  # A type with `n` examples has its log-odds raised by `_LIFT * log(1 + _FEW_EXAMPLES / n)`.
_FEW_EXAMPLES = 60  # With many more, the lift fades away.
_LEAST_CHANCE = 0.01  # A less likely span is not proposed, which bounds their number.
_SPANS_AT_ONCE = 8192  # This bounds the memory, since an unsure head proposes many spans for each word.
_SCORER_SHARE = 0.65  # of a span's log-odds. The rest is the head's, which has not been fitted on whole spans.
_FLOOR = -1.0  # the least log-odds of an entity, which errs towards recall
_CONTESTED_FLOOR = 1.0  # It takes more to overrule a head that prefers an adopted type, which has no scorer.
_CERTAIN = 1e4  # a logit that leaves the other tags no probability
_ALMOST_ONE = 1.001  # It stands for 1 in the head's odds, to keep them finite.


@dataclass(frozen=True)
class Scorers:
    """Each type's logistic regression on the views of a span.

    Attributes:
        weight, bias: `(n_types, N_VIEWS, width)` and `(n_types,)`, over trunk vectors.
        known: False for types that have no scorer: the adopted ones.
    """

    weight: np.ndarray
    bias: np.ndarray
    known: np.ndarray

    @classmethod
    def empty(cls, n_types: int, width: int) -> "Scorers":
        return cls(
            weight=np.zeros((n_types, N_VIEWS, width), np.float32),
            bias=np.zeros(n_types, np.float32),
            known=np.zeros(n_types, bool),
        )

    def select(self, types: Sequence[int]) -> "Scorers":
        rows = list(types)
        return Scorers(weight=self.weight[rows], bias=self.bias[rows], known=self.known[rows])

    def grown(self, n_types: int) -> "Scorers":
        """A copy with room for new types."""
        padding = (0, n_types - len(self.known))
        return Scorers(
            weight=np.pad(self.weight, (padding, (0, 0), (0, 0))),
            bias=np.pad(self.bias, padding),
            known=np.pad(self.known, padding),
        )

    def through(self, matrix: np.ndarray, shift: np.ndarray) -> "Scorers":
        """Scorers that give, on word vectors `v`, what these give on `v @ matrix + shift`."""
        weight = self.weight @ matrix.T
        bias = self.bias + self.weight.sum(1) @ shift
        return replace(self, weight=weight.astype(np.float32), bias=bias.astype(np.float32))

    def lifted(self, count: np.ndarray) -> "Scorers":
        """Scorers with a higher bias for a low `count`, since one fitted on few examples doubts all that is new."""
        lift = _LIFT * np.log1p(_FEW_EXAMPLES / np.where(count > 0, count, np.inf))
        return replace(self, bias=(self.bias + lift).astype(np.float32))

    def score(self, vectors: np.ndarray, edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """`(n_spans, n_types)` log-odds."""
        return span_scores(vectors @ self.weight.transpose(1, 2, 0), edges, firsts, stops) + self.bias


def rescore(words: Words, discriminant: Discriminant | None, scorers: Scorers) -> Spans:
    """Types that have a scorer claim their spans first. The others are then found among the words that are left."""
    claimed = _claim_spans(words, discriminant, scorers)
    if scorers.known.all():
        return claimed.in_order()
    has_scorer = np.append(False, np.repeat(scorers.known, 2))  # by tag
    logits = np.where(has_scorer, -_CERTAIN, words.logits)
    for first, stop in zip(claimed.firsts.tolist(), claimed.stops.tolist(), strict=True):
        logits[first:stop, 0] = _CERTAIN
    others = decode(Words(logits=logits, vectors=None, edges=words.edges), "boundary")
    return Spans.joined([claimed, others]).in_order()


def _claim_spans(words: Words, discriminant: Discriminant | None, scorers: Scorers) -> Spans:
    """The head proposes spans, and each one's log-odds for a type are a mix of the head's and the scorer's."""
    assert words.vectors is not None
    probabilities = softmax(words.logits)
    firsts, stops, chances = propose(role_chances(probabilities), words.edges)
    types = np.zeros_like(firsts)
    log_odds = np.zeros(len(firsts))
    contested = np.zeros(len(firsts), bool)
    for start in range(0, len(firsts), _SPANS_AT_ONCE):
        part = slice(start, start + _SPANS_AT_ONCE)
        evidence = type_evidence(words, probabilities, firsts[part], stops[part], discriminant)
        head_chances = chances[part, None] * softmax(evidence)
        contested[part] = ~scorers.known[head_chances.argmax(1)]
        mixed = (1 - _SCORER_SHARE) * np.log((head_chances + TINY) / (_ALMOST_ONE - head_chances))
        mixed += _SCORER_SHARE * scorers.score(words.vectors, words.edges, firsts[part], stops[part])
        mixed[:, ~scorers.known] = -np.inf
        types[part] = mixed.argmax(1)
        log_odds[part] = mixed.max(1)
    left_to_the_head = contested & (log_odds < _CONTESTED_FLOOR)
    chosen = choose(firsts, stops, np.where(left_to_the_head, -np.inf, log_odds), floor=_FLOOR)
    scores = 1 / (1 + np.exp(-log_odds[chosen]))
    return Spans(firsts=firsts[chosen], stops=stops[chosen], types=types[chosen], scores=scores)


def propose(roles: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From `(n_words, 3)` probabilities of O, B and I: spans' firsts and stops, and the chance that each is an entity.

    An entity opens with a B, or with an I that continues nothing; goes on through I; and is not followed by an I.
    """
    outside, begins, inside = roles.T
    at_edge = np.zeros(len(roles) + 1, bool)
    at_edge[edges] = True
    goes_on = np.where(at_edge, 0, np.append(inside, 0))
    follows_nothing = np.where(at_edge[:-1], 1, np.roll(outside, 1))

    # Spans grow a word at a time. `reach` is the chance that an entity opens at `firsts` and has `length` or more.
    firsts = np.arange(len(roles))
    reach = begins + inside * follows_nothing
    length = 1
    found = []
    while len(firsts):
        stops = firsts + length
        chances = reach * (1 - goes_on[stops])
        likely = chances > _LEAST_CHANCE
        found.append((firsts[likely], stops[likely], chances[likely]))
        reach = reach * goes_on[stops]
        growing = reach > _LEAST_CHANCE
        firsts = firsts[growing]
        reach = reach[growing]
        length += 1
    firsts, stops, chances = map(np.concatenate, zip(*found, strict=True))
    return firsts, stops, chances


def choose(firsts: np.ndarray, stops: np.ndarray, scores: np.ndarray, *, floor: float) -> np.ndarray:
    """The positions of the spans that score at least `floor` and overlap no better one that was chosen."""
    good = np.flatnonzero(scores >= floor)
    taken: set[int] = set()
    chosen = []
    for position in good[np.argsort(-scores[good], kind="stable")].tolist():
        words = range(firsts[position], stops[position])
        if taken.isdisjoint(words):
            taken.update(words)
            chosen.append(position)
    return np.array(chosen, int)
