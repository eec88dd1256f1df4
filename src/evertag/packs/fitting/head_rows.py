"""A taught type's rows for the checkpoint's head, which is all that `transformers.pipeline` sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evertag.encoder.arrays import ArrayStore
from evertag.packs.fitting.lbfgs import minimise
from evertag.packs.sample import Sample
from evertag.text.spans import blocks

_PENALTY = 0.02  # for each dimension
_CORRECTING = 4.0  # how many times as firmly rows are held, once they have been fitted
_RARE = -6.0  # the log-odds of a new tag, before fitting
_EAGERNESS = 1.0  # the pipeline takes the likeliest tag, and F1 is best at lower odds than that
_STEPS = 20  # of L-BFGS; more gain the pipeline nothing
_WORDS_AT_ONCE = 8192  # whose features are in memory together
_WORDS_FOR_MOMENTS = 4000  # from which the features' mean and spread are taken
_LEAST_EXPONENT = -30  # products of smaller numbers are denormal, on which arithmetic is slow


@dataclass(frozen=True)
class _Block:
    """Some words: their key in the store, each new tag's log-odds against the other tags, and the right tags."""

    key: str
    odds: np.ndarray
    targets: np.ndarray


def fit_head_rows(
    sample: Sample, types: Sequence[int], earlier: Mapping[int, np.ndarray], budget: int
) -> dict[int, np.ndarray]:
    """Each type's `(2, width + 1)` rows, by a softmax against the tags that the head has, which stay as they are.

    `earlier` has the rows of all types that were taught before. Features past `budget` bytes wait on disk.
    """
    if not types:
        return {}
    others = [rows for i, rows in sorted(earlier.items()) if i not in types]

    def weigh_other_tags(features: np.ndarray, rows: slice) -> np.ndarray:
        logits = [sample.logits[rows], *(_apply(one, features) for one in others)]
        return np.logaddexp.reduce(np.hstack(logits), axis=1, keepdims=True).astype(np.float32)

    every_few = slice(None, None, sample.n_words // _WORDS_FOR_MOMENTS + 1)
    some = sample.features[every_few].astype(np.float32)
    centre = some.mean(0)
    scale = (some.std(0) + 1e-3) * (_PENALTY * len(centre)) ** 0.5
    fresh = np.zeros((2, len(centre) + 1), np.float32)
    fresh[:, -1] = weigh_other_tags(some, every_few).mean() + _RARE
    start = np.vstack([earlier.get(i, fresh) for i in types])
    firmness = np.repeat([_CORRECTING if i in earlier else 1 for i in types], 2)[:, None].astype(np.float32)

    targets, is_known = _tag_words(sample, types)
    store = ArrayStore(budget=budget)
    parts = []
    for rows, _ in blocks(sample.edges, _WORDS_AT_ONCE):
        features = sample.features[rows].astype(np.float32)
        odds = _apply(start, features) - _EAGERNESS - weigh_other_tags(features, rows)
        odds[~is_known[rows]] = -np.inf
        parts.append(_Block(str(rows.start), odds, targets[rows]))
        store[parts[-1].key] = np.pad((features - centre) / scale, ((0, 0), (0, 1)), constant_values=1)

    def penalised_loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        loss = float((firmness * change * change).sum() / 2)
        gradient = firmness * change
        for part in parts:
            words = store[part.key]
            part_loss, of_logits = _cross_entropy(part.odds + words @ change.T, part.targets)
            loss += part_loss
            gradient += of_logits.T @ words
        return loss, gradient

    change = minimise(penalised_loss, np.zeros_like(start), _STEPS)
    weight = change[:, :-1] / scale
    fitted = start + np.column_stack([weight, change[:, -1] - weight @ centre])
    return dict(zip(types, fitted.astype(np.float32).reshape(len(types), 2, -1), strict=True))


def _apply(rows: np.ndarray, features: np.ndarray) -> np.ndarray:
    return features @ rows[:, :-1].T + rows[:, -1]


def _tag_words(sample: Sample, types: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """For each word and each type's B and I tags: its share of the right answer, and whether that is known."""
    targets = np.zeros((sample.n_words, len(types), 2), np.float32)
    is_known = np.zeros(targets.shape, bool)
    for column, position in enumerate(types):
        spans = sample.spans.of_type(position).flat()
        inside = spans.words(sample.n_words)
        targets[inside, column] = 0, 1
        targets[spans.firsts, column] = 1, 0
        is_known[sample.covered[:, position] | sample.by_word(sample.background) | inside, column] = True
    targets /= np.maximum(targets.sum((1, 2), keepdims=True), 1)
    return targets.reshape(sample.n_words, -1), is_known.reshape(sample.n_words, -1)


def _cross_entropy(logits: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """With its gradient. One more class, whose logit is 0, stands for all the other tags."""
    top = logits.max(1, keepdims=True, initial=0)
    weights = np.exp(np.maximum(logits - top, _LEAST_EXPONENT))
    total = weights.sum(1, keepdims=True) + np.exp(-top)
    marked = np.nonzero(targets)
    loss = (top + np.log(total)).sum(dtype=np.float64) - targets[marked] @ logits[marked]
    return float(loss), weights / total - targets
