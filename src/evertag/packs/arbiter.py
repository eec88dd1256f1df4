"""Settle between types that were never seen together, and between them and the checkpoint's own."""

from collections.abc import Mapping
from dataclasses import astuple, replace
from functools import cached_property

import numpy as np

from evertag.packs.calibration import beta_terms, log_odds, shift_odds, sigmoid
from evertag.packs.candidates import block_size, likely_spans, span_marginals
from evertag.packs.layout import Layout
from evertag.packs.prototypes import fit_discriminant, mention_size, mention_vectors
from evertag.packs.sample import WordVectors
from evertag.packs.scorer import Scorer
from evertag.text.spans import Spans, blocks

_STRENGTH = 1.8  # times the root of all the mentions: how many independent dimensions the discriminant counts as
_CROWD = 20  # types; each one beyond these is mostly one more chance of a false claim
_UNOPPOSED = 0.6  # log-odds that a span gains where the head finds nothing
_HEAD_SAY = 1.6  # log-odds that it loses where the head is sure of another entity
_INSISTED = 7.5  # log-odds that the head alone never gives, so that a correction must have raised them
_HEARD = 0.25  # a span is considered if one type gives it this share of its threshold
_SPANS_AT_ONCE = 2048  # whose mention vectors are in memory together
_TINY = 1e-300  # keeps a logarithm finite


