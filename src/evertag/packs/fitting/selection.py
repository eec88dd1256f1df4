"""Which sentences of plain text a fit reads, and which annotated ones it holds out."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

import numpy as np

N_FOLDS = 3
"""More would cost as many more columns in a fit, and tell little more."""
_RUNS = 4 * N_FOLDS  # into which a long document is cut, so that the folds can be balanced
_AT_RANDOM = 0.4  # the share of the budget that goes to sentences taken whatever they mention


def choose_sentences(
    lengths: Sequence[int], mentioned: Sequence[Collection[Hashable]], *, budget: int, seed: int = 0
) -> np.ndarray:
    """The positions of sentences that have about `budget` words in all, given each one's words and marked types.

    The types take turns to pick one that mentions them, so a rare type keeps all of its own. The rest are random, and
    come in a random order.
    """
    sizes = np.asarray(lengths, np.int64)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    turns = np.full(len(sizes), np.inf)
    n_seen = Counter[Hashable]()
    for i in shuffled.tolist():
        for name in set(mentioned[i]):
            n_seen[name] += 1
            turns[i] = min(turns[i], n_seen[name])

    def take(order: np.ndarray, n_words: float) -> np.ndarray:
        return order[np.cumsum(sizes[order]) - sizes[order] < n_words]

    by_turn = shuffled[np.argsort(turns[shuffled], kind="stable")][: np.isfinite(turns).sum()]
    picked = take(by_turn, (1 - _AT_RANDOM) * budget)
    rest = take(shuffled[~np.isin(shuffled, picked)], budget - sizes[picked].sum())
    return np.concatenate([picked, rest])


def assign_folds(groups: np.ndarray, mentions: np.ndarray, seed: int) -> np.ndarray:
    """Each sentence's fold, given its document and its `(n_sentences, n_types)` numbers of mentions.

    A document stays in one fold, since its names recur. With too few documents, runs of sentences stand in for them.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    if len(np.unique(groups[mentions.any(axis=1)])) < N_FOLDS:
        groups = np.arange(len(groups)) * min(len(groups), _RUNS) // max(len(groups), 1)

    # Each document's share of every type's mentions, and of the sentences.
    loads = np.zeros((groups.max(initial=-1) + 1, mentions.shape[1] + 1))
    np.add.at(loads, groups, np.column_stack([mentions, np.ones(len(groups))]))
    loads /= np.maximum(loads.sum(0), 1)

    # The heaviest go first, each to the fold that has least of what it brings.
    shuffled = np.random.default_rng(seed).permutation(len(loads))
    heaviest_first = shuffled[np.argsort(-loads[shuffled].max(1, initial=0), kind="stable")]
    held = np.zeros((N_FOLDS, loads.shape[1]))
    fold = np.zeros(len(loads), np.int64)
    for group in heaviest_first.tolist():
        fold[group] = (held @ loads[group]).argmin()
        held[fold[group]] += loads[group]
    return fold[groups]
