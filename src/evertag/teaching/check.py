"""The precision and recall to expect on new text, estimated from sentences that the model was not fitted on.

The unanswered sentences are sampled in three strata, and the model's finds in them are written down before any is
answered. Those alone would mislead: review takes the real mentions of a rare type out of them, and leaves the model's
mistakes. So the answered sentences are a fourth stratum, each tagged by a model that was fitted without it.

That stratum is no random sample of the model's work: earlier models picked its sentences, other models tag them, and
every check of the project sees the same ones. So the intervals widen with its share of the finds.
"""

import json
import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from evertag.files.project.soundness import edited
from evertag.teaching.intervals import Outcome, describe_interval, simulate_finds, simulate_misses, widen
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.marks import Marks
from evertag.teaching.project_file.type_table import TaughtType


class Stratum(IntEnum):
    """A kind of unanswered sentence: with a find, with a likely miss, or with neither. The numbers are stored."""

    FOUND = 0
    DOUBTED = 1
    REST = 2


# Fifty sentences take a few minutes to answer. Most go to the finds, from which precision comes.
_SAMPLE_SIZES = {Stratum.FOUND: 30, Stratum.DOUBTED: 10, Stratum.REST: 10}
# Recall is told only if one miss among the rest stands for no more than this share of the finds.
_HEAVIEST_MISS = 0.5
# Of log-odds, if all the finds were in answered sentences. Estimates for rare types have been out by up to this much.
_FOLD_SPREAD = 0.8
_WIDEST = 50  # points. A wider interval says too little, and its estimate would be believed all the same.


@dataclass(frozen=True, kw_only=True)
class Population:
    """The sentences that a check is drawn from: a fair part of the text, as the model sees it.

    Attributes:
        finds: The model's marks in each sentence that no person has answered.
        doubted: The unanswered sentences in which a miss is likely.
        held_out: For each sentence that a person has answered, how a model did that had not seen that answer.
        n_fold_finds: The finds of such models, there and in the sentences that only a language model has answered.
    """

    finds: Mapping[int, Marks]
    doubted: Collection[int]
    held_out: Sequence[Outcome]
    n_fold_finds: int

    def stratify(self) -> dict[Stratum, list[int]]:
        strata: dict[Stratum, list[int]] = {stratum: [] for stratum in Stratum}
        for number, marks in self.finds.items():
            if marks:
                strata[Stratum.FOUND].append(number)
            elif number in self.doubted:
                strata[Stratum.DOUBTED].append(number)
            else:
                strata[Stratum.REST].append(number)
        return strata


class CheckItem(NamedTuple):
    """A sentence of the sample, with what the model found in it when the sample was drawn."""

    sentence: int
    stratum: Stratum
    finds: Marks


