"""The precision and recall to expect on new text, estimated from sentences that the model was not fitted on.

The unanswered sentences are sampled in three strata, and the model's finds in them are written down before any is
answered. Those alone would mislead: review takes the real mentions of a rare type out of them, and leaves the model's
mistakes. So the answered sentences are a fourth stratum, each tagged by a model that was fitted without it.
"""

import json
import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from evertag.teaching.project_file.answers import Marks
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.topics import Topic

_FOUND, _DOUBTED, _REST = range(3)
_SIZES = (30, 10, 10)
_RANGE = (5, 95)  # percentiles, for a 90% interval
_JEFFREYS = 0.5
_DRAWS = 4000
_COARSEST = 0.5  # recall is told only if one miss among the rest stands for no more than this share of the finds


class Outcome(NamedTuple):
    """One sentence's numbers of mentions."""

    found: int
    right: int
    missed: int

    @classmethod
    def of(cls, finds: Marks, truth: Marks) -> "Outcome":
        right = len(set(finds) & set(truth))
        return cls(len(finds), right, len(truth) - right)


@dataclass(frozen=True)
class Census:
    """A fair sample of the text, as the model sees it.

    Attributes:
        finds: For each of its unanswered sentences.
        doubted: Those of them where a miss is likely.
        held_out: For each of its answered ones, how a model did that had not seen that answer.
    """

    finds: Mapping[int, Marks]
    doubted: Collection[int]
    held_out: Sequence[Outcome] = ()


@dataclass(frozen=True)
class Check:
    """Attributes:
    n_answers: How many answers the model had been fitted on.
    n_finds, sizes: Of the census's unanswered sentences: the finds, and how many are in each stratum.
    items: The sample in the order of asking: each one's sentence, stratum and finds.
    held_out: The census's own, without those in which nothing was found or missed.
    """

    n_answers: int
    n_finds: int
    sizes: Sequence[int]
    items: Sequence[tuple[int, int, Marks]]
    held_out: Sequence[Outcome] = ()

    @classmethod
    def draw(cls, census: Census, n_answers: int, seed: int) -> "Check":
        strata: tuple[list[int], ...] = ([], [], [])
        for number, marks in census.finds.items():
            strata[_FOUND if marks else _DOUBTED if number in census.doubted else _REST].append(number)
        n_finds, rng = sum(map(len, census.finds.values())), random.Random(seed)
        in_all = n_finds + sum(outcome.found for outcome in census.held_out)
        # With a rare type, no sample of this size can say what the rest hides, so nobody is asked to read it.
        wanted = _SIZES if len(strata[_REST]) <= _SIZES[_REST] * max(_COARSEST * in_all, 1) else (*_SIZES[:_REST], 0)
        items = [
            (number, stratum, census.finds[number])
            for stratum, (numbers, n) in enumerate(zip(strata, wanted, strict=True))
            for number in rng.sample(numbers, min(n, len(numbers)))
        ]
        rng.shuffle(items)
        return cls(n_answers, n_finds, [len(numbers) for numbers in strata], items, list(filter(any, census.held_out)))

    @property
    def is_empty(self) -> bool:
        return not self.n_finds and not any(outcome.found for outcome in self.held_out)

    def result(self, answers: Mapping[int, Marks]) -> dict[str, Any]:
        """Percentages, from the items that are answered so far. A figure that they cannot support is `None`."""
        done = [(stratum, Outcome.of(finds, answers[n])) for n, stratum, finds in self.items if n in answers]
        sampled, held_out = [_table([own for s, own in done if s == i]) for i in range(3)], _table(self.held_out)
        found, right, missed = np.vstack([*sampled, held_out]).sum(axis=0).tolist()
        result = {"after": self.n_answers, "size": len(self.items), "answered": len(done)}
        result |= {"finds": found, "right": right, "missed": missed}
        if not found or (self.n_finds and not len(sampled[_FOUND])):
            return {**result, "precision": None, "recall": None}
        rng, n_held_out = np.random.default_rng(0), held_out[:, 0].sum()
        totals = [_finds(n, own, rng) for n, own in ((self.n_finds, sampled[_FOUND]), (n_held_out, held_out)) if n]
        all_found, all_right = np.sum(totals, axis=0)
        precision = _interval(all_right / all_found)
        strata = [(size, own) for size, own in zip(self.sizes, sampled, strict=True) if size]
        if not all(len(own) for _, own in strata):
            return {**result, "precision": precision, "recall": None}
        all_missed = sum(size / len(own) * _count(own[:, 2], rng) for size, own in strata) + _count(held_out[:, 2], rng)
        recall = np.divide(all_right, all_right + all_missed, out=np.zeros_like(all_right), where=all_right > 0)
        return {**result, "precision": precision, "recall": _interval(recall)}

    def save(self, database: Database, topic: Topic) -> None:
        database.rows("INSERT OR REPLACE INTO checks VALUES (?, ?)", topic.id, json.dumps(asdict(self)))

    @classmethod
    def latest(cls, database: Database, topic: Topic) -> "Check | None":
        if not (stored := database.value("SELECT sample FROM checks WHERE type = ?", topic.id)):
            return None
        parts = json.loads(stored)
        items = [(number, stratum, tuple(map(tuple, finds))) for number, stratum, finds in parts.pop("items")]
        held_out = [Outcome(*outcome) for outcome in parts.pop("held_out", ())]
        return cls(**parts, items=items, held_out=held_out)


def _table(outcomes: Sequence[Outcome]) -> np.ndarray:
    return np.array(outcomes, int).reshape(-1, len(Outcome._fields))


# Each uncertain number below is an array: its estimate, and then draws of what other text of the kind might give.


def _finds(n_finds: int, sample: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A stratum's finds, and the right ones among them."""
    (found, right, _), clump = sample.sum(axis=0), _clumping(sample[:, 0])
    shares = rng.beta(right / clump + _JEFFREYS, (found - right) / clump + _JEFFREYS, _DRAWS)
    totals = np.append(n_finds, rng.gamma(n_finds / clump, clump, _DRAWS))
    return np.stack([totals, totals * np.append(right / found, shares)])


def _count(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    clump = _clumping(counts)
    return np.append(counts.sum(), rng.gamma(counts.sum() / clump + _JEFFREYS, clump, _DRAWS))


def _clumping(counts: np.ndarray) -> float:
    """How many mentions count as one observation, if those of a sentence stand or fall together."""
    return float(np.square(counts).sum() / counts.sum()) if counts.sum() else 1.0


def _interval(values: np.ndarray) -> dict[str, float]:
    estimate, (low, high) = values[0], np.percentile(values[1:], _RANGE)
    bounds = {"estimate": estimate, "low": min(low, estimate), "high": max(high, estimate)}
    return {name: round(100 * float(value), 1) for name, value in bounds.items()}
