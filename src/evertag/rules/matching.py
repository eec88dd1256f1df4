"""Apply the packs' rules to a tagged document.

A never string overrules terms and patterns, and those overrule what was learned.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from evertag.rules.patterns import compile_pattern
from evertag.rules.rule_set import Rules
from evertag.rules.terms import Terms
from evertag.rules.text import Text
from evertag.text.documents import Document, Entity

Overlaps = bool | Literal["all"]
"""Which entities may overlap: none; those of different types; or all, so that a rule displaces nothing."""


class Ruling:
    """Every type's rules, compiled. They are given by type."""

    def __init__(self, rules: Mapping[str, Rules]) -> None:
        self._never = {name: Terms(of_type.never) for name, of_type in rules.items() if of_type.never}
        self._terms = {name: Terms(of_type.terms) for name, of_type in rules.items() if of_type.terms}
        self._names = {name: dict(of_type.names) for name, of_type in rules.items()}
        self._patterns = [
            (name, compile_pattern(source)) for name, of_type in rules.items() for source in of_type.patterns
        ]

    def apply(self, document: Document, *, overlaps: Overlaps = False) -> Document:
        """`document` has the learned entities."""
        if not (self._never or self._terms or self._patterns):
            return document
        text = Text(document.text)
        learned = [replace(entity, source="model") for entity in document.entities]
        also_learned = {(entity.start, entity.end, entity.type) for entity in learned}

        def precedence(match: Entity) -> tuple[int, int, bool, str]:
            """Where two types' rules match the same words, the one that the model also finds there has them."""
            is_only_a_rule = (match.start, match.end, match.type) not in also_learned
            return -(match.end - match.start), match.start, is_only_a_rule, match.type

        kept = self._drop_forbidden(text, [*sorted(self._match(text), key=precedence), *learned])
        if overlaps != "all":
            kept = _drop_overlapping(kept, len(document.text), by_type=bool(overlaps))
        entities = (replace(entity, text=document.text[entity.start : entity.end]) for entity in kept)
        return replace(document, entities=tuple(sorted(entities, key=lambda e: (e.start, -e.end, e.type))))

    def _match(self, text: Text) -> Iterator[Entity]:
        for name, terms in self._terms.items():
            for (start, end), term in terms.match(text).items():
                yield Entity(start, end, name, score=1.0, source="terms", name=self._names[name].get(term))
        for name, pattern in self._patterns:
            for start, end in pattern.find(text):
                yield Entity(start, end, name, score=1.0, source="pattern")

    def _drop_forbidden(self, text: Text, entities: list[Entity]) -> Iterator[Entity]:
        """A never string also rules out what lies within it: with "Big Apple", the term "Apple" there."""
        reaches = {}
        for name in self._never.keys() & {entity.type for entity in entities}:
            reach = np.zeros(len(text.text), np.int64)
            for start, end in self._never[name].find(text):
                reach[start] = max(reach[start], end)
            reaches[name] = np.maximum.accumulate(reach)
        return (e for e in entities if e.type not in reaches or reaches[e.type][e.start] < e.end)


def _drop_overlapping(entities: Iterable[Entity], length: int, *, by_type: bool) -> Iterator[Entity]:
    """The earlier of two entities keeps its characters."""
    taken: dict[str, bytearray] = {}
    for entity in entities:
        group = entity.type if by_type else ""
        if group not in taken:
            taken[group] = bytearray(length)
        if taken[group].find(1, entity.start, entity.end) < 0:
            taken[group][entity.start : entity.end] = b"\1" * (entity.end - entity.start)
            yield entity
