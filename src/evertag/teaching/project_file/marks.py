"""Marks: where one type's mentions stand in a sentence. An answer is stored as its marks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

from evertag.errors import EvertagError
from evertag.text.documents import Document, Entity, Span

Marks = tuple[Span, ...]
"""Offsets into a sentence, in order."""


def marks_of(entities: Iterable[Entity], type_name: str) -> Marks:
    return tuple(sorted((entity.start, entity.end) for entity in entities if entity.type == type_name))


def annotate(sentence: Document, type_name: str, marks: Sequence[Span]) -> Document:
    """Return the sentence with these marks as its entities, annotated for this type alone."""
    entities = tuple(Entity(start, end, type_name, sentence.text[start:end]) for start, end in marks)
    return replace(sentence, entities=entities, types=(type_name,))


def check_marks(text: str, entities: Iterable[Entity]) -> Marks:
    """Return the entities' marks. Refuse entities that lie outside the text, or overlap."""
    spans = set()
    for entity in entities:
        if not 0 <= entity.start < entity.end <= len(text) or text[entity.start : entity.end].isspace():
            raise EvertagError(
                f"The mention {entity.start}-{entity.end} is empty, or outside its text of {len(text)} characters. "
                "Offsets count code points, end exclusive."
            )
        spans.add((int(entity.start), int(entity.end)))
    marks = tuple(sorted(spans))
    for (start, end), (next_start, next_end) in pairwise(marks):
        if next_start < end:
            raise EvertagError(f"The mentions {start}-{end} and {next_start}-{next_end} overlap. Keep one of them.")
    return marks


def check_marks_by_type(text: str, type_names: Sequence[str], entities: Iterable[Entity]) -> dict[str, Marks]:
    """Return each type's marks. Mentions of different types may overlap."""
    by_type: dict[str, list[Entity]] = {name: [] for name in type_names}
    for entity in entities:
        if not isinstance(entity, Entity) or entity.type not in by_type:
            which = "that type" if len(type_names) == 1 else "those types"
            raise EvertagError(
                f"An answer about {', '.join(type_names)} cannot hold {entity!r}. Give Entity values of {which} only."
            )
        by_type[entity.type].append(entity)
    return {name: check_marks(text, of_type) for name, of_type in by_type.items()}


def move_marks(marks: Marks, source: str, target: str) -> Marks:
    """Return the marks of `source` as offsets into `target`, which is the same sentence written a little otherwise."""
    if source == target:
        return marks
    source_offsets = [offset for offset, character in enumerate(source) if not character.isspace()]
    target_offsets = [offset for offset, character in enumerate(target) if not character.isspace()]
    pairs = _pair_characters("".join(source.split()), "".join(target.split()))
    moves = {source_offsets[in_source]: target_offsets[in_target] for in_source, in_target in pairs}
    moved = []
    for start, end in marks:
        offsets = [moves[offset] for offset in range(start, end) if offset in moves]
        if not offsets:
            raise EvertagError(
                f"{source[start:end]!r} is not in the project's sentence {target[:60]!r}. Leave the sentence as it was."
            )
        moved.append((offsets[0], offsets[-1] + 1))
    return tuple(moved)


def _pair_characters(first: str, second: str) -> list[tuple[int, int]]:
    """The positions in each string of the characters that they share."""
    if first == second:
        return [(position, position) for position in range(len(first))]
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    return [(block.a + step, block.b + step) for block in blocks for step in range(block.size)]
