"""What a person said of one sentence and one type."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from evertag.errors import EvertagError
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.topics import Topic, Topics
from evertag.text.documents import Document, Entity, Span

Marks = tuple[Span, ...]
"""In order, as offsets into a sentence."""


@dataclass(frozen=True)
class Answer:
    """`suggested` is what was filled in when the sentence was first shown, and `None` for an imported answer."""

    sentence: int
    marks: Marks
    suggested: Marks | None = None


class Answers:
    def __init__(self, database: Database, topics: Topics) -> None:
        self._database, self._topics = database, topics

    def of(self, topic: Topic) -> list[Answer]:
        """In the order first given."""
        rows = self._database.rows(
            "SELECT sentence, spans, suggested FROM answers WHERE type = ? ORDER BY id", topic.id
        )
        return [Answer(number, _marks(spans), suggested and _marks(suggested)) for number, spans, suggested in rows]

    def get(self, topic: Topic, sentence: int) -> Marks | None:
        spans = self._database.value("SELECT spans FROM answers WHERE type = ? AND sentence = ?", topic.id, sentence)
        return spans and _marks(spans)

    def put(self, topic: Topic, answer: Answer) -> None:
        """A changed answer keeps its place in the order, and what was first suggested."""
        if self.get(topic, answer.sentence) == answer.marks:
            return
        self._database.rows(
            "INSERT INTO answers (type, sentence, spans, suggested) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (type, sentence) DO UPDATE SET spans = excluded.spans",
            *(topic.id, answer.sentence, json.dumps(answer.marks)),
            None if answer.suggested is None else json.dumps(answer.suggested),
        )
        self._database.rows("DELETE FROM skips WHERE type = ? AND sentence = ?", topic.id, answer.sentence)
        self._topics.touch(topic)

    def remove(self, topic: Topic, sentence: int) -> None:
        self._database.rows("DELETE FROM answers WHERE type = ? AND sentence = ?", topic.id, sentence)
        self._topics.touch(topic)

    def skip(self, topic: Topic, sentence: int) -> None:
        self._database.rows("INSERT OR REPLACE INTO skips (type, sentence) VALUES (?, ?)", topic.id, sentence)

    def skipped(self, topic: Topic) -> list[int]:
        return [n for (n,) in self._database.rows("SELECT sentence FROM skips WHERE type = ? ORDER BY id", topic.id)]


def _marks(stored: str) -> Marks:
    return tuple((start, end) for start, end in json.loads(stored))


def marks_of(entities: Iterable[Entity], name: str) -> Marks:
    return tuple(sorted((entity.start, entity.end) for entity in entities if entity.type == name))


def string_of(entity: Entity) -> str:
    """As a rule has it: with single spaces."""
    return " ".join(entity.text.split())


def marked(sentence: Document, name: str, marks: Sequence[Span]) -> Document:
    """The sentence, annotated for one type."""
    entities = tuple(Entity(start, end, name, sentence.text[start:end]) for start, end in marks)
    return replace(sentence, entities=entities, types=(name,))


def checked_marks(text: str, name: str, entities: Iterable[Entity]) -> Marks:
    found = set()
    for entity in entities:
        if not isinstance(entity, Entity) or entity.type != name:
            raise EvertagError(f"An answer about {name} cannot hold {entity!r}. Give Entity values of that type only.")
        if not 0 <= entity.start < entity.end <= len(text) or text[entity.start : entity.end].isspace():
            raise EvertagError(
                f"The mention {entity.start}-{entity.end} is empty, or outside its text of {len(text)} characters. "
                "Offsets count code points, end exclusive."
            )
        found.add((int(entity.start), int(entity.end)))
    marks = tuple(sorted(found))
    for (start, end), (later, last) in pairwise(marks):
        if later < end:
            raise EvertagError(f"The mentions {start}-{end} and {later}-{last} overlap. Keep one of them.")
    return marks
