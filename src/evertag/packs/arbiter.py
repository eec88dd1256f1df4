"""Settle between types that were never seen together, and between them and the checkpoint's own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from evertag.packs.calibration import log_odds, sigmoid
from evertag.packs.finding import block_size, candidates, likely, span_marginals
from evertag.packs.prototypes import discriminant, mention_vectors
from evertag.packs.scorer import Scorer
from evertag.packs.spans import Spans, blocks

__all__ = ["Arbiter", "candidates"]

_STRENGTH = 0.05  # of the discriminant, whose dimensions are far from independent
_HEARD = 0.3  # a span is considered if one type gives it this share of the lowest threshold
_OVERRULING = 0.6
_SPANS_AT_ONCE = 4096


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
        corrected = corrected.flat()
        standing = Spans.joined([corrected, others.select(~others.touch(corrected.words(len(vectors))))])
        if not self._n_taught:
            return standing
        claims = self._kept(self._shared(chances[:, :, : self._n_taught], vectors, edges))
        claims = claims.select(~claims.touch(standing.words(len(vectors))) | (claims.scores >= _OVERRULING)).flat()
        return Spans.joined([claims, standing.select(~standing.touch(claims.words(len(vectors))))])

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

    def _shared(self, chances: np.ndarray, vectors: np.ndarray, edges: np.ndarray) -> Spans:
        """Each likely span with each taught type's share of its chance of being any entity."""
        least, slopes, shifts, thresholds = self._lines
        extras, lasts = np.nonzero((chances >= least).any(axis=2))
        parts = []
        for start in range(0, len(lasts), _SPANS_AT_ONCE):
            extra, last = extras[start : start + _SPANS_AT_ONCE], lasts[start : start + _SPANS_AT_ONCE]
            spans = Spans(last - extra, last + 1, last, last)
            odds = slopes * log_odds(chances[extra, last]) + shifts
            evidence = -np.logaddexp(0, -odds)
            if self._n_taught > 1:
                weight, bias = self._discriminant
                evidence += _STRENGTH * (mention_vectors(vectors, edges, spans, self._scorers[0].width) @ weight + bias)
            shares = np.exp(evidence - evidence.max(1, keepdims=True))
            scores = (1 - sigmoid(-odds).prod(1, keepdims=True)) * shares / shares.sum(1, keepdims=True)
            which, columns = np.nonzero((scores >= thresholds) & (chances[extra, last] > 0))
            types = np.array(self._positions)[columns]
            parts.append(replace(spans.select(which), types=types, scores=scores[which, columns]))
        return Spans.joined(parts)

    @cached_property
    def _lines(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each taught type: the least marginal that is heard, its calibration's slope and shift, its threshold."""
        lines = [scorer.calibration for scorer in self._scorers[: self._n_taught]]
        thresholds = np.array([self._thresholds[i] for i in self._positions[: self._n_taught]])
        least = np.array([line.least_marginal(_HEARD * t) for line, t in zip(lines, thresholds, strict=True)])
        slopes, shifts = np.array([(line.slope, line.shift) for line in lines]).T
        return least.astype(np.float32), slopes, shifts, thresholds

    @cached_property
    def _discriminant(self) -> tuple[np.ndarray, np.ndarray]:
        return discriminant([scorer.prototype for scorer in self._scorers[: self._n_taught]])
