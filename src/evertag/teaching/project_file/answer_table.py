"""A project's answers with their history, and the sentences that were skipped.

Every write belongs to a change, whose name becomes the version of the answers that it writes. The history keeps each
answer's whole row from before and after. Undoing a change puts the earlier rows back, versions included, and only if
every answer is still as the change left it. Redoing is the same in reverse.
"""

import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from evertag.errors import EvertagError
from evertag.files.project.schema import parse_spans
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.marks import Marks
from evertag.teaching.project_file.type_table import TaughtType, TypeTable

ASKED_FOR_OTHER = "other"
"""The `why` of an answer whose sentence was chosen for the sake of another type."""
_COLUMNS = ("id", "spans", "suggested", "why", "author", "version")
_SELECT = f"SELECT sentence, {', '.join(_COLUMNS)} FROM answers"

Row = dict[str, Any]


class AnsweredElsewhere(EvertagError):
    """The error that an answer which was to be replaced is no longer the one that was seen."""


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What was said of one sentence and one type.

    Attributes:
        sentence: Its number in the project.
        suggested: What was filled in when a person first saw the sentence. Any other answer has `None`.
        why: The reason for which the sentence was first asked about, such as "doubt" or "check".
        by: The language model that gave it, or `None` for a person.
        version: The change that wrote it, once it is stored.
    """

    sentence: int
    marks: Marks
    suggested: Marks | None = None
    why: str | None = None
    by: str | None = None
    version: str | None = None


def name_change() -> str:
    return secrets.token_hex(8)


class AnswerTable:
    """The tables of answers, history and skips. A change to a type's answers raises that type's revision."""

    def __init__(self, database: Database, types: TypeTable) -> None:
        self._database = database
        self._types = types

    def of(self, taught: TaughtType) -> list[Answer]:
        """The type's answers, in the order in which they were first given."""
        rows = self._database.rows(f"{_SELECT} WHERE type = ? ORDER BY id", taught.id)
        return [_to_answer(number, dict(zip(_COLUMNS, values, strict=True))) for number, *values in rows]

    def by_sentence(self, types: Iterable[TaughtType]) -> dict[int, dict[str, Answer]]:
        """Each answered sentence's answers by type, in the order in which the sentences were first answered."""
        names = {taught.id: taught.name for taught in types}
        answers: dict[int, dict[str, Answer]] = {}
        query = f"SELECT type, sentence, {', '.join(_COLUMNS)} FROM answers ORDER BY id"
        for type_id, number, *values in self._database.rows(query):
            if type_id in names:
                answer = _to_answer(number, dict(zip(_COLUMNS, values, strict=True)))
                answers.setdefault(number, {})[names[type_id]] = answer
        return answers

    def answered(self, taught: TaughtType) -> set[int]:
        """The numbers of the sentences that have an answer for the type, from anyone."""
        rows = self._database.rows("SELECT sentence FROM answers WHERE type = ?", taught.id)
        return {number for (number,) in rows}

    def answered_by_person(self, taught: TaughtType) -> set[int]:
        rows = self._database.rows("SELECT sentence FROM answers WHERE type = ? AND author IS NULL", taught.id)
        return {number for (number,) in rows}

    def get(self, taught: TaughtType, sentence: int) -> Answer | None:
        row = self._read(taught.id, sentence)
        return None if row is None else _to_answer(sentence, row)

    def put(self, taught: TaughtType, answer: Answer, change: str | None = None) -> bool:
        """Return whether it changed anything. A language model's answer never replaces a person's.

        A changed answer keeps its place in the order. A person's also keeps what was first suggested, and why.
        """
        with self._database.writing():
            earlier = self._read(taught.id, answer.sentence)
            row: Row = {
                "id": None,
                "spans": json.dumps(answer.marks),
                "suggested": None if answer.suggested is None else json.dumps(answer.suggested),
                "why": answer.why,
                "author": answer.by,
                "version": change or name_change(),
            }
            if earlier is not None:
                is_repeated = parse_spans(earlier["spans"]) == answer.marks and earlier["author"] == answer.by
                is_outranked = earlier["author"] is None and answer.by is not None
                if is_repeated or is_outranked:
                    return False
                row["id"] = earlier["id"]
                if earlier["author"] is None:
                    row["suggested"] = earlier["suggested"]
                    row["why"] = earlier["why"]
            self._write(taught.id, answer.sentence, row)
            self._record(row["version"], taught.id, answer.sentence, earlier)
            if answer.by is None:
                self._database.rows("DELETE FROM skips WHERE type = ? AND sentence = ?", taught.id, answer.sentence)
        return True

    def remove(self, taught: TaughtType, sentence: int, change: str | None = None) -> None:
        with self._database.writing():
            earlier = self._read(taught.id, sentence)
            if earlier is not None:
                self._write(taught.id, sentence, None)
                self._record(change or name_change(), taught.id, sentence, earlier)

    def has_change(self, change: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM history WHERE change = ? LIMIT 1", change))

    def undo(self, change: str) -> None:
        self._travel(change, "SELECT type, sentence, after, before FROM history WHERE change = ?")

    def redo(self, change: str) -> None:
        self._travel(change, "SELECT type, sentence, before, after FROM history WHERE change = ?")

    def skip(self, taught: TaughtType, sentence: int) -> None:
        self._database.rows("INSERT OR REPLACE INTO skips (type, sentence) VALUES (?, ?)", taught.id, sentence)

    def skipped(self, taught: TaughtType) -> list[int]:
        rows = self._database.rows("SELECT sentence FROM skips WHERE type = ? ORDER BY id", taught.id)
        return [number for (number,) in rows]

    def _travel(self, change: str, query: str) -> None:
        """Take all of a change's answers from one state to the other, or none. Doing it twice is doing it once."""
        with self._database.writing():
            steps = self._database.rows(query, change)
            if not steps:
                raise AnsweredElsewhere("That answer's sentence or type is no longer in the project.")
            for type_id, sentence, origin, destination in steps:
                wanted = _parse_row(destination)
                version = _version_of(self._read(type_id, sentence))
                if version == _version_of(wanted):
                    continue
                if version != _version_of(_parse_row(origin)):
                    raise AnsweredElsewhere("That answer has since been changed elsewhere, and was kept as it is.")
                self._write(type_id, sentence, wanted)

    def _read(self, type_id: int, sentence: int) -> Row | None:
        for _, *values in self._database.rows(f"{_SELECT} WHERE type = ? AND sentence = ?", type_id, sentence):
            return dict(zip(_COLUMNS, values, strict=True))
        return None

    def _write(self, type_id: int, sentence: int, row: Row | None) -> None:
        self._database.rows("DELETE FROM answers WHERE type = ? AND sentence = ?", type_id, sentence)
        if row is not None:
            statement = f"INSERT INTO answers (type, sentence, {', '.join(_COLUMNS)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            self._database.rows(statement, type_id, sentence, *(row[column] for column in _COLUMNS))
        self._types.mark_changed(type_id)

    def _record(self, change: str, type_id: int, sentence: int, before: Row | None) -> None:
        """If one change writes an answer twice, what stood before the first write is kept."""
        self._database.rows(
            "INSERT INTO history VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (change, type, sentence) DO UPDATE SET after = excluded.after",
            change,
            type_id,
            sentence,
            _format_row(before),
            _format_row(self._read(type_id, sentence)),
        )


def _to_answer(sentence: int, row: Row) -> Answer:
    return Answer(
        sentence=sentence,
        marks=parse_spans(row["spans"]),
        suggested=None if row["suggested"] is None else parse_spans(row["suggested"]),
        why=row["why"],
        by=row["author"],
        version=row["version"],
    )


def _version_of(row: Row | None) -> str | None:
    return None if row is None else row["version"]


def _format_row(row: Row | None) -> str | None:
    return None if row is None else json.dumps(row)


def _parse_row(stored: str | None) -> Row | None:
    return None if stored is None else json.loads(stored)
