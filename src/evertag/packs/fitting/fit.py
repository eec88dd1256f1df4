"""Fit scorers for new types, correct those of known ones, and check both on held-out sentences and plain text."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.packs.arbiter import Arbiter
from evertag.packs.calibration import usual_threshold
from evertag.packs.fitting.head_rows import fit_head_rows
from evertag.packs.fitting.prevalence import LOWEST_THRESHOLD, Estimate, Finds, estimate
from evertag.packs.fitting.scorer_training import Training
from evertag.packs.fitting.selection import N_FOLDS, assign_folds
from evertag.packs.sample import Sample
from evertag.packs.scorer import Scorer
from evertag.text.spans import Spans, sentence_of

_TYPES_AT_ONCE = 8  # new types that share a fit; more would need too large a lattice
_ALL_FOLDS_UP_TO = 16_000  # words; beyond that, one fold says enough
_LEAST_MARKED = 10  # held-out mentions, from which a type's recall means anything
_LEAST_MARKED_AGAIN = 30  # for a correction, whose few sentences are likely to have been picked for being wrong
_ENOUGH_FINDS = 400  # of each type in plain text, after which more text would hardly move its threshold

Scorers = Mapping[int, Scorer]
"""By a type's position."""


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """The result of a fit.

    Attributes:
        held_out: What the finished model would find in sentences that it had not seen. `None` if there was no check.
        predicted: `(n_sentences,)` true for the sentences that `held_out` speaks of.
        estimates: For the types whose thresholds came from plain text, what to expect there.
        n_plain: The sentences of plain text that were read for that.
    """

    scorers: dict[int, Scorer]
    held_out: Spans | None
    predicted: np.ndarray
    estimates: dict[int, Estimate]
    n_plain: int


def fit(
    sample: Sample,
    types: Sequence[int],
    *,
    n_head_types: int,
    earlier: Scorers,
    plain: Iterable[Sample] = (),
    hard_examples: bool = False,
    budget: int = 2**29,
    seed: int = 0,
    cross_validate: bool = True,
    advance: Callable[[float], None] = lambda share: None,
) -> Fitted:
    """Scorers for `types`. Those in `earlier`, or below `n_head_types`, are corrected.

    Args:
        plain: Text like that which will be tagged, in parts. Only as many are read as the thresholds need.
        hard_examples: The annotated sentences were picked for being hard, so plain text can only raise a threshold.
        budget: The bytes of word vectors to hold in memory.
        advance: Is given shares of the work, which add up to 1.
    """
    types = sorted(set(types))
    folds = _make_folds(sample, types, seed) if cross_validate and types else []
    new = [i for i in types if i >= n_head_types and i not in earlier]
    whole, *without_folds = _train(Training(sample, folds, budget), types, new, earlier, advance)

    earlier_rows = {i: scorer.head_rows for i, scorer in earlier.items() if scorer.head_rows is not None}
    taught = [i for i in types if not whole[i].corrects_head]
    for i, rows in fit_head_rows(sample, taught, earlier_rows, budget).items():
        whole[i] = replace(whole[i], head_rows=rows)

    checks = _Checks(sample, folds, without_folds, earlier, hard_examples)
    least = {i: _LEAST_MARKED if i in new else _LEAST_MARKED_AGAIN for i in taught}
    estimates, n_plain = checks.estimate([i for i in taught if checks.count_marked(i) >= least[i]], whole, plain)
    for model in (whole, *without_folds):
        model.update({i: one.apply(model[i]) for i, one in estimates.items()})
    return Fitted(
        scorers=whole,
        held_out=checks.find_held_out() if folds else None,
        predicted=checks.predicted,
        estimates=estimates,
        n_plain=n_plain,
    )


