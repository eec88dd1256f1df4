"""A project's answers, and the sentences that were skipped."""

import json
from dataclasses import dataclass

from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.marks import Marks
from evertag.teaching.project_file.type_table import TaughtType, TypeTable


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What the user said of one sentence and one type.

    Attributes:
        sentence: Its number in the project.
        suggested: What was filled in when the sentence was first shown. An imported answer has `None`.
    """

    sentence: int
    marks: Marks
    suggested: Marks | None = None


class AnswerTable:
    """The tables of answers and of skips. A change to a type's answers raises that type's revision."""

    def __init__(self, database: Database, types: TypeTable) -> None:
        self._database = database
        self._types = types

    def of(self, taught: TaughtType) -> list[Answer]:
        """The type's answers, in the order in which they were first given."""
        query = "SELECT sentence, spans, suggested FROM answers WHERE type = ? ORDER BY id"
        answers = []
        for number, spans, suggested_spans in self._database.rows(query, taught.id):
            suggested = None if suggested_spans is None else _parse_marks(suggested_spans)
            answers.append(Answer(sentence=number, marks=_parse_marks(spans), suggested=suggested))
        return answers

    def answered(self, taught: TaughtType) -> set[int]:
        """The numbers of the sentences that have an answer for the type."""
        rows = self._database.rows("SELECT sentence FROM answers WHERE type = ?", taught.id)
        return {number for (number,) in rows}

    def get(self, taught: TaughtType, sentence: int) -> Marks | None:
        spans = self._database.value("SELECT spans FROM answers WHERE type = ? AND sentence = ?", taught.id, sentence)
        return None if spans is None else _parse_marks(spans)

    def put(self, taught: TaughtType, answer: Answer) -> None:
        """A changed answer keeps its place in the order, and what was first suggested."""
        if self.get(taught, answer.sentence) == answer.marks:
            return
        self._database.rows(
            "INSERT INTO answers (type, sentence, spans, suggested) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (type, sentence) DO UPDATE SET spans = excluded.spans",
            taught.id,
            answer.sentence,
            json.dumps(answer.marks),
            None if answer.suggested is None else json.dumps(answer.suggested),
        )
        self._database.rows("DELETE FROM skips WHERE type = ? AND sentence = ?", taught.id, answer.sentence)
        self._types.mark_changed(taught)

    def remove(self, taught: TaughtType, sentence: int) -> None:
        self._database.rows("DELETE FROM answers WHERE type = ? AND sentence = ?", taught.id, sentence)
        self._types.mark_changed(taught)

    def skip(self, taught: TaughtType, sentence: int) -> None:
        self._database.rows("INSERT OR REPLACE INTO skips (type, sentence) VALUES (?, ?)", taught.id, sentence)

    def skipped(self, taught: TaughtType) -> list[int]:
        rows = self._database.rows("SELECT sentence FROM skips WHERE type = ? ORDER BY id", taught.id)
        return [number for (number,) in rows]


def _parse_marks(stored: str) -> Marks:
    return tuple((start, end) for start, end in json.loads(stored))
