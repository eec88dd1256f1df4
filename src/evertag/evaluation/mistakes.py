"""What lies behind the scores: each mistake, its kind and its context."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evertag.text.documents import Document, Entity, Span

KINDS = {"missed": "Missed", "spurious": "Spurious", "wrong_boundary": "Wrong boundary", "wrong_type": "Wrong type"}
_CONTEXT = 50  # characters on either side
_LONGEST_STUB = 15  # a cut word is dropped up to this length; a longer one may be a script without spaces


@dataclass(frozen=True)
class Verdict:
    """One document's predictions, set against its annotations.

    Attributes:
        judged: The predictions that count, and whether each is right.
        unjudged: Those that the annotations say nothing about.
        unfound: The annotations that no prediction equals, widened to whole words.
    """

    document: Document
    judged: list[tuple[Entity, bool]]
    unjudged: list[Entity]
    unfound: list[Entity]


@dataclass(frozen=True)
class Mistake:
    """An annotation that was not found, a prediction that is not right, or one of each on the same words.

    Attributes:
        expected: The annotation. A spurious entity has none.
        found: The prediction. A missed entity has none.
        instead: For a missed entity, a prediction on its words that the scores do not count, if there is one.
        index: The document's position among those evaluated, from 0.
    """

    expected: Entity | None
    found: Entity | None
    instead: Entity | None
    index: int
    document: Document = field(repr=False)

    @property
    def kind(self) -> str:
        if self.expected and self.found:
            return "wrong_boundary" if self.expected.type == self.found.type else "wrong_type"
        return "missed" if self.expected else "spurious"

    @property
    def place(self) -> str:
        return self.document.place or f"document {self.index + 1}"

    @property
    def span(self) -> Span:
        entities = [entity for entity in (self.expected, self.found, self.instead) if entity]
        return min(entity.start for entity in entities), max(entity.end for entity in entities)

    @property
    def context(self) -> Span:
        """The stretch of text to show. Where there are spaces, it cuts no word."""
        (start, end) = self.span
        text = self.document.text
        left = max(start - _CONTEXT, 0)
        right = min(end + _CONTEXT, len(text))
        if left and (gap := re.search(r"\s+", text[left - 1 : left + _LONGEST_STUB])):
            left += gap.end() - 1
        if right < len(text) and (gap := re.search(r"\s+\S*$", text[right - _LONGEST_STUB : right + 1])):
            right += gap.start() - _LONGEST_STUB
        return left, right

    def excerpt(self, entity: Entity) -> Document:
        """The context, with one of this mistake's entities marked in it."""
        (left, right) = self.context
        text = self.document.text
        opening = "… " if left > 0 else ""
        closing = " …" if right < len(text) else ""
        shift = len(opening) - left
        moved = replace(entity, start=entity.start + shift, end=entity.end + shift)
        return Document(opening + text[left:right] + closing, (moved,))

    def to_dict(self) -> dict[str, Any]:
        entities = {"expected": self.expected, "found": self.found, "instead": self.instead}
        left, right = self.context
        return {
            "kind": self.kind,
            **{name: entity and entity.to_dict() for name, entity in entities.items()},
            "index": self.index,
            "place": self.place,
            "context": self.document.text[left:right],
            "context_start": left,
        }


@dataclass
class Confusion:
    """What became of one type's annotations, and how many of its predictions are spurious."""

    correct: int = 0
    missed: int = 0
    wrong_boundary: int = 0
    taken_for: Counter[str] = field(default_factory=Counter)
    spurious: int = 0


def confusion(mistakes: Iterable[Mistake], correct: dict[str, int]) -> dict[str, Confusion]:
    """`correct` has every type that was scored."""
    rows = {name: Confusion(n) for name, n in correct.items()}
    for mistake in mistakes:
        expected = mistake.expected
        found = mistake.found
        if expected and found and expected.type != found.type:
            rows[expected.type].taken_for[found.type] += 1
        elif expected and found:
            rows[expected.type].wrong_boundary += 1
        elif expected:
            rows[expected.type].missed += 1
        elif found:
            rows[found.type].spurious += 1
    return rows


def grouped(mistakes: Iterable[Mistake]) -> dict[str, list[list[Mistake]]]:
    """By kind, then by repeats of the same words and types. At both levels the commonest come first."""
    kinds: dict[str, dict[Any, list[Mistake]]] = {kind: defaultdict(list) for kind in KINDS}
    for mistake in mistakes:
        same = tuple(entity and (entity.type, entity.text) for entity in (mistake.expected, mistake.found))
        kinds[mistake.kind][same].append(mistake)
    repeats = {kind: sorted(groups.values(), key=len, reverse=True) for kind, groups in kinds.items()}
    return dict(sorted(repeats.items(), key=lambda item: -sum(map(len, item[1]))))


def find_mistakes(verdicts: Iterable[Verdict]) -> list[Mistake]:
    """In the order of `grouped`. Each unfound annotation and each wrong prediction is in exactly one."""
    found = (mistake for index, verdict in enumerate(verdicts) for mistake in _mistakes(verdict, index))
    return [mistake for groups in grouped(found).values() for group in groups for mistake in group]


def _mistakes(verdict: Verdict, index: int) -> list[Mistake]:
    document = verdict.document
    unfound = verdict.unfound
    wrong = [entity for entity, correct in verdict.judged if not correct]
    pairs = _pair(unfound, wrong)
    others = _pair(unfound, verdict.unjudged)

    def mistake(*entities: Entity | None) -> Mistake:
        expected, found, instead = (e and replace(e, text=document.text[e.start : e.end]) for e in entities)
        return Mistake(expected, found, instead, index, document)

    mistakes = [mistake(None, wrong[j], None) for j in sorted(set(range(len(wrong))).difference(pairs.values()))]
    for i, expected in enumerate(unfound):
        if i in pairs:
            mistakes.append(mistake(expected, wrong[pairs[i]], None))
        else:
            mistakes.append(mistake(expected, None, verdict.unjudged[others[i]] if i in others else None))
    return sorted(mistakes, key=lambda one: one.span)


def _pair(expected: Sequence[Entity], found: Sequence[Entity]) -> dict[int, int]:
    """One to one, by position. The same span comes first, then the same type, then the longest overlap."""

    def likeness(pair: tuple[int, int]) -> tuple[bool, bool, int]:
        a = expected[pair[0]]
        b = found[pair[1]]
        return (a.start, a.end) == (b.start, b.end), a.type == b.type, min(a.end, b.end) - max(a.start, b.start)

    pairs: dict[int, int] = {}
    taken = set()
    for i, j in sorted(_overlapping(expected, found), key=likeness, reverse=True):
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return pairs


def _overlapping(*sides: Sequence[Entity]) -> Iterator[tuple[int, int]]:
    """The positions of each overlapping pair from two sides, in one sweep: a book has too many to try every pair."""
    begun: list[list[int]] = [[], []]
    starts = sorted((entity.start, side, i) for side in (0, 1) for i, entity in enumerate(sides[side]))
    for start, side, i in starts:
        other = 1 - side
        begun[other] = [j for j in begun[other] if sides[other][j].end > start]
        yield from ((j, i) if side else (i, j) for j in begun[other])
        begun[side].append(i)