def _train(
    training: Training, types: Sequence[int], new: Sequence[int], earlier: Scorers, advance: Callable[[float], None]
) -> list[dict[int, Scorer]]:
    """The whole sample's scorers, and then those without each fold."""
    n_batches = math.ceil(len(new) / _TYPES_AT_ONCE)
    batches = [part.tolist() for part in np.array_split(new, n_batches)] if new else []
    batches += [[i] for i in types if i not in new]
    models: list[dict[int, Scorer]] = [{} for _ in range(1 + len(training.folds))]
    for batch in batches:
        trained = training.teach(batch) if batch[0] in new else training.correct(batch[0], earlier)
        for model, scorers in zip(models, trained, strict=True):
            model.update(zip(batch, scorers, strict=True))
        advance(len(batch) / len(types))
    return models


def _make_folds(sample: Sample, types: Sequence[int], seed: int) -> list[np.ndarray]:
    """A mask of sentences for each fold. Only those annotated for one of `types` can check anything."""
    n_sentences = len(sample.background)
    annotated = sample.any_word(np.max(sample.covered[:, types], axis=1)) & ~sample.background
    if annotated.sum() < N_FOLDS:
        return []
    owners = (sentence_of(sample.edges, sample.spans.of_type(i).firsts) for i in types)
    mentions = np.stack([np.bincount(sentences, minlength=n_sentences) for sentences in owners], axis=1)
    fold = np.full(n_sentences, -1)
    fold[annotated] = assign_folds(sample.groups[annotated], mentions[annotated], seed)
    n_used = N_FOLDS if sample.n_words <= _ALL_FOLDS_UP_TO else 1
    return [fold == k for k in np.unique(fold[annotated])[:n_used]]


@dataclass(frozen=True)
class _Checks:
    """Runs each fold's scorers, beside the `earlier` ones, on the sentences that they did not see."""

    sample: Sample
    folds: Sequence[np.ndarray]
    models: Sequence[Scorers]
    earlier: Scorers
    hard_examples: bool

    @property
    def predicted(self) -> np.ndarray:
        return np.any([np.zeros_like(self.sample.background), *self.folds], axis=0)

    def count_marked(self, position: int) -> int:
        return int(self.sample.by_word(self.predicted)[self.sample.spans.of_type(position).firsts].sum())

    def find_held_out(self, eager: Sequence[int] = ()) -> Spans:
        parts = []
        for fold, model in zip(self.folds, self.models, strict=True):
            found = self._find(self.sample.select(fold), model, eager)
            parts.append(found.shifted(self.sample.rows(fold)[found.firsts] - found.firsts))
        return Spans.joined(parts).in_order()

    def estimate(
        self, types: Sequence[int], whole: Scorers, plain: Iterable[Sample]
    ) -> tuple[dict[int, Estimate], int]:
        """What to expect of these types in plain text, and the number of its sentences that were read."""
        found = Spans.empty()
        n_read = 0
        for part in plain if types else ():
            found = Spans.joined([found, self._find(part, whole, eager=types)])
            n_read += len(part.background)
            usual = [found.of_type(i).scores >= whole[i].threshold for i in types]
            if all(passes.sum() >= _ENOUGH_FINDS for passes in usual):
                break
        if not n_read:
            return {}, 0
        held_out = self.find_held_out(eager=types)
        estimates = {}
        for i in types:
            judged = held_out.of_type(i)
            judged = judged.select(~judged.touch(~self.sample.covered[:, i]))
            finds = Finds(
                held_out=judged.scores,
                right=judged.among(self.sample.spans.of_type(i)),
                n_marked=self.count_marked(i),
                plain=found.of_type(i).scores,
            )
            if one := estimate(finds, usual_threshold(whole[i].n_mentions), hard_examples=self.hard_examples):
                estimates[i] = one
        return estimates, n_read

    def _find(self, text: Sample, model: Scorers, eager: Sequence[int]) -> Spans:
        """The `eager` types give all that any threshold could keep, with no prior shift."""
        lowered = {i: replace(model[i], threshold=LOWEST_THRESHOLD, prior_shift=0.0) for i in eager}
        arbiter = Arbiter({**self.earlier, **model, **lowered}, {})
        return arbiter.find(text.vectors, text.edges, text.head, overlaps=False)
