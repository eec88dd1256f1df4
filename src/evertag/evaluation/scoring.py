"""Precision, recall and F1 over exact spans and types."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import sqrt
from typing import Any

from evertag.evaluation.mistakes import Confusion, Mistake, Verdict, confusion, find_mistakes
from evertag.text.documents import Document, Entity, annotated_types
from evertag.text.words import covering_words, words_of

_N_BINS = 5


@dataclass(frozen=True)
class Score:
    """Counts of entities. The rates run from 0 to 100."""

    correct: int
    predicted: int
    support: int

    @property
    def precision(self) -> float:
        return 100 * self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return 100 * self.correct / max(self.support, 1)

    @property
    def f1(self) -> float:
        return 200 * self.correct / max(self.predicted + self.support, 1)

    def to_dict(self) -> dict[str, Any]:
        rates = {"precision": self.precision, "recall": self.recall, "f1": self.f1}
        return {**{name: round(rate, 2) for name, rate in rates.items()}, "support": self.support}


@dataclass(frozen=True)
class Scores:
    """A score for each type. Macro averages are over the types that were annotated or predicted at least once."""

    types: dict[str, Score]
    outcomes: Sequence[tuple[float, bool]] = field(default=(), repr=False)
    """Each judged prediction's score, and whether it was right."""
    verdicts: Sequence[Verdict] = field(default=(), repr=False, compare=False)

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """The commonest first. `to_dict` leaves them out: a model's history stores that, and holds no text."""
        return find_mistakes(self.verdicts)

    @cached_property
    def confusion(self) -> dict[str, Confusion]:
        return confusion(self.mistakes, {name: score.correct for name, score in self.types.items()})

    @property
    def micro(self) -> Score:
        scores = self.types.values()
        return Score(sum(s.correct for s in scores), sum(s.predicted for s in scores), sum(s.support for s in scores))

    @property
    def micro_f1(self) -> float:
        return self.micro.f1

    @property
    def macro_f1(self) -> float:
        return self._macro("f1")

    def _macro(self, rate: str) -> float:
        rates = [getattr(score, rate) for score in self.types.values() if score.support or score.predicted]
        return sum(rates) / max(len(rates), 1)

    def to_dict(self) -> dict[str, Any]:
        macro = {rate: round(self._macro(rate), 2) for rate in ("precision", "recall", "f1")}
        return {
            "micro_f1": round(self.micro_f1, 2),
            "macro_f1": round(self.macro_f1, 2),
            "micro": self.micro.to_dict(),
            "macro": {**macro, "support": self.micro.support},
            "types": {name: score.to_dict() for name, score in self.types.items()},
            "calibration": self._calibration(),
        }

    def _calibration(self) -> dict[str, Any]:
        """Five bins of scores, and the expected calibration error: their mean gap between score and share right."""
        bins = []
        gap = 0.0
        for i in range(_N_BINS):
            if in_bin := [outcome for outcome in self.outcomes if min(int(outcome[0] * _N_BINS), _N_BINS - 1) == i]:
                mean, right = (sum(column) / len(in_bin) for column in zip(*in_bin, strict=True))
                edges = {"from": i / _N_BINS, "to": (i + 1) / _N_BINS}
                bins.append({**edges, "entities": len(in_bin), "score": round(mean, 3), "right": round(right, 3)})
                gap += abs(mean - right) * len(in_bin) / len(self.outcomes)
        return {"error": round(gap, 3), "bins": bins}


def wilson_interval(right: int, n: int, z: float) -> tuple[float, float]:
    """For the share `right / n`, `z` standard deviations wide. With no trial it runs from 0 to 1."""
    middle = right + z**2 / 2
    reach = z * sqrt(right * (n - right) / max(n, 1) + z**2 / 4)
    return (middle - reach) / (n + z**2), (middle + reach) / (n + z**2)


def overlaps(entity: Entity, spans: Iterable[tuple[int, int]]) -> bool:
    return any(start < entity.end and entity.start < end for start, end in spans)


def verdicts(gold: Sequence[Document], predicted: Iterable[Document]) -> Iterator[Verdict]:
    """The annotations cannot judge a type that the document is not annotated for, or text marked unknown."""
    everywhere = annotated_types(gold)
    for truth, guess in zip(gold, predicted, strict=True):
        types = everywhere if truth.types is None else truth.types
        unfound = Counter(_widened(truth))
        judged = []
        unjudged = []
        for entity in guess.entities:
            if unfound[key := (entity.start, entity.end, entity.type)]:
                unfound[key] -= 1
                judged.append((entity, True))
            elif entity.type in types and not overlaps(entity, truth.unknown):
                judged.append((entity, False))
            else:
                unjudged.append(entity)
        yield Verdict(truth, judged, unjudged, [Entity(*key) for key in unfound.elements()])


def _widened(truth: Document) -> Iterator[tuple[int, int, str]]:
    """Each annotation, on whole words as in training."""
    words = words_of(truth) if truth.entities else ()
    for entity in truth.entities:
        first, stop = covering_words(words, entity.start, entity.end)
        start, end = (words[first][0], words[stop - 1][1]) if first < stop else (entity.start, entity.end)
        yield start, end, entity.type


def judge(gold: Sequence[Document], predicted: Iterable[Document]) -> Iterator[tuple[Entity, bool]]:
    """Each prediction that the annotations can judge, and whether it is right."""
    return (outcome for verdict in verdicts(gold, predicted) for outcome in verdict.judged)


def score(gold: Sequence[Document], predicted: Iterable[Document]) -> Scores:
    support = Counter(entity.type for document in gold for entity in document.entities)
    each = list(verdicts(gold, predicted))
    judged = [outcome for verdict in each for outcome in verdict.judged]
    tally = Counter((entity.type, correct) for entity, correct in judged)
    names = sorted({*annotated_types(gold), *support})
    return Scores(
        {name: Score(tally[name, True], tally[name, True] + tally[name, False], support[name]) for name in names},
        [(entity.score, correct) for entity, correct in judged if entity.score is not None],
        each,
    )
