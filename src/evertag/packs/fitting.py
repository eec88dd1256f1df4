"""Fit scorers for new types, correct those of known ones, and check both on held-out sentences."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.packs.arbiter import Arbiter
from evertag.packs.rows import fitted_rows
from evertag.packs.sample import Sample
from evertag.packs.scorer import Scorer
from evertag.packs.selection import N_FOLDS, choose_sentences, folds, word_budget
from evertag.packs.spans import Spans, sentence_of
from evertag.packs.training import corrected, taught

__all__ = ["Fitted", "Sample", "choose_sentences", "fit", "word_budget"]

_TYPES_AT_ONCE = 8
_ALL_FOLDS_UP_TO = 16_000  # words; beyond that, one fold says enough


@dataclass(frozen=True)
class Fitted:
    """Attributes:
    held_out: What the finished model would find in sentences that it had not seen. `None` if there was no check.
    predicted: `(n_sentences,)` true for the sentences that `held_out` speaks of.
    """

    scorers: dict[int, Scorer]
    held_out: Spans | None
    predicted: np.ndarray


def fit(
    sample: Sample,
    types: Sequence[int],
    *,
    n_head_types: int,
    earlier: Mapping[int, Scorer],
    seed: int = 0,
    quick: bool = False,
    advance: Callable[[float], None] = lambda share: None,
) -> Fitted:
    """Scorers for `types`. Those in `earlier`, or below `n_head_types`, are corrected.

    `quick` leaves out the cross-validation. `advance` is given shares of the work, which add up to 1.
    """
    types = sorted(set(types))
    held = [] if quick or not types else _held_out(sample, types, seed)
    new = [i for i in types if i >= n_head_types and i not in earlier]
    batches = [part.tolist() for part in np.array_split(new, -(-len(new) // _TYPES_AT_ONCE))] if new else []
    models: list[dict[int, Scorer]] = [{} for _ in range(1 + len(held))]
    for batch in [*batches, *([i] for i in types if i not in new)]:
        first = batch[0]
        fitted = taught(sample, batch, held) if first in new else corrected(sample, first, held, earlier)
        for model, scorers in zip(models, fitted, strict=True):
            model.update(zip(batch, scorers, strict=True))
        advance(len(batch) / len(types))

    whole, *partial = models
    before = {i: scorer.rows for i, scorer in earlier.items() if scorer.rows is not None}
    rows = fitted_rows(sample, [i for i in types if whole[i].rows is not None], before)
    found = [_found(sample, out, {**earlier, **m}) for out, m in zip(held, partial, strict=True)]
    return Fitted(
        {i: replace(whole[i], rows=rows.get(i)) for i in types},
        Spans.joined(found).in_order() if held else None,
        np.any([np.zeros_like(sample.background), *held], axis=0),
    )


def _held_out(sample: Sample, types: Sequence[int], seed: int) -> list[np.ndarray]:
    """A mask of sentences for each fold. Only those annotated for one of `types` can check anything."""
    own, n = sample.any_word(np.max(sample.covered[:, types], axis=1)) & ~sample.background, len(sample.background)
    if own.sum() < N_FOLDS:
        return []
    counts = [np.bincount(sentence_of(sample.edges, sample.spans.of_type(i).firsts), minlength=n) for i in types]
    fold = np.full(n, -1)
    fold[own] = folds(sample.groups[own], np.stack(counts, axis=1)[own], seed)
    return [fold == k for k in np.unique(fold[own])[: N_FOLDS if len(sample.vectors) <= _ALL_FOLDS_UP_TO else 1]]


def _found(sample: Sample, sentences: np.ndarray, scorers: Mapping[int, Scorer]) -> Spans:
    part = sample.select(sentences)
    found = Arbiter(scorers, {}).find(part.vectors, part.edges, part.head, overlaps=False)
    return found.shifted(sample.rows(sentences)[0][found.firsts] - found.firsts)
