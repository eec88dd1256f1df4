"""A taught type's rows for the checkpoint's head, which is all that `transformers.pipeline` sees."""

from collections.abc import Mapping, Sequence

import numpy as np

from evertag.packs.optimise import minimise
from evertag.packs.sample import Sample

_PENALTY = 0.02  # for each dimension
_CORRECTING = 4.0  # how many times as firmly rows are held, once they have been fitted
_CONSTANT = 1.0
_RARE = -6.0  # the log-odds of a new tag, before fitting
_EAGERNESS = 1.0  # the pipeline takes the likeliest tag, and F1 is best at lower odds than that
_STEPS = 20


def fitted_rows(sample: Sample, types: Sequence[int], earlier: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
    """Each type's `(2, width + 1)` rows, by a softmax against the tags that the head has, which stay as they are.

    `earlier` has the rows of all types that were taught before.
    """
    if not types:
        return {}
    features = sample.features.astype(np.float32)
    others = [features @ rows[:, :-1].T + rows[:, -1] for i, rows in sorted(earlier.items()) if i not in types]
    rest = np.logaddexp.reduce(np.hstack([sample.logits, *others]), axis=1, keepdims=True).astype(np.float32)
    centre = features.mean(0)
    fresh = np.zeros((2, sample.width + 1), np.float32)
    fresh[:, -1] = rest.mean() + _RARE
    start = np.vstack([earlier.get(i, fresh) for i in types])
    base = features @ start[:, :-1].T + (start[:, -1] - _EAGERNESS) - rest
    scale = (features.std(0) + 1e-3) * (_PENALTY * sample.width) ** 0.5
    words = np.hstack([(features - centre) / scale, np.full((len(features), 1), _CONSTANT, np.float32)])
    firmness = np.repeat([_CORRECTING if i in earlier else 1 for i in types], 2)[:, None].astype(np.float32)

    targets = np.zeros_like(base)
    for column, position in enumerate(types):
        spans = sample.spans.of_type(position).flat()
        targets[spans.words(len(words)), 2 * column + 1] = 1
        targets[spans.firsts, 2 * column : 2 * column + 2] = 1, 0
        known = sample.covered[:, position] | sample.by_word(sample.background) | spans.words(len(words))
        base[~known, 2 * column : 2 * column + 2] = -np.inf
    targets /= np.maximum(targets.sum(1, keepdims=True), 1)
    marked = np.nonzero(targets)

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        logits = base + words @ change.T
        top = logits.max(1, keepdims=True, initial=0)
        weights = np.exp(np.maximum(logits - top, -30))
        total = weights.sum(1, keepdims=True) + np.exp(-top)
        loss = (top + np.log(total)).sum(dtype=np.float64) - targets[marked] @ logits[marked]
        gradient = (weights / total - targets).T @ words + firmness * change
        return float(loss + (firmness * change * change).sum() / 2), gradient

    change = minimise(objective, np.zeros_like(start), _STEPS)
    weight = change[:, :-1] / scale
    rows = start + np.column_stack([weight, _CONSTANT * change[:, -1] - weight @ centre])
    return dict(zip(types, rows.astype(np.float32).reshape(len(types), 2, -1), strict=True))
