"""Settle between types that were never seen together, and between them and the checkpoint's own."""

from collections.abc import Mapping
from dataclasses import astuple, replace
from functools import cached_property

import numpy as np

from evertag.packs.calibration import beta_terms, log_odds, sigmoid
from evertag.packs.finding import block_size, candidates, likely, span_marginals
from evertag.packs.prototypes import discriminant, mention_vectors
from evertag.packs.scorer import Scorer
from evertag.packs.spans import Spans, blocks

__all__ = ["Arbiter", "candidates"]

_STRENGTH = 1.8  # times the root of all the mentions: how many independent dimensions the discriminant counts as
_CROWD = 20  # types; each one beyond these is mostly one more chance of a false claim
_UNOPPOSED, _HEAD_SAY = 0.6, 1.6  # a span's log-odds gain the first, and lose the second times the head's score there
_TINY = 1e-300
_HEARD = 0.25  # a span is considered if one type gives it this share of its threshold
_SPANS_AT_ONCE = 2048


class Arbiter:
    """Both mappings are keyed by a type's position. A threshold overrides a scorer's own, or filters a head's type."""

    def __init__(self, scorers: Mapping[int, Scorer], thresholds: Mapping[int, float]) -> None:
        # Sums round by their order, so that is set by the scorers themselves, and not by their positions.
        order = sorted(scorers, key=lambda i: (scorers[i].rows is None, scorers[i].weight[0, 0].tobytes(), i))
        self._positions, self._scorers = order, [scorers[i] for i in order]
        self._n_taught = sum(scorer.rows is not None for scorer in self._scorers)
        self._thresholds = {i: scorer.threshold for i, scorer in scorers.items()} | dict(thresholds)

    def find(self, vectors: np.ndarray, edges: np.ndarray, head: Spans, *, overlaps: bool) -> Spans:
        """The entities, in order. With `overlaps`, each type's own answer, which no other scorer can change."""
        if not self._scorers:
            return self._kept(head).in_order()
        parts = [
            self._find(vectors[rows], own, head.within(rows.start, rows.stop), overlaps).shifted(rows.start)
            for rows, own in blocks(edges, block_size(self._scorers))
        ]
        return Spans.joined(parts).in_order()

    def _find(self, vectors: np.ndarray, edges: np.ndarray, head: Spans, overlaps: bool) -> Spans:
        found = [None if column < self._n_taught else head.of_type(i) for column, i in enumerate(self._positions)]
        chances = span_marginals(self._scorers, vectors, edges, found)
        corrections = range(self._n_taught, len(self._scorers))
        corrected = Spans.joined(self._own(column, chances, head) for column in corrections)
        others = self._kept(head.select(~np.isin(head.types, self._positions)))
        if overlaps:
            return Spans.joined([others, corrected, *(self._own(c, chances, head) for c in range(self._n_taught))])
        corrected, n_words = corrected.flat(), len(vectors)
        standing = Spans.joined([corrected, others.select(~others.touch(corrected.words(n_words)))])
        if not self._n_taught:
            return standing
        claims = self._shared(chances[:, :, : self._n_taught], vectors, edges, head)
        # The head has had its say in the claims' scores. What only a correction found has not, so it competes.
        claims = Spans.joined([claims, corrected.select(~corrected.among(head, by_type=True))]).flat()
        return Spans.joined([claims, standing.select(~standing.touch(claims.words(n_words)))])

    def _own(self, column: int, chances: np.ndarray, head: Spans) -> Spans:
        scorer, position = self._scorers[column], self._positions[column]
        spans = likely(scorer, chances[:, :, column], self._thresholds[position], position)
        if scorer.rows is None:  # it has nothing to say of what is too long for it
            spans = Spans.joined(
                [spans, self._kept(head.select((head.types == position) & (head.lengths > scorer.limit)))]
            )
        return spans.flat()

    def _kept(self, spans: Spans) -> Spans:
        return spans.select(spans.scores >= np.array([self._thresholds.get(i, 0) for i in spans.types.tolist()]))

    def _shared(self, chances: np.ndarray, vectors: np.ndarray, edges: np.ndarray, head: Spans) -> Spans:
        """The taught types' claims. Each has a share of its span's chance of being any of them."""
        least, low, high, shift, thresholds = self._by_type
        extras, lasts = np.nonzero((chances >= least).any(axis=2))
        parts = []
        for start in range(0, len(lasts), _SPANS_AT_ONCE):
            extra, last = extras[start : start + _SPANS_AT_ONCE], lasts[start : start + _SPANS_AT_ONCE]
            spans, own = Spans(last - extra, last + 1, last, last), chances[extra, last]
            falling, rising = beta_terms(own)
            each = sigmoid(low * falling + high * rising + shift)
            any_type, evidence = 1 - (1 - each).prod(axis=1, keepdims=True), np.log(np.maximum(each, _TINY))
            if self._n_taught > 1:
                weight, bias = self._discriminant
                evidence += mention_vectors(vectors, edges, spans, self._scorers[0].width) @ weight + bias
            shares = np.exp(evidence - evidence.max(axis=1, keepdims=True))
            odds = log_odds(any_type * shares / shares.sum(axis=1, keepdims=True))
            odds -= np.log(max(1, self._n_taught / _CROWD))
            scores = sigmoid(odds + _UNOPPOSED - _HEAD_SAY * _surest(head, spans, len(vectors))[:, None])
            which, columns = np.nonzero((scores >= thresholds) & (own > 0))
            types = np.array(self._positions)[columns]
            parts.append(replace(spans.select(which), types=types, scores=scores[which, columns]))
        return Spans.joined(parts)

    @cached_property
    def _by_type(self) -> np.ndarray:
        """Over the taught types: the least marginal that is heard, the calibration's numbers, and the threshold."""
        thresholds = [self._thresholds[i] for i in self._positions[: self._n_taught]]
        pairs = zip((scorer.calibration for scorer in self._scorers), thresholds, strict=False)
        return np.array([(line.least_marginal(_HEARD * t), *astuple(line), t) for line, t in pairs]).T

    @cached_property
    def _discriminant(self) -> tuple[np.ndarray, np.ndarray]:
        prototypes = [scorer.prototype for scorer in self._scorers[: self._n_taught]]
        weight, bias = discriminant(prototypes)
        # With many mentions in a narrow encoder, this could come to more dimensions than there are.
        strength = min(1, _STRENGTH * sum(prototype.count for prototype in prototypes) ** 0.5 / len(weight))
        return strength * weight, strength * bias


def _surest(head: Spans, spans: Spans, n_words: int) -> np.ndarray:
    """For each span, the highest score of the head's finds that it touches, or 0."""
    by_word = np.zeros(n_words + 1)
    for first, stop, score in zip(head.firsts.tolist(), head.stops.tolist(), head.scores.tolist(), strict=True):
        by_word[first:stop] = score
    return np.maximum.reduceat(by_word, np.column_stack([spans.firsts, spans.stops]).ravel())[::2]
