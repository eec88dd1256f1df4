"""A project's text, kept as distinct sentences."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence

from evertag.annotations.writers import to_json
from evertag.teaching.project_file.database import Database
from evertag.text.documents import Document

LONE_SURROGATE = re.compile("[\ud800-\udfff]")  # half of a character, which SQLite's UTF-8 cannot hold
_ROWS_AT_ONCE = 500  # most readers of the shuffled text stop early, and others wait while a query runs


def replace_surrogates(text: str) -> str:
    """Make the text fit for SQLite. The replacement character keeps every offset."""
    return LONE_SURROGATE.sub("\ufffd", text)


class SentenceTable:
    """The table of sentences, which are known by number. The order of their digests is a shuffle that never changes."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __len__(self) -> int:
        # No sentence is ever removed, so the highest number is the count.
        return self._database.value("SELECT max(id) FROM sentences") or 0

    def add(self, sentences: Sequence[Document]) -> list[int]:
        """Add one document's sentences, and return their numbers. Those that are here already keep theirs."""
        with self._database.writing():
            document_id = len(self) + 1
            return [self.find(sentence.text) or self._insert(sentence, document_id) for sentence in sentences]

    def find(self, text: str) -> int | None:
        return self._database.value("SELECT id FROM sentences WHERE digest = ?", _digest(text))

    def get(self, numbers: Sequence[int]) -> list[Document]:
        rows = self._database.rows(
            "SELECT text, words, place, extra FROM json_each(?) AS wanted "
            "JOIN sentences ON sentences.id = wanted.value ORDER BY wanted.key",
            json.dumps(list(numbers)),
        )
        sentences = []
        for text, stored_words, place, extra in rows:
            words = None if stored_words is None else tuple((start, end) for start, end in json.loads(stored_words))
            sentences.append(Document(text, words=words, place=place, extra=json.loads(extra)))
        return sentences

    def neighbours(self, number: int) -> tuple[str, str]:
        """The sentences before and after this one in its document. Where there is none, the string is empty."""
        query = "SELECT text FROM sentences WHERE id = ? AND document = (SELECT document FROM sentences WHERE id = ?)"
        before = self._database.value(query, number - 1, number)
        after = self._database.value(query, number + 1, number)
        return before or "", after or ""

    def shuffled(self) -> Iterator[tuple[int, str]]:
        """Every sentence's number and text."""
        query = "SELECT digest, id, text FROM sentences WHERE digest > ? ORDER BY digest LIMIT ?"
        last_digest = b""
        while rows := self._database.rows(query, last_digest, _ROWS_AT_ONCE):
            for digest, number, text in rows:
                yield number, text
                last_digest = digest

    def _insert(self, sentence: Document, document_id: int) -> int:
        self._database.rows(
            "INSERT INTO sentences (digest, document, text, words, place, extra) VALUES (?, ?, ?, ?, ?, ?)",
            _digest(sentence.text),
            document_id,
            replace_surrogates(sentence.text),
            None if sentence.words is None else json.dumps(sentence.words, separators=(",", ":")),
            replace_surrogates(sentence.place),
            to_json(dict(sentence.extra)),
        )
        return len(self)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(replace_surrogates(text).encode(), digest_size=16).digest()
