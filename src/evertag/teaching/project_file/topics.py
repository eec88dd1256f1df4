"""The types that a project teaches. Each is a `Topic`: its name, and what was said of it besides answers."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evertag.annotations.repairs import clean_type
from evertag.errors import EvertagError
from evertag.rules.bounds import check_rules
from evertag.rules.rule_set import Rules
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.sentence_table import storable
from evertag.text.tags import split_tag

_LISTS = ("terms", "patterns", "always", "never")
_LONGEST_NAME = 100


@dataclass(frozen=True)
class Topic:
    """`id` outlasts a change of name. `revision` grows whenever what is to be learned changes."""

    id: int
    name: str
    revision: int
    terms: tuple[str, ...]
    patterns: tuple[str, ...]
    always: tuple[str, ...]
    never: tuple[str, ...]


class Topics:
    """`known` are the starting model's types. A topic with one of those names corrects that type."""

    def __init__(self, database: Database, known: Sequence[str]) -> None:
        self._database, self._known = database, known

    def all(self) -> list[Topic]:
        rows = self._database.rows(f"SELECT id, name, revision, {', '.join(_LISTS)} FROM types ORDER BY id")
        return [Topic(*row[:3], *(tuple(json.loads(part)) for part in row[3:])) for row in rows]

    def named(self, name: str) -> Topic:
        topics = {topic.name: topic for topic in self.all()}
        if topic := topics.get(clean_type(str(name))):
            return topic
        remedy = f"Its types are {', '.join(topics)}." if topics else "Add it first."
        raise EvertagError(f"The project has no type called {name!r}. {remedy}")

    def ensure(self, name: str) -> Topic:
        with self._database.writing():
            if not any(topic.name == clean_type(str(name)) for topic in self.all()):
                self._database.rows("INSERT INTO types (name) VALUES (?)", name := self._free(name))
            return self.named(name)

    def set_lists(self, topic: Topic, **lists: Iterable[str]) -> None:
        for column, values in lists.items():
            tidy = values if column == "patterns" else [" ".join(storable(value).split()) for value in values]
            kept = tuple(dict.fromkeys(filter(None, tidy)))
            check_rules(Rules(**{"terms" if column == "always" else column: kept}), topic.name)
            if kept != getattr(topic, column):
                self._database.rows(f"UPDATE types SET {column} = ? WHERE id = ?", json.dumps(kept), topic.id)
                self.touch(topic)

    def rename(self, topic: Topic, name: str) -> None:
        self._database.rows("UPDATE types SET name = ? WHERE id = ?", self._free(name, topic), topic.id)
        self.touch(topic)

    def remove(self, topic: Topic) -> None:
        self._database.rows("DELETE FROM types WHERE id = ?", topic.id)

    def touch(self, topic: Topic) -> None:
        self._database.rows("UPDATE types SET revision = revision + 1 WHERE id = ?", topic.id)

    def _free(self, given: str, own: Topic | None = None) -> str:
        name = clean_type(storable(given)) if isinstance(given, str) else ""
        if name in ("", "O") or len(name) > _LONGEST_NAME or not name.isprintable() or split_tag(name)[1] != name:
            raise EvertagError(
                f"{str(given)[:_LONGEST_NAME]!r} cannot name a type. Give 1 to {_LONGEST_NAME} characters that do "
                "not look like a tag, such as PRODUCT."
            )
        others = [topic.name for topic in self.all() if not own or topic.id != own.id]
        for taken in (*others, *(() if name in self._known else self._known)):
            if taken.casefold() == name.casefold():
                raise EvertagError(f"There is a type called {taken} already. Use that one, or choose another name.")
        return name
