"""Apply the packs' rules to a tagged document: never beats terms and patterns, which beat what was learned."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from evertag.rules.patterns import Pattern
from evertag.rules.rule_set import Rules
from evertag.rules.terms import Terms, Text
from evertag.text.documents import Document, Entity

Overlaps = bool | Literal["all"]
"""Which entities may overlap: none; those of different types; or all, so that a rule displaces nothing."""


class Ruling:
    """`rules` are by type."""

    def __init__(self, rules: Mapping[str, Rules]) -> None:
        self._never = {name: Terms(own.never) for name, own in rules.items() if own.never}
        self._finders: list[tuple[str, str, Terms | Pattern]] = [
            *((name, "terms", Terms(own.terms)) for name, own in rules.items() if own.terms),
            *((name, "pattern", Pattern(source)) for name, own in rules.items() for source in own.patterns),
        ]

    def apply(self, document: Document, *, overlaps: Overlaps = False) -> Document:
        """`document` has the learned entities."""
        if not self._never and not self._finders:
            return document
        text, learned = Text(document.text), [replace(entity, source="model") for entity in document.entities]
        agreed = {(entity.start, entity.end, entity.type) for entity in learned}
        # Where two types' rules match the same words, the one that the model also finds there has them.
        ruled = sorted(
            self._matches(text),
            key=lambda e: (e.start - e.end, e.start, (e.start, e.end, e.type) not in agreed, e.type),
        )
        kept = self._allowed(text, [*ruled, *learned])
        if overlaps != "all":
            kept = _first_come(kept, len(document.text), by_type=bool(overlaps))
        entities = (replace(entity, text=document.text[entity.start : entity.end]) for entity in kept)
        return replace(document, entities=tuple(sorted(entities, key=lambda e: (e.start, -e.end, e.type))))

    def _matches(self, text: Text) -> Iterator[Entity]:
        for name, source, finder in self._finders:
            yield from (Entity(start, end, name, score=1.0, source=source) for start, end in finder.find(text))

    def _allowed(self, text: Text, entities: list[Entity]) -> Iterator[Entity]:
        """A never string also rules out what lies within it: with "Big Apple", the term "Apple" there."""
        reaches = {}
        for name in self._never.keys() & {entity.type for entity in entities}:
            reach = np.zeros(len(text.text), np.int64)
            for start, end in self._never[name].find(text):
                reach[start] = max(reach[start], end)
            reaches[name] = np.maximum.accumulate(reach)
        return (e for e in entities if e.type not in reaches or reaches[e.type][e.start] < e.end)


def _first_come(entities: Iterable[Entity], length: int, *, by_type: bool) -> Iterator[Entity]:
    taken: dict[str, bytearray] = {}
    for entity in entities:
        if (group := entity.type if by_type else "") not in taken:
            taken[group] = bytearray(length)
        if taken[group].find(1, entity.start, entity.end) < 0:
            taken[group][entity.start : entity.end] = b"\1" * (entity.end - entity.start)
            yield entity
