"""Spans over text: the one form that annotations and predictions take inside evertag."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Span = tuple[int, int]
"""Start and exclusive end."""


@dataclass(frozen=True, slots=True)
class Entity:
    """A typed span. Offsets are code points, end exclusive. Annotations have no score."""

    start: int
    end: int
    type: str
    text: str = ""
    score: float | None = None

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"start": self.start, "end": self.end, "type": self.type, "text": self.text}
        if self.score is not None:
            record["score"] = self.score
        return record


@dataclass(frozen=True, slots=True)
class Document:
    """A text and what is known about it.

    Attributes:
        entities: In order of their starts. Only entities of different types may overlap.
        words: Offsets of the words where the source gave them. Otherwise evertag splits the text.
        types: The types this document is annotated for: unmarked words are known not to be of these types, and
            nothing is known about other types. `None` means the types found in the documents it is passed with.
        unknown: Stretches of text that nobody judged. They are neither learned as O nor scored.
        extra: Other keys of the source record, such as `id`.
        place: Where it was read, for messages: "train.conll, line 212".
    """

    text: str
    entities: tuple[Entity, ...] = ()
    words: tuple[Span, ...] | None = field(default=None, kw_only=True)
    types: tuple[str, ...] | None = field(default=None, kw_only=True)
    unknown: tuple[Span, ...] = field(default=(), kw_only=True)
    extra: Mapping[str, Any] = field(default_factory=dict, kw_only=True, compare=False)
    place: str = field(default="", kw_only=True, compare=False)


def join_words(words: Sequence[str]) -> tuple[str, tuple[Span, ...]]:
    """The words joined by one space, and each word's offsets in that text."""
    offsets, start = [], 0
    for word in words:
        offsets.append((start, start + len(word)))
        start += len(word) + 1
    return " ".join(words), tuple(offsets)


def annotated_types(documents: Iterable[Document]) -> tuple[str, ...]:
    """Every type that some document is annotated for, sorted."""
    found: set[str] = set()
    for document in documents:
        found.update(document.types if document.types is not None else (e.type for e in document.entities))
    return tuple(sorted(found))
