"""Choose each type's threshold from annotated documents: for the best F1, or for a wanted recall or precision."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

from evertag.errors import EvertagError
from evertag.evaluation.scoring import Score, judge, score, wilson_interval
from evertag.text.documents import Document, annotated_types

MIN_SUPPORT = 10
"""With fewer examples than this, a type keeps the threshold that it has."""
AMPLE_SUPPORT = 50
"""With fewer than this, a rate measured on them can be off by 14 points or more."""
_MIN_PREDICTED = 5  # a precision over fewer entities than this is luck
_Z = 1.96 * math.sqrt(2)  # 95%, for the gap between two samples of one size: these documents, and the next


class Goal(NamedTuple):
    """`rate` is "f1", "recall" or "precision". F1 has no `target`: it is made as high as can be."""

    rate: str = "f1"
    target: float | None = None


@dataclass(frozen=True)
class Choice:
    """One type's tuning. `threshold` is `None` where the type keeps the one that it has."""

    goal: Goal
    threshold: float | None
    before: Score
    after: Score

    @property
    def status(self) -> str:
        """A target is "uncertain" if these documents reach it, but are too few to promise it of other text.

        Out of reach, the threshold is the one that comes nearest, so `after` is what is within reach.
        """
        if self.before.support < MIN_SUPPORT:
            return "too_little_data"
        if self.goal.target and getattr(self.after, self.goal.rate) < self.goal.target:
            return "out_of_reach"
        if self.goal.target and _interval(self.after, self.goal.rate)[0] < self.goal.target:
            return "uncertain"
        return "unchanged" if self.threshold is None else "tuned"

    @property
    def interval(self) -> tuple[float, float] | None:
        """Where the rate that has a target is likely to fall on as much other text."""
        n = self.after.support if self.goal.rate == "recall" else self.after.predicted
        return _interval(self.after, self.goal.rate) if self.goal.target and n else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "goal": self.goal.rate,
            "target": self.goal.target,
            "status": self.status,
            "threshold": self.threshold,
            "before": self.before.to_dict(),
            "after": self.after.to_dict(),
            "interval": self.interval and list(self.interval),
        }


@dataclass(frozen=True)
class Tuning:
    """`unannotated` are the model's types that the documents say nothing about."""

    types: dict[str, Choice]
    unannotated: tuple[str, ...]

    @property
    def thresholds(self) -> dict[str, float]:
        """Only those that change."""
        return {name: choice.threshold for name, choice in self.types.items() if choice.threshold is not None}

    def measured(self, after: Mapping[str, Score]) -> "Tuning":
        """With the tuned model's own scores, which differ from those foreseen where types compete for words."""
        return replace(self, types={name: replace(choice, after=after[name]) for name, choice in self.types.items()})

    def to_dict(self) -> dict[str, Any]:
        types = {name: choice.to_dict() for name, choice in self.types.items()}
        return {"types": types, "unannotated": list(self.unannotated)}


def choose_thresholds(
    gold: Sequence[Document],
    *,
    current: Iterable[Document],
    candidates: Iterable[Document],
    types: Sequence[str],
    recall: Mapping[str, float] | None = None,
    precision: Mapping[str, float] | None = None,
) -> Tuning:
    """A type with no target gets the best F1. Bad targets are refused before any prediction is asked for.

    Args:
        current: The documents as the model tags them now.
        candidates: The same, at a very low threshold. An entity with no score passes any threshold.
        types: The model's.
        recall: Percentages, by type. So is `precision`.
    """
    goals = _goals(gold, types, {"recall": recall or {}, "precision": precision or {}})
    before = score(gold, current).types
    outcomes = defaultdict(list)
    for entity, correct in judge(gold, candidates):
        outcomes[entity.type].append((1.0 if entity.score is None else entity.score, correct))
    choices = {
        name: _choose(goal, _cuts(outcomes[name], before[name].support), before[name]) for name, goal in goals.items()
    }
    return Tuning(choices, tuple(name for name in types if name not in goals))


