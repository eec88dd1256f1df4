"""Which sentences a language model has replied to, so that none is sent twice."""

from collections.abc import Sequence

from evertag.files.checksums import short_digest
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.type_table import TaughtType


class QuestionLog:
    """The replies of one model about some types. One from another model, or to another description, does not count."""

    def __init__(self, database: Database, model_name: str, types: Sequence[TaughtType]) -> None:
        self._database = database
        self._digests = {taught.id: short_digest([model_name, taught.description]) for taught in types}

    def of(self, taught: TaughtType) -> set[int]:
        query = "SELECT sentence FROM questions WHERE type = ? AND asked_with = ?"
        return {number for (number,) in self._database.rows(query, taught.id, self._digests[taught.id])}

    def add(self, sentence: int) -> None:
        for type_id, digest in self._digests.items():
            self._database.rows("INSERT OR REPLACE INTO questions VALUES (?, ?, ?)", type_id, sentence, digest)
