"""Estimates from a sample of sentences, with intervals by simulation.

An uncertain number is an array here. It holds the estimate, and then draws of what other text of the kind might give.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evertag.teaching.project_file.marks import Marks

_PERCENTILES = (5, 95)  # for a 90% interval
_JEFFREYS_PRIOR = 0.5  # so that a count of zero still has an interval
_N_DRAWS = 4000  # enough for the bounds to be steady


class Outcome(NamedTuple):
    """One sentence's numbers of mentions: those that the model found, the right ones of those, and those missed."""

    found: int
    right: int
    missed: int

    @classmethod
    def of(cls, finds: Marks, truth: Marks) -> "Outcome":
        right = len(set(finds) & set(truth))
        return cls(found=len(finds), right=right, missed=len(truth) - right)


def simulate_finds(n_finds: int, sample: Sequence[Outcome], rng: np.random.Generator) -> np.ndarray:
    """Two uncertain numbers for a stratum that has `n_finds`: its finds, and the right ones among them."""
    found = sum(outcome.found for outcome in sample)
    right = sum(outcome.right for outcome in sample)
    wrong = found - right
    cluster = _cluster_size([outcome.found for outcome in sample])
    drawn_precisions = rng.beta(right / cluster + _JEFFREYS_PRIOR, wrong / cluster + _JEFFREYS_PRIOR, _N_DRAWS)
    drawn_finds = rng.gamma(n_finds / cluster, cluster, _N_DRAWS)
    precisions = np.append(right / found, drawn_precisions)
    finds = np.append(n_finds, drawn_finds)
    return np.stack([finds, finds * precisions])


def simulate_misses(sample: Sequence[Outcome], rng: np.random.Generator) -> np.ndarray:
    """The uncertain number of misses in as many sentences as the sample has."""
    counts = [outcome.missed for outcome in sample]
    cluster = _cluster_size(counts)
    drawn = rng.gamma(sum(counts) / cluster + _JEFFREYS_PRIOR, cluster, _N_DRAWS)
    return np.append(sum(counts), drawn)


def widen(share: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    """Add doubt that no count accounts for to an uncertain share. `spread` is a standard deviation of its log-odds."""
    factors = np.append(1, rng.lognormal(0, spread, _N_DRAWS))
    return share * factors / (share * factors + 1 - share)


def describe_interval(share: np.ndarray) -> dict[str, float]:
    """An uncertain share's estimate and bounds, as percentages. The bounds always include the estimate."""
    estimate = share[0]
    low, high = np.percentile(share[1:], _PERCENTILES)
    figures = {"estimate": estimate, "low": min(low, estimate), "high": max(high, estimate)}
    return {name: round(100 * float(value), 1) for name, value in figures.items()}


def _cluster_size(counts: Sequence[int]) -> float:
    """How many mentions count as one observation, if those of a sentence stand or fall together."""
    if not any(counts):
        return 1.0
    return sum(count**2 for count in counts) / sum(counts)