def _goals(gold: Sequence[Document], types: Sequence[str], wanted: dict[str, Mapping[str, float]]) -> dict[str, Goal]:
    annotated = annotated_types(gold)
    goals = {name: Goal() for name in types if name in annotated}
    if not goals:
        raise EvertagError(
            f"The data is annotated for {', '.join(annotated) or 'no type'}, and the model's types are "
            f"{', '.join(types)}. Give data that marks some of those, or match the names with --rename."
        )
    for rate, targets in wanted.items():
        for name, target in targets.items():
            place = f"--{rate} {name}={target}"
            if name not in types:
                raise EvertagError(f"{place}: the model has no such type. Choose one of: {', '.join(types)}.")
            if name not in goals:
                raise EvertagError(f"{place}: the data is not annotated for {name}. Give data that marks it.")
            if not (isinstance(target, int | float) and 1 < target <= 100):  # 0.9 is a share, given by mistake
                raise EvertagError(f"{place}: a target is a percentage, over 1 and up to 100. Write 90 for 90%.")
            if goals[name].target:
                raise EvertagError(f"{place}: {name} has a recall target too, and only one threshold. Give one target.")
            goals[name] = Goal(rate, target)
    return goals


class _Cut(NamedTuple):
    """What any threshold over `below`, and up to `lowest`, keeps."""

    lowest: float
    below: float
    score: Score

    @property
    def middle(self) -> float:
        return (self.lowest + self.below) / 2


def _cuts(outcomes: Iterable[tuple[float, bool]], support: int) -> list[_Cut]:
    """From the strictest down. Entities of equal score stand or fall together."""
    levels = []
    scores = []
    correct = 0
    predicted = 0
    for level, tied in groupby(sorted(outcomes, reverse=True), key=lambda outcome: outcome[0]):
        for _, right in tied:
            correct = correct + right
            predicted = predicted + 1
        levels.append(level)
        scores.append(Score(correct, predicted, support))
    return [_Cut(*parts) for parts in zip(levels, levels[1:] + levels[-1:], scores, strict=True)]


def _choose(goal: Goal, cuts: Sequence[_Cut], before: Score) -> Choice:
    if before.support < MIN_SUPPORT or not (cuts and cuts[-1].score.correct):
        return Choice(goal, None, before, before)
    if goal.target is None:
        best = max(cuts, key=lambda cut: cut.score.f1)
        if best.score.f1 <= before.f1:
            return Choice(goal, None, before, before)
        threshold = best.middle
    else:
        threshold = _for_target(cuts, goal.rate, goal.target)
    threshold = round(threshold, 6)  # scores have four places
    kept = [cut for cut in cuts if cut.lowest >= threshold] or cuts[:1]
    return Choice(goal, threshold, before, kept[-1].score)


def _interval(counts: Score, rate: str) -> tuple[float, float]:
    """Wilson's, in percent."""
    low, high = wilson_interval(counts.correct, counts.support if rate == "recall" else counts.predicted, _Z)
    return round(100 * low, 2), round(100 * high, 2)


def _for_target(cuts: Sequence[_Cut], rate: str, target: float) -> float:
    """The threshold at which even the low end of the rate's interval reaches the target, at the least cost.

    If there is none, it is the one that reaches the target here with the highest low end, or else comes nearest.
    """
    if rate == "precision":
        cuts = [cut for cut in cuts if cut.score.predicted >= _MIN_PREDICTED] or cuts[-1:]

    def safety(cut: _Cut) -> tuple[float, float]:
        return min(getattr(cut.score, rate), target), _interval(cut.score, rate)[0]

    safe = [cut for cut in cuts if _interval(cut.score, rate)[0] >= target]
    if not safe:
        return max(cuts, key=safety).middle
    return (safe[0] if rate == "recall" else max(safe, key=lambda cut: cut.score.correct)).middle
