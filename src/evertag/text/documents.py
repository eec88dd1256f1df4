"""Spans over text: the one form that annotations and predictions take inside evertag."""

import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from evertag.errors import EvertagError

Span = tuple[int, int]
"""Start and exclusive end."""


@dataclass(frozen=True, slots=True)
class Entity:
    """A typed span. Offsets are code points, end exclusive. Annotations have no score.

    From a model that has rules, `source` says what found it: "terms", "pattern" or "model". `name` is the clean name
    of the term that matched, if its list gave one.
    """

    start: int
    end: int
    type: str
    text: str = ""
    score: float | None = None
    source: str | None = field(default=None, kw_only=True, compare=False)
    name: str | None = field(default=None, kw_only=True, compare=False)

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"start": self.start, "end": self.end, "type": self.type, "text": self.text}
        if self.score is not None:
            record["score"] = self.score
        if self.source is not None:
            record["source"] = self.source
        if self.name is not None:
            record["name"] = self.name
        return record


@dataclass(frozen=True, slots=True)
class Document:
    """A text and what is known about it.

    Attributes:
        entities: In order of their starts. Only entities of different types may overlap.
        words: Offsets of the words where the source gave them. Otherwise evertag splits the text.
        types: The types this document is annotated for: unmarked words are known not to be of these types, and
            nothing is known about other types. `None` means the types found in the documents it is passed with.
        types_inferred: Nobody stated `types`: they are those that its file has marks of.
        unknown: Stretches of text that nobody judged. They are neither learned as O nor scored.
        extra: Other keys of the source record, such as `id`.
        place: Where it was read, for messages: "train.conll, line 212".
    """

    text: str
    entities: tuple[Entity, ...] = ()
    words: tuple[Span, ...] | None = field(default=None, kw_only=True)
    types: tuple[str, ...] | None = field(default=None, kw_only=True)
    types_inferred: bool = field(default=False, kw_only=True, compare=False, repr=False)
    unknown: tuple[Span, ...] = field(default=(), kw_only=True)
    extra: Mapping[str, Any] = field(default_factory=dict, kw_only=True, compare=False)
    place: str = field(default="", kw_only=True, compare=False)

    def __post_init__(self) -> None:
        """Lists become tuples, and one type's name stands for a list of it."""
        if not isinstance(self.text, str):
            raise EvertagError(f"A Document's text is of type {type(self.text).__name__}. Give a string.")
        if not isinstance(self.extra, Mapping):
            raise EvertagError(f"A Document's extra is of type {type(self.extra).__name__}. Give a dict.")
        if isinstance(self.types, str):
            object.__setattr__(self, "types", (self.types,))
        for name, (fits, example) in _PARTS.items():
            given = getattr(self, name)
            if given is None and name in ("words", "types"):
                continue
            items = tuple(given) if isinstance(given, Iterable) and not isinstance(given, Mapping) else (None,)
            # Words and types come by the thousand, in every copy of a document, so the first speaks for the rest.
            if not all(map(fits, items[:1] if name in ("words", "types") else items)):
                raise EvertagError(
                    f"A Document's {name} cannot be {reprlib.repr(given)}. Give a list, as in {example}."
                )
            object.__setattr__(self, name, items)


def _is_span(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and all(hasattr(end, "__index__") for end in item)


def _is_entity(item: Any) -> bool:
    return isinstance(item, Entity) and _is_span((item.start, item.end)) and isinstance(item.type, str)


_PARTS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "entities": (_is_entity, '[Entity(10, 20, "DRUG")]'),
    "words": (_is_span, "[(0, 4), (5, 9)], the offsets of each word"),
    "types": (lambda item: isinstance(item, str), '["DRUG"]'),
    "unknown": (_is_span, "[(0, 4)]"),
}


@lru_cache(maxsize=1 << 15)
def _shared(span: Span) -> Span:
    """Sentences have the same few thousand offsets. Sharing them halves the memory that a corpus takes."""
    return span


def join_words(words: Sequence[str]) -> tuple[str, tuple[Span, ...]]:
    """The words joined by one space, and each word's offsets in that text."""
    offsets, start = [], 0
    for word in words:
        offsets.append(_shared((start, start + len(word))))
        start += len(word) + 1
    return " ".join(words), tuple(offsets)


def annotated_types(documents: Iterable[Document]) -> tuple[str, ...]:
    """Every type that some document is annotated for, sorted."""
    documents = list(documents)
    found = {entity.type for document in documents if document.types is None for entity in document.entities}
    return tuple(sorted(found.union(*distinct_scopes(documents).values())))


def distinct_scopes(documents: Iterable[Document]) -> dict[int, frozenset[str]]:
    """Each value of `types` by its id. The documents of a file share one, which may hold thousands of names."""
    scopes = {id(document.types): document.types or () for document in documents}
    return {key: frozenset(names) for key, names in scopes.items()}