class Arbiter:
    """Turns the scorers' marginals and the head's entities into one answer.

    Both mappings are keyed by a type's position. A threshold overrides a scorer's own, or filters a head's type.
    """

    def __init__(self, scorers: Mapping[int, Scorer], thresholds: Mapping[int, float]) -> None:
        # Sums round by their order, so that is set by the scorers themselves, and not by their positions.
        def order(position: int) -> tuple[bool, bytes, int]:
            scorer = scorers[position]
            return scorer.corrects_head, scorer.weight[0, : scorer.layout.width].tobytes(), position

        self._positions = sorted(scorers, key=order)
        self._scorers = [scorers[i] for i in self._positions]
        self._taught = [scorer for scorer in self._scorers if not scorer.corrects_head]
        self._insisting = [i for i, scorer in scorers.items() if scorer.insists]
        self._prior_shifts = {i: scorer.prior_shift for i, scorer in scorers.items() if scorer.prior_shift}

        # Types compete before their prior shifts, so a threshold on final scores is moved back by as much.
        self._thresholds = {i: scorer.threshold for i, scorer in scorers.items()} | dict(thresholds)
        for i in self._prior_shifts.keys() & thresholds.keys():
            self._thresholds[i] = float(shift_odds(thresholds[i], -self._prior_shifts[i]))

    def find(self, vectors: WordVectors, edges: np.ndarray, head: Spans, *, overlaps: bool) -> Spans:
        """The entities, in order. With `overlaps`, each type's own answer, which no other scorer can change."""
        if not self._scorers:
            return self._filter(head).in_order()
        parts = []
        for rows, block_edges in blocks(edges, block_size(self._scorers)):
            found = self._find_in_block(vectors[rows], block_edges, head.within(rows.start, rows.stop), overlaps)
            parts.append(found.shifted(rows.start))
        return self._apply_priors(Spans.joined(parts).in_order())

    def _find_in_block(self, vectors: np.ndarray, edges: np.ndarray, head: Spans, overlaps: bool) -> Spans:
        n_taught = len(self._taught)
        n_words = len(vectors)
        pairs = zip(self._positions, self._scorers, strict=True)
        head_finds = [head.of_type(position) if scorer.corrects_head else None for position, scorer in pairs]
        chances = span_marginals(self._scorers, vectors, edges, head_finds)
        corrected = Spans.joined(self._find_alone(i, chances, head) for i in range(n_taught, len(self._scorers)))
        uncorrected = self._filter(head.select(~np.isin(head.types, self._positions)))
        if overlaps:
            taught = [self._find_alone(column, chances, head) for column in range(n_taught)]
            return Spans.joined([uncorrected, corrected, *taught])

        corrected = corrected.flat()
        of_checkpoint = Spans.joined([corrected, uncorrected.clear_of(corrected, n_words)])
        if not n_taught:
            return of_checkpoint
        claims = self._weigh_claims(chances[:, :, :n_taught], vectors, edges, head)
        # The head has had its say in the claims' scores. What is owed to a correction has not, so it competes.
        is_insisted = np.isin(corrected.types, self._insisting) & (log_odds(corrected.scores) > _INSISTED)
        added = corrected.select(~corrected.among(head, by_type=True) | is_insisted)
        winners = Spans.joined([claims, added]).flat()
        return Spans.joined([winners, of_checkpoint.clear_of(winners, n_words)])

    def _find_alone(self, column: int, chances: np.ndarray, head: Spans) -> Spans:
        scorer = self._scorers[column]
        position = self._positions[column]
        spans = likely_spans(scorer, chances[:, :, column], self._thresholds[position], position)
        if scorer.corrects_head:  # it has nothing to say of what is too long for it
            too_long = head.select((head.types == position) & (head.lengths > scorer.max_words))
            spans = Spans.joined([spans, self._filter(too_long)])
        return spans.flat()

    def _filter(self, spans: Spans) -> Spans:
        thresholds = np.array([self._thresholds.get(i, 0) for i in spans.types.tolist()])
        return spans.select(spans.scores >= thresholds)

    def _apply_priors(self, spans: Spans) -> Spans:
        scores = spans.scores.copy()
        for position, shift in self._prior_shifts.items():
            scores[spans.types == position] = shift_odds(scores[spans.types == position], shift)
        return replace(spans, scores=scores)

    def _weigh_claims(self, chances: np.ndarray, vectors: np.ndarray, edges: np.ndarray, head: Spans) -> Spans:
        """The taught types' claims that pass their thresholds. They may overlap."""
        thresholds = self._taught_thresholds
        positions = np.array(self._positions)
        extras, lasts = np.nonzero((chances >= self._least_marginals).any(axis=2))
        heard = Spans.untyped(lasts - extras, lasts + 1)
        parts = []
        for start in range(0, len(lasts), _SPANS_AT_ONCE):
            spans = heard.select(slice(start, start + _SPANS_AT_ONCE))
            marginals = chances[spans.lengths - 1, spans.stops - 1]
            odds = self._share_out(marginals, spans, vectors, edges)
            opposition = _highest_head_score(head, spans, len(vectors))
            scores = sigmoid(odds + _UNOPPOSED - _HEAD_SAY * opposition[:, None])
            which, columns = np.nonzero((scores >= thresholds) & (marginals > 0))
            parts.append(replace(spans.select(which), types=positions[columns], scores=scores[which, columns]))
        return Spans.joined(parts)

    def _share_out(self, marginals: np.ndarray, spans: Spans, vectors: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """`(n_spans, n_taught)` log-odds. Each type has a share of its span's chance of being any of them."""
        low, high, shift = self._calibrations
        falling, rising = beta_terms(marginals)
        alone = sigmoid(low * falling + high * rising + shift)
        any_type = 1 - (1 - alone).prod(axis=1, keepdims=True)
        evidence = np.log(np.maximum(alone, _TINY))
        if len(self._taught) > 1:
            weight, bias = self._discriminant
            evidence += mention_vectors(vectors, edges, spans, self._common_layout) @ weight + bias
        shares = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        odds = log_odds(any_type * shares / shares.sum(axis=1, keepdims=True))
        return odds - np.log(max(1, len(self._taught) / _CROWD))

    @cached_property
    def _taught_thresholds(self) -> np.ndarray:
        return np.array([self._thresholds[i] for i in self._positions[: len(self._taught)]])

    @cached_property
    def _least_marginals(self) -> np.ndarray:
        pairs = zip(self._taught, self._taught_thresholds, strict=True)
        return np.array([scorer.calibration.least_marginal(_HEARD * threshold) for scorer, threshold in pairs])

    @cached_property
    def _calibrations(self) -> np.ndarray:
        return np.array([astuple(scorer.calibration) for scorer in self._taught]).T

    @cached_property
    def _common_layout(self) -> Layout:
        """If any type was taught without the companion, all are compared without it."""
        return min((scorer.layout for scorer in self._taught), key=lambda layout: layout.n_dimensions)

    @cached_property
    def _discriminant(self) -> tuple[np.ndarray, np.ndarray]:
        size = mention_size(self._common_layout)
        weight, bias = fit_discriminant([scorer.prototype.cut(size) for scorer in self._taught])
        n_mentions = sum(scorer.n_mentions for scorer in self._taught)
        # With many mentions in a narrow encoder, this could come to more dimensions than there are.
        strength = min(1, _STRENGTH * n_mentions**0.5 / size)
        return strength * weight, strength * bias


def _highest_head_score(head: Spans, spans: Spans, n_words: int) -> np.ndarray:
    """For each span, the highest score of the head's finds that it touches, or 0."""
    by_word = np.zeros(n_words + 1)
    for first, stop, score in zip(head.firsts.tolist(), head.stops.tolist(), head.scores.tolist(), strict=True):
        by_word[first:stop] = score
    bounds = np.column_stack([spans.firsts, spans.stops]).ravel()
    return np.maximum.reduceat(by_word, bounds)[::2]