@dataclass(frozen=True, kw_only=True)
class Check:
    """A stratified sample of sentences, whose answers judge the model that drew it. Its fields are stored as JSON.

    Attributes:
        n_answers: How many answers the model had been fitted on.
        n_finds: How many finds the population's unanswered sentences have.
        sizes: How many sentences of the population are in each stratum.
        items: The sample, in the order of asking.
        held_out: The population's, without those in which nothing was found or missed.
        n_fold_finds: The population's.
    """

    n_answers: int
    n_finds: int
    sizes: Sequence[int]
    items: Sequence[CheckItem]
    held_out: Sequence[Outcome]
    n_fold_finds: int

    @classmethod
    def draw(cls, population: Population, *, n_answers: int, seed: int) -> "Check":
        strata = population.stratify()
        n_finds = sum(len(marks) for marks in population.finds.values())
        n_held_out_finds = sum(outcome.found for outcome in population.held_out)

        sample_sizes = dict(_SAMPLE_SIZES)
        heaviest_miss = max(_HEAVIEST_MISS * (n_finds + n_held_out_finds), 1)
        if len(strata[Stratum.REST]) > sample_sizes[Stratum.REST] * heaviest_miss:
            # With a rare type, no sample of this size can say what the rest hides, so nobody is asked to read it.
            sample_sizes[Stratum.REST] = 0

        rng = random.Random(seed)
        items = []
        for stratum, numbers in strata.items():
            for number in rng.sample(numbers, min(sample_sizes[stratum], len(numbers))):
                items.append(CheckItem(number, stratum, population.finds[number]))
        rng.shuffle(items)
        return cls(
            n_answers=n_answers,
            n_finds=n_finds,
            sizes=[len(numbers) for numbers in strata.values()],
            items=items,
            held_out=[outcome for outcome in population.held_out if outcome.found or outcome.missed],
            n_fold_finds=population.n_fold_finds,
        )

    @classmethod
    def load(cls, database: Database, taught: TaughtType) -> "Check | None":
        """The type's latest check, if it has had one."""
        stored = database.value("SELECT sample FROM checks WHERE type = ?", taught.id)
        if stored is None:
            return None
        try:
            return cls._from_fields(json.loads(stored))
        except (KeyError, TypeError, ValueError) as error:
            raise edited(str(database.path), "a check cannot be read") from error

    @classmethod
    def _from_fields(cls, fields: Mapping[str, Any]) -> "Check":
        held_out = [Outcome(*counts) for counts in fields.get("held_out", ())]
        items = []
        for number, stratum, finds in fields["items"]:
            marks = tuple((start, end) for start, end in finds)
            items.append(CheckItem(number, Stratum(stratum), marks))
        return cls(
            n_answers=fields["n_answers"],
            n_finds=fields["n_finds"],
            sizes=fields["sizes"],
            items=items,
            held_out=held_out,
            n_fold_finds=fields.get("n_fold_finds", sum(outcome.found for outcome in held_out)),
        )

    def save(self, database: Database, taught: TaughtType) -> None:
        database.rows("INSERT OR REPLACE INTO checks VALUES (?, ?)", taught.id, json.dumps(asdict(self)))

    @property
    def is_empty(self) -> bool:
        return not self.n_finds and not any(outcome.found for outcome in self.held_out)

    def result(self, answers: Mapping[int, Marks]) -> dict[str, Any]:
        """Counts and percentages from the items that are answered so far. A figure that they cannot give is `None`."""
        samples: dict[Stratum, list[Outcome]] = {stratum: [] for stratum in Stratum}
        for item in self.items:
            if item.sentence in answers:
                samples[item.stratum].append(Outcome.of(item.finds, answers[item.sentence]))
        answered = [outcome for sample in samples.values() for outcome in sample]
        outcomes = [*answered, *self.held_out]
        result: dict[str, Any] = {
            "after": self.n_answers,
            "size": len(self.items),
            "answered": len(answered),
            "finds": sum(outcome.found for outcome in outcomes),
            "right": sum(outcome.right for outcome in outcomes),
            "missed": sum(outcome.missed for outcome in outcomes),
            "precision": None,
            "recall": None,
            "withheld": None,
        }
        if not result["finds"] or (self.n_finds and not samples[Stratum.FOUND]):
            return result

        rng = np.random.default_rng(0)
        found, right = self._simulate_all_finds(samples[Stratum.FOUND], rng)
        result["precision"] = self._describe(right / found, rng)
        if all(samples[stratum] for stratum in Stratum if self.sizes[stratum]):
            missed = self._simulate_all_misses(samples, rng)
            recall = np.divide(right, right + missed, out=np.zeros_like(right), where=right > 0)
            result["recall"] = self._describe(recall, rng)
        if len(answered) == len(self.items):
            result["withheld"] = _explain_missing(result)
        return result

    def _describe(self, share: np.ndarray, rng: np.random.Generator) -> dict[str, float] | None:
        n_all_finds = self.n_finds + sum(outcome.found for outcome in self.held_out)
        spread = _FOLD_SPREAD * (self.n_fold_finds / n_all_finds) ** 0.5
        interval = describe_interval(widen(share, spread, rng))
        return interval if interval["high"] - interval["low"] <= _WIDEST else None

    def _simulate_all_finds(self, sample: Sequence[Outcome], rng: np.random.Generator) -> np.ndarray:
        """The whole population's finds, and the right ones among them."""
        parts = []
        if self.n_finds:
            parts.append(simulate_finds(self.n_finds, sample, rng))
        n_held_out_finds = sum(outcome.found for outcome in self.held_out)
        if n_held_out_finds:
            parts.append(simulate_finds(n_held_out_finds, self.held_out, rng))
        return np.sum(parts, axis=0)

    def _simulate_all_misses(
        self, samples: Mapping[Stratum, Sequence[Outcome]], rng: np.random.Generator
    ) -> np.ndarray:
        """The whole population's misses. Each sample is scaled up to the size of its stratum."""
        parts = []
        for stratum, sample in samples.items():
            if self.sizes[stratum]:
                parts.append(self.sizes[stratum] / len(sample) * simulate_misses(sample, rng))
        parts.append(simulate_misses(self.held_out, rng))
        return np.sum(parts, axis=0)


def _explain_missing(result: Mapping[str, Any]) -> str | None:
    if result["precision"] is None:
        return (
            f"{result['right']} of {result['finds']} finds were right, but too few are in sentences that the model has "
            "not learned from to tell its precision on new text. Add more text, and check again."
        )
    if result["recall"] is None:
        return "A sample of this size cannot tell how many mentions are missed, as is usual for a rare type."
    return None
