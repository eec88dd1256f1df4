"""The types that a project teaches, with their terms, patterns and rules."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from evertag.annotations.repairs import clean_type
from evertag.errors import EvertagError
from evertag.files.project.schema import replace_surrogates
from evertag.rules.bounds import check_rules
from evertag.rules.rule_set import Rules
from evertag.teaching.project_file.database import Database
from evertag.text.tags import split_tag

_LONGEST_NAME = 100  # characters. Anything longer is text that was pasted by mistake.
_LONGEST_DESCRIPTION = 2000  # characters, since every request to a language model carries it


@dataclass(frozen=True, kw_only=True)
class TaughtType:
    """A type that is being taught, with all that the user has said of it apart from answers.

    Attributes:
        id: It outlasts a change of name.
        revision: It grows whenever what is to be learned changes.
        description: What a mention is, in words, for a language model. It may be empty.
        terms: Examples, each of which is a rule until an answer contradicts it.
        always, never: Strings that are of this type, or are not, whatever the answers say.
    """

    id: int
    name: str
    revision: int
    terms: tuple[str, ...]
    patterns: tuple[str, ...]
    always: tuple[str, ...]
    never: tuple[str, ...]
    description: str = ""


class TypeTable:
    """The table of taught types. One that has a name in `known`, the starting model's types, corrects that type."""

    def __init__(self, database: Database, known: Sequence[str]) -> None:
        self._database = database
        self._known = known

    def all(self) -> list[TaughtType]:
        rows = self._database.rows(
            "SELECT id, name, revision, terms, patterns, always, never, description FROM types ORDER BY id"
        )
        return [
            TaughtType(
                id=type_id,
                name=name,
                revision=revision,
                terms=tuple(json.loads(terms)),
                patterns=tuple(json.loads(patterns)),
                always=tuple(json.loads(always)),
                never=tuple(json.loads(never)),
                description=description,
            )
            for type_id, name, revision, terms, patterns, always, never, description in rows
        ]

    def get(self, name: str) -> TaughtType:
        by_name = {taught.name: taught for taught in self.all()}
        taught = by_name.get(clean_type(str(name)))
        if taught is None:
            remedy = f"Its types are {', '.join(by_name)}." if by_name else "Add it first."
            raise EvertagError(f"The project has no type called {name!r}. {remedy}")
        return taught

    def get_or_add(self, name: str) -> TaughtType:
        with self._database.writing():
            if clean_type(str(name)) not in {taught.name for taught in self.all()}:
                name = self._check_name(name)
                self._database.rows("INSERT INTO types (name) VALUES (?)", name)
            return self.get(name)

    def set_lists(self, taught: TaughtType, **lists: Iterable[str]) -> None:
        """Replace any of `terms`, `patterns`, `always` and `never`. Empty and repeated strings are dropped."""
        for column, strings in lists.items():
            if column != "patterns":
                strings = [" ".join(replace_surrogates(string).split()) for string in strings]
            distinct = tuple(dict.fromkeys(string for string in strings if string))
            kind_of_rule = "terms" if column == "always" else column
            rules: dict[str, Any] = {kind_of_rule: distinct}
            check_rules(Rules(**rules), taught.name)
            if distinct != getattr(taught, column):
                self._database.rows(f"UPDATE types SET {column} = ? WHERE id = ?", json.dumps(distinct), taught.id)
                self.mark_changed(taught.id)

    def rule(self, taught: TaughtType, string: str, verdict: str | None) -> list[str]:
        """Give a string its verdict, and take back those that contradict it. Return what was taken back, in words."""
        string = " ".join(replace_surrogates(string).split())
        if verdict is None:
            always = [earlier for earlier in taught.always if earlier != string]
            never = [earlier for earlier in taught.never if earlier != string]
            self.set_lists(taught, always=always, never=never)
            return []

        rivals = [(taught, "never" if verdict == "always" else "always")]
        if verdict == "always":
            rivals += [(other, "always") for other in self.all() if other.id != taught.id]
        taken_back = []
        for rival, column in rivals:
            strings = getattr(rival, column)
            contradicted = [earlier for earlier in strings if _fold(earlier) == _fold(string)]
            self.set_lists(rival, **{column: [earlier for earlier in strings if earlier not in contradicted]})
            taken_back += [f"“{earlier}” is no longer {column} {rival.name}." for earlier in contradicted]
        self.set_lists(taught, **{verdict: [*getattr(taught, verdict), string]})
        return taken_back

    def describe(self, taught: TaughtType, description: str) -> None:
        if not isinstance(description, str) or len(description) > _LONGEST_DESCRIPTION:
            raise EvertagError(f"Describe {taught.name} in a string of up to {_LONGEST_DESCRIPTION:,} characters.")
        description = " ".join(replace_surrogates(description).split())
        if description != taught.description:
            self._database.rows("UPDATE types SET description = ? WHERE id = ?", description, taught.id)
            self.mark_changed(taught.id)

    def rename(self, taught: TaughtType, name: str) -> None:
        name = self._check_name(name, renamed_id=taught.id)
        if name in self._known:
            raise EvertagError(
                f"The starting model has a type called {name}, which {taught.name}'s answers would then correct. "
                f"Choose another name. To correct {name}, add it as a type."
            )
        self._database.rows("UPDATE types SET name = ? WHERE id = ?", name, taught.id)
        self.mark_changed(taught.id)

    def remove(self, taught: TaughtType) -> None:
        self._database.rows("DELETE FROM types WHERE id = ?", taught.id)

    def mark_changed(self, type_id: int) -> None:
        self._database.rows("UPDATE types SET revision = revision + 1 WHERE id = ?", type_id)

    def _check_name(self, given: str, *, renamed_id: int | None = None) -> str:
        """Return the name as it is to be stored. Refuse one that differs from another type's only in case."""
        name = clean_type(replace_surrogates(given)) if isinstance(given, str) else ""
        if name in ("", "O") or len(name) > _LONGEST_NAME or not name.isprintable() or split_tag(name)[1] != name:
            raise EvertagError(
                f"{str(given)[:_LONGEST_NAME]!r} cannot name a type. Give 1 to {_LONGEST_NAME} characters that do "
                "not look like a tag, such as PRODUCT."
            )
        taken = [taught.name for taught in self.all() if taught.id != renamed_id]
        if name not in self._known:
            taken += self._known
        for other in taken:
            if other.casefold() == name.casefold():
                raise EvertagError(f"There is a type called {other} already. Use that one, or choose another name.")
        return name


def _fold(string: str) -> str:
    return unicodedata.normalize("NFKC", string).casefold()
