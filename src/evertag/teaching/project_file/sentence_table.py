"""A project's text, kept as distinct sentences."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence

from evertag.annotations.writers import to_json
from evertag.teaching.project_file.database import Database
from evertag.text.documents import Document

HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_AT_ONCE = 500


def storable(text: str) -> str:
    """SQLite holds UTF-8, which has no lone surrogates. Their stand-in keeps every offset."""
    return HALF_CHARACTER.sub("\ufffd", text)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(storable(text).encode(), digest_size=16).digest()


class Sentences:
    """They are known by number. The order of their digests serves as a shuffle that never changes."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __len__(self) -> int:
        return self._database.value("SELECT max(id) FROM sentences") or 0  # none is ever removed

    def add(self, sentences: Sequence[Document]) -> list[int]:
        """The numbers of one document's sentences. Those that are here already keep theirs."""
        with self._database.writing():
            document = len(self) + 1
            return [self.find(sentence.text) or self._insert(sentence, document) for sentence in sentences]

    def _insert(self, sentence: Document, document: int) -> int:
        words = None if sentence.words is None else json.dumps(sentence.words, separators=(",", ":"))
        self._database.rows(
            "INSERT INTO sentences (digest, document, text, words, place, extra) VALUES (?, ?, ?, ?, ?, ?)",
            *(_digest(sentence.text), document, storable(sentence.text), words),
            *(storable(sentence.place), to_json(dict(sentence.extra))),
        )
        return len(self)

    def find(self, text: str) -> int | None:
        return self._database.value("SELECT id FROM sentences WHERE digest = ?", _digest(text))

    def get(self, numbers: Sequence[int]) -> list[Document]:
        rows = self._database.rows(
            "SELECT text, words, place, extra FROM json_each(?) AS wanted "
            "JOIN sentences ON sentences.id = wanted.value ORDER BY wanted.key",
            json.dumps(list(numbers)),
        )
        return [
            Document(text, words=words and tuple(map(tuple, json.loads(words))), place=place, extra=json.loads(extra))
            for text, words, place, extra in rows
        ]

    def around(self, number: int) -> tuple[str, str]:
        """The sentences before and after it in its document."""
        query = "SELECT text FROM sentences WHERE id = ? AND document = (SELECT document FROM sentences WHERE id = ?)"
        before, after = (self._database.value(query, number + step, number) or "" for step in (-1, 1))
        return before, after

    def shuffled(self) -> Iterator[tuple[int, str]]:
        """Every sentence's number and text."""
        query, last = "SELECT digest, id, text FROM sentences WHERE digest > ? ORDER BY digest LIMIT ?", b""
        while rows := self._database.rows(query, last, _AT_ONCE):
            yield from ((number, text) for _, number, text in rows)
            last = rows[-1][0]
