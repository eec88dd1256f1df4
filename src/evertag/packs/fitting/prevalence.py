"""A type's threshold and scores for the user's own text, from how often it is found there.

The right threshold depends on how the annotated sentences were picked: at random, for having the type, or for being
hard. Recall does not. So the folds give the recall at each threshold, and plain text gives the number of finds. From
the two follow how many mentions that text has, and the precision and F1 to expect on it.
"""

from dataclasses import dataclass, replace

import numpy as np

from evertag.packs.calibration import log_odds, shift_odds
from evertag.packs.scorer import Scorer

LOWEST_THRESHOLD = 0.1
"""Finds are gathered down to this score."""
_THRESHOLDS = np.arange(LOWEST_THRESHOLD, 0.9, 0.01)
_SMOOTHING = 0.04  # the width over which counts are averaged, so that no single find decides a threshold
_LEAST_RECALL = 0.15  # at stricter thresholds, too few held-out mentions are found to scale anything by
_TAIL = 0.6  # false finds that no mention explains fall by this power of the threshold's odds
_FEW_FINDS = 5  # added to a count to give its variance, so that the smallest counts do not rule the fit
_LEAST_EXPLAINED = 0.65  # the share of the surest finds that is put down to mentions, however steep the tail
_PULL = 10  # towards the usual threshold. It is divided by the held-out mentions, so it counts only where they are few.
_SHIFTS = np.linspace(-4, 2, 121)  # of log-odds, among which the prior shift is chosen


@dataclass(frozen=True, kw_only=True)
class Finds:
    """The scores of one type's entities.

    Attributes:
        held_out, right: Those in held-out annotated sentences, and which of them are marked.
        n_marked: The mentions in those sentences.
        plain: Those in plain text.
    """

    held_out: np.ndarray
    right: np.ndarray
    n_marked: int
    plain: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """What to expect of a type in plain text. `precision` and `recall` are shares, at `threshold`."""

    threshold: float
    prior_shift: float
    precision: float
    recall: float
    n_found: int

    def apply(self, scorer: Scorer) -> Scorer:
        return replace(scorer, threshold=self.threshold, prior_shift=self.prior_shift)


def estimate(finds: Finds, usual_threshold: float, *, hard_examples: bool = False) -> Estimate | None:
    """Choose the threshold with the best F1. Gives `None` if the folds find too little of the type to say.

    `hard_examples` says that the annotated sentences were picked for being hard. Their recall is then too low, which
    always argues for a lower threshold and higher scores, so only the opposite is believed.
    """
    recall = _count_above(finds.held_out[finds.right]) / finds.n_marked
    if recall[0] < _LEAST_RECALL:
        return None
    n_found = _count_above(finds.plain)
    finds_a_mention = _count_above(finds.held_out) / finds.n_marked
    n_mentions = _estimate_mentions(n_found, finds_a_mention, usable=recall >= _LEAST_RECALL)
    n_right = np.minimum(recall * n_mentions, n_found)
    f1 = 2 * n_right / np.maximum(n_found + n_mentions, 1)
    merit = f1 - _PULL * (_THRESHOLDS - usual_threshold) ** 2 / finds.n_marked
    if hard_examples:
        merit[_THRESHOLDS.round(2) < usual_threshold] = -np.inf
    best = int(np.argmax(merit))
    threshold = round(float(_THRESHOLDS[best]), 2)
    precision = float(n_right[best] / max(n_found[best], 1))
    kept = finds.plain[finds.plain >= threshold]
    shift = _match_mean(kept, precision)
    return Estimate(
        threshold=threshold,
        prior_shift=min(shift, 0.0) if hard_examples else shift,
        precision=precision,
        recall=float(recall[best]),
        n_found=len(kept),
    )


def _estimate_mentions(n_found: np.ndarray, finds_a_mention: np.ndarray, usable: np.ndarray) -> float:
    """The mentions in the plain text, from its finds at each threshold.

    Each mention brings as many finds as one does in the held-out sentences, wrong ones included. The rest of the text
    adds false finds, which die away faster as the threshold rises. Least squares tells the two apart.
    """
    tail = np.exp(-_TAIL * log_odds(_THRESHOLDS))
    causes = np.column_stack([finds_a_mention, tail])[usable]
    n_found = n_found[usable]
    weights = (n_found + _FEW_FINDS) ** -0.5
    fitted = np.linalg.lstsq(causes * weights[:, None], n_found * weights, rcond=None)[0][0]
    with_no_tail = n_found / causes[:, 0]
    return float(np.clip(fitted, _LEAST_EXPLAINED * with_no_tail.min(), with_no_tail.mean()))


def _count_above(scores: np.ndarray) -> np.ndarray:
    """How many of the scores pass each threshold, smoothed."""
    counts = len(scores) - np.searchsorted(np.sort(scores), _THRESHOLDS)
    kernel = np.exp(-0.5 * ((_THRESHOLDS[:, None] - _THRESHOLDS) / _SMOOTHING) ** 2)
    return kernel @ counts / kernel.sum(1)


def _match_mean(scores: np.ndarray, precision: float) -> float:
    """The shift of log-odds that makes the scores' mean the precision."""
    if not len(scores):
        return 0.0
    return float(min(_SHIFTS, key=lambda shift: abs(shift_odds(scores, shift).mean() - precision)))
