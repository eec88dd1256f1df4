"""Precision and recall, estimated from a random sample in three strata.

The sample is drawn, and the model's finds in it are written down, before any of it is answered. So it judges the model
of that moment, on text that the model was not fitted on, although its answers go on to teach later ones.
"""

import json
import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from evertag.teaching.answers import Marks
from evertag.teaching.database import Database
from evertag.teaching.topics import Topic

_FOUND, _DOUBTED, _REST = range(3)
_SIZES = (30, 10, 10)
_RANGE = (5, 95)  # percentiles, for a 90% interval
_JEFFREYS = 0.5
_DRAWS = 4000
_COARSEST = 0.5  # recall is told only if one miss among the rest stands for no more than this share of the finds


@dataclass(frozen=True)
class Check:
    """Attributes:
    n_answers: How many answers the model had been fitted on.
    n_finds, sizes: Of the text that the sample is from: the finds, and the sentences in each stratum.
    items: The sample in the order of asking: each one's sentence, stratum and finds.
    """

    n_answers: int
    n_finds: int
    sizes: Sequence[int]
    items: Sequence[tuple[int, int, Marks]]

    @classmethod
    def draw(cls, finds: Mapping[int, Marks], doubted: Collection[int], n_answers: int, seed: int) -> "Check":
        """`finds` has every sentence that may be drawn. `doubted` are those where a miss is likely."""
        strata: tuple[list[int], ...] = ([], [], [])
        for number, marks in finds.items():
            strata[_FOUND if marks else _DOUBTED if number in doubted else _REST].append(number)
        n_finds, rng = sum(map(len, finds.values())), random.Random(seed)
        # With a rare type, no sample of this size can say what the rest hides, so nobody is asked to read it.
        wanted = _SIZES if len(strata[_REST]) <= _SIZES[_REST] * max(_COARSEST * n_finds, 1) else (*_SIZES[:_REST], 0)
        items = [
            (number, stratum, finds[number])
            for stratum, (numbers, n) in enumerate(zip(strata, wanted, strict=True))
            for number in rng.sample(numbers, min(n, len(numbers)))
        ]
        rng.shuffle(items)
        return cls(n_answers, n_finds, [len(numbers) for numbers in strata], items)

    def result(self, answers: Mapping[int, Marks]) -> dict[str, Any]:
        """Percentages, from the items that are answered so far. A figure that they cannot support is `None`."""
        done = [(stratum, set(finds), set(answers[n])) for n, stratum, finds in self.items if n in answers]
        found = np.array([len(finds) for _, finds, _ in done])
        right = sum(len(finds & truth) for _, finds, truth in done)
        missed = [np.array([len(truth - finds) for s, finds, truth in done if s == stratum]) for stratum in range(3)]
        result = {"after": self.n_answers, "size": len(self.items), "answered": len(done), "finds": int(found.sum())}
        result |= {"right": right, "missed": int(sum(own.sum() for own in missed))}
        if not found.sum():
            return {**result, "precision": None, "recall": None}
        rng, share, clump = np.random.default_rng(0), right / found.sum(), _clumping(found)
        shares = rng.beta(right / clump + _JEFFREYS, (found.sum() - right) / clump + _JEFFREYS, _DRAWS)
        strata = [(size, own) for size, own in zip(self.sizes, missed, strict=True) if size]
        if not all(len(own) for _, own in strata):
            return {**result, "precision": _interval(share, shares), "recall": None}
        misses = sum(size * own.mean() for size, own in strata)
        draws = sum(
            size * rng.gamma(own.sum() / _clumping(own) + _JEFFREYS, _clumping(own) / len(own), _DRAWS)
            for size, own in strata
        )
        recall = share * self.n_finds / (share * self.n_finds + misses) if right else 0
        recalls = shares * self.n_finds / (shares * self.n_finds + draws)
        return {**result, "precision": _interval(share, shares), "recall": _interval(recall, recalls)}

    def save(self, database: Database, topic: Topic) -> None:
        database.rows("INSERT OR REPLACE INTO checks VALUES (?, ?)", topic.id, json.dumps(asdict(self)))

    @classmethod
    def latest(cls, database: Database, topic: Topic) -> "Check | None":
        if not (stored := database.value("SELECT sample FROM checks WHERE type = ?", topic.id)):
            return None
        parts = json.loads(stored)
        items = [(number, stratum, tuple(map(tuple, finds))) for number, stratum, finds in parts.pop("items")]
        return cls(**parts, items=items)


def _clumping(counts: np.ndarray) -> float:
    """How many mentions count as one observation, if those of a sentence stand or fall together."""
    return float(np.square(counts).sum() / counts.sum()) if counts.sum() else 1.0


def _interval(estimate: float, draws: np.ndarray) -> dict[str, float]:
    low, high = np.percentile(draws, _RANGE)
    bounds = {"estimate": estimate, "low": min(low, estimate), "high": max(high, estimate)}
    return {name: round(100 * float(value), 1) for name, value in bounds.items()}
