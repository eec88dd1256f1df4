"""A project's text, kept as distinct sentences and the places where they stand."""

import json
from collections.abc import Iterable, Iterator, Sequence

from evertag.annotations.writers import to_json
from evertag.files.project.reading import sentence_from_row
from evertag.files.project.schema import digest, replace_surrogates, source_of, unspaced_digest
from evertag.teaching.project_file.database import Database
from evertag.text.documents import Document

_ROWS_AT_ONCE = 500  # most readers of the shuffled text stop early, and others wait while a query runs
_FIRST_OCCURRENCE = "(SELECT min(id) FROM occurrences WHERE sentence = sentences.id)"
_ONLY_IN_SOURCE = (
    "SELECT sentence FROM occurrences WHERE source = ?1 EXCEPT SELECT sentence FROM occurrences WHERE source != ?1"
)

Unmatched = dict[tuple[int, str], int]
"""By sentence and source, how many of the stored occurrences the text that is being added has not yet repeated."""


class SentenceTable:
    """The table of sentences, which are known by number. The order of their digests is a shuffle that never changes.

    A sentence's source is the name of the file that it came from, or is empty. Text is removed a source at a time.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._counted = (0, 0)  # a revision, and how many sentences it had

    def __len__(self) -> int:
        revision = self.revision
        if self._counted[0] != revision:
            self._counted = (revision, self._database.value("SELECT count(*) FROM sentences"))
        return self._counted[1]

    @property
    def revision(self) -> int:
        """It grows whenever sentences are added or removed, by any process."""
        n_added = self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'sentences'") or 0
        return n_added + self.n_removals

    @property
    def n_removals(self) -> int:
        """How often text has been removed."""
        return self._database.value("SELECT CAST(value AS INTEGER) FROM facts WHERE name = 'removals'") or 0

    def add(self, sentences: Sequence[Document], unmatched: Unmatched) -> int:
        """Add one document's sentences, and return how many were new.

        The documents of one addition share `unmatched`, by which a file that is added again adds no occurrences.
        """
        n_new = 0
        with self._database.writing():
            document_id = self._next_document_id()
            for sentence in sentences:
                number = self.find(sentence.text)
                if number is None:
                    number = self._insert(sentence)
                    n_new += 1
                key = (number, _source_of(sentence))
                if key not in unmatched:
                    query = "SELECT count(*) FROM occurrences WHERE sentence = ? AND source = ?"
                    unmatched[key] = self._database.value(query, *key)
                if unmatched[key]:
                    unmatched[key] -= 1
                else:
                    self._insert_occurrence(number, sentence, document_id)
        return n_new

    def find(self, text: str) -> int | None:
        return self._database.value("SELECT id FROM sentences WHERE digest = ?", digest(text))

    def find_however_spaced(self, text: str) -> int | None:
        """The sentence itself, or else one that differs only in its spaces. One with an answer is preferred."""
        return self.find(text) or self._database.value(
            "SELECT id FROM sentences WHERE unspaced_digest = ? "
            "ORDER BY EXISTS (SELECT 1 FROM answers WHERE sentence = sentences.id) DESC, id",
            unspaced_digest(text),
        )

    def find_by_digest(self, start: str) -> str | None:
        """The text of the sentence whose digest starts with these hexadecimal digits."""
        try:
            lowest = bytes.fromhex(start)
        except ValueError:
            return None
        query = "SELECT text FROM sentences WHERE digest >= ? ORDER BY digest LIMIT 1"
        text = self._database.value(query, lowest)
        return text if lowest and text is not None and digest(text).startswith(lowest) else None

    def has(self, number: int) -> bool:
        return bool(self._database.rows("SELECT 1 FROM sentences WHERE id = ?", number))

    def existing(self, numbers: Iterable[int]) -> list[int]:
        """Those of the numbers whose sentences have not been removed, in the order of the text."""
        query = "SELECT id FROM sentences WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        return [number for (number,) in self._database.rows(query, json.dumps(list(numbers)))]

    def get(self, numbers: Sequence[int]) -> list[Document]:
        """Each has the place where it first stood. A removed one is empty, so that work in progress can finish."""
        rows = self._database.rows(
            "SELECT text, words, place, extra FROM json_each(?) AS wanted "
            "LEFT JOIN sentences ON sentences.id = wanted.value "
            f"LEFT JOIN occurrences ON occurrences.id = {_FIRST_OCCURRENCE} ORDER BY wanted.key",
            json.dumps(list(numbers)),
        )
        return [Document("") if row[0] is None else sentence_from_row(*row) for row in rows]

    def occurrences(self) -> list[tuple[int, Document]]:
        """Every sentence with its number, once for each place where it stands, in the order of the text."""
        rows = self._database.rows(
            "SELECT sentence, text, words, place, extra FROM occurrences JOIN sentences ON sentences.id = sentence "
            "ORDER BY occurrences.id"
        )
        return [(number, sentence_from_row(*row)) for number, *row in rows]

    def neighbours(self, number: int) -> tuple[str, str]:
        """The sentences before and after this one, where it first stood. Where there is none, the string is empty."""
        query = (
            "SELECT text FROM occurrences AS here JOIN occurrences AS there USING (document) "
            "JOIN sentences ON sentences.id = there.sentence "
            "WHERE here.id = (SELECT min(id) FROM occurrences WHERE sentence = ?) AND there.id = here.id + ?"
        )
        before = self._database.value(query, number, -1)
        after = self._database.value(query, number, 1)
        return before or "", after or ""

    def shuffled(self) -> Iterator[tuple[int, str]]:
        """Every sentence's number and text."""
        query = "SELECT digest, id, text FROM sentences WHERE digest > ? ORDER BY digest LIMIT ?"
        last_digest = b""
        while rows := self._database.rows(query, last_digest, _ROWS_AT_ONCE):
            for row_digest, number, text in rows:
                yield number, text
                last_digest = row_digest

    def sources(self) -> dict[str, int]:
        """How many distinct sentences each source has, in the order in which they were added."""
        query = "SELECT source, count(DISTINCT sentence) FROM occurrences GROUP BY source ORDER BY min(id)"
        return dict(self._database.rows(query))

    def count_answered(self) -> dict[str, int]:
        """By source, how many answered sentences no other source has."""
        query = (
            "SELECT source, count(*) FROM (SELECT min(source) AS source FROM occurrences "
            "WHERE sentence IN (SELECT sentence FROM answers) GROUP BY sentence HAVING count(DISTINCT source) = 1) "
            "GROUP BY source"
        )
        return dict(self._database.rows(query))

    def only_in(self, source: str) -> set[int]:
        """The sentences that no other source has."""
        return {number for (number,) in self._database.rows(_ONLY_IN_SOURCE, source)}

    def remove(self, source: str) -> None:
        """The sentences that no other source has go too, with their answers and history."""
        with self._database.writing():
            self._database.rows(f"DELETE FROM sentences WHERE id IN ({_ONLY_IN_SOURCE})", source)
            self._database.rows("DELETE FROM occurrences WHERE source = ?", source)
            self._database.rows("INSERT OR REPLACE INTO facts VALUES ('removals', ?)", self.n_removals + 1)

    def _next_document_id(self) -> int:
        return 1 + (self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'occurrences'") or 0)

    def _insert(self, sentence: Document) -> int:
        self._database.rows(
            "INSERT INTO sentences (digest, unspaced_digest, text, words) VALUES (?, ?, ?, ?)",
            digest(sentence.text),
            unspaced_digest(sentence.text),
            replace_surrogates(sentence.text),
            None if sentence.words is None else json.dumps(sentence.words, separators=(",", ":")),
        )
        return self._database.value("SELECT last_insert_rowid()")

    def _insert_occurrence(self, number: int, sentence: Document, document_id: int) -> None:
        self._database.rows(
            "INSERT INTO occurrences (sentence, source, document, place, extra) VALUES (?, ?, ?, ?, ?)",
            number,
            _source_of(sentence),
            document_id,
            replace_surrogates(sentence.place),
            to_json(dict(sentence.extra)),
        )


def _source_of(sentence: Document) -> str:
    return source_of(replace_surrogates(sentence.place))
