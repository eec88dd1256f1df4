"""A project's text and answers, for those who only read them.

The file is opened through SQLite alone. On POSIX, closing any other descriptor of it would drop the locks of every
connection that this process has to it.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from evertag.errors import EvertagError
from evertag.files.project.schema import parse_spans, read_version
from evertag.files.project.soundness import check_and_upgrade, edited
from evertag.text.documents import Document, Entity

TIMEOUT_SECONDS = 60
"""How long to wait while another process writes."""
_SMALLEST_DATABASE = 512  # bytes, which is one page of the least size. SQLite takes a shorter file for an empty one.
_ANSWERS = """SELECT sentence, name, spans FROM answers JOIN types ON types.id = type ORDER BY answers.id"""
_OCCURRENCES = """SELECT text, words, place, extra FROM occurrences JOIN sentences ON sentences.id = sentence"""


@dataclass(frozen=True, kw_only=True)
class StoredAnswers:
    """What a project's answers say.

    Attributes:
        sentences: Each answered sentence once, annotated for just the types that it was answered for.
        ruled_types: The types that also have patterns, or strings that always or never count.
    """

    sentences: list[Document]
    ruled_types: list[str]


def is_database(path: str | os.PathLike[str]) -> bool:
    """Whether it is an SQLite file. Ask this before opening a file in any other way."""
    try:
        file = Path(path)
        if not file.is_file() or file.stat().st_size < _SMALLEST_DATABASE:
            return False
        # An immutable file is neither locked nor recovered, so a file of another kind is left as it is.
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as connection:
            connection.execute("PRAGMA application_id")
    except (OSError, ValueError):
        return False
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT  # as it may seem in the middle of a write
    return True


def is_database_content(data: bytes) -> bool:
    return data.startswith(b"SQLite format 3\0")


def read_sentences(name: str, data: bytes | None = None) -> list[Document]:
    """Every sentence, once for each place where it stood. `data` is for a project that is not a file on the disk."""
    with _copy_to_memory(name, data) as connection:
        return [sentence_from_row(*row) for row in connection.execute(f"{_OCCURRENCES} ORDER BY occurrences.id")]


def read_answers(name: str, data: bytes | None = None) -> StoredAnswers:
    """`data` is as for `read_sentences`."""
    by_number: dict[int, Document] = {}
    with _copy_to_memory(name, data) as connection:
        for number, type_name, spans in connection.execute(_ANSWERS):
            if number not in by_number:
                query = f"{_OCCURRENCES} WHERE sentence = ? ORDER BY occurrences.id LIMIT 1"
                [row] = connection.execute(query, (number,))
                by_number[number] = replace(sentence_from_row(*row), place=f"{name}, sentence {number}")
            by_number[number] = add_marks(by_number[number], type_name, parse_spans(spans))
        ruled = connection.execute("SELECT name FROM types WHERE patterns || always || never != '[][][]'").fetchall()
    return StoredAnswers(sentences=list(by_number.values()), ruled_types=[type_name for (type_name,) in ruled])


def sentence_from_row(text: str, words: str | None, place: str, extra: str) -> Document:
    return Document(text, words=None if words is None else parse_spans(words), place=place, extra=json.loads(extra))


def add_marks(sentence: Document, type_name: str, marks: tuple[tuple[int, int], ...]) -> Document:
    """Return the sentence, annotated for one more type."""
    entities = [*sentence.entities, *(Entity(start, end, type_name, sentence.text[start:end]) for start, end in marks)]
    entities.sort(key=lambda entity: (entity.start, -entity.end, entity.type))
    return replace(sentence, entities=tuple(entities), types=(*(sentence.types or ()), type_name))


@contextmanager
def _copy_to_memory(name: str, data: bytes | None) -> Iterator[sqlite3.Connection]:
    """Give a sound copy in the current format. The file keeps its format, and no writer waits for long."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
        try:
            if data is None:
                _back_up(name, copy)
            else:
                copy.deserialize(data)
            version = read_version(copy, name)
            if version == 0:
                raise EvertagError(f"{name}: is an empty SQLite database, and no evertag project. Name another file.")
            check_and_upgrade(copy, name, version)
        except sqlite3.Error as error:
            raise edited(name, str(error)) from error
        yield copy


def _back_up(name: str, copy: sqlite3.Connection) -> None:
    # It is opened for writing, where that is allowed, so that SQLite can take back a write that was cut short.
    address = f"{Path(name).absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=TIMEOUT_SECONDS, isolation_level=None)) as file:
            file.execute("BEGIN")
            file.execute("SELECT 1 FROM sqlite_master").fetchall()  # this waits for a writer, but not for ever
            file.backup(copy)
    except sqlite3.OperationalError as error:
        raise EvertagError(f"{name}: cannot be read ({error}). Check its permissions, and try again.") from error
