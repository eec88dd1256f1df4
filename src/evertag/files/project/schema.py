"""The tables of a project's file, and the steps from each earlier format to the next.

A new file takes every step too, so a new file and an upgraded one cannot differ.
"""

import hashlib
import json
import re
import sqlite3
from pathlib import PureWindowsPath

from evertag.errors import EvertagError

APPLICATION_ID = int.from_bytes(b"EvTg")
VERSION = 2
LONE_SURROGATE = re.compile("[\ud800-\udfff]")  # half of a character, which SQLite's UTF-8 cannot hold

_OF_TYPE = "type INTEGER NOT NULL REFERENCES types ON DELETE CASCADE"
_OF_SENTENCE = "sentence INTEGER NOT NULL REFERENCES sentences ON DELETE CASCADE"

_TO_VERSION_1 = f"""
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE sentences (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, document INTEGER NOT NULL,
    text TEXT NOT NULL, words TEXT, place TEXT NOT NULL, extra TEXT NOT NULL);
CREATE TABLE types (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL DEFAULT 0,
    terms TEXT NOT NULL DEFAULT '[]', patterns TEXT NOT NULL DEFAULT '[]',
    always TEXT NOT NULL DEFAULT '[]', never TEXT NOT NULL DEFAULT '[]');
CREATE TABLE answers (
    id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_TYPE}, sentence INTEGER NOT NULL REFERENCES sentences,
    spans TEXT NOT NULL, suggested TEXT, UNIQUE (type, sentence));
CREATE TABLE skips (
    id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_TYPE}, sentence INTEGER NOT NULL REFERENCES sentences,
    UNIQUE (type, sentence));
CREATE TABLE checks ({_OF_TYPE} UNIQUE, sample TEXT NOT NULL);
PRAGMA application_id = {APPLICATION_ID}
"""

_TO_VERSION_2 = f"""
ALTER TABLE sentences RENAME TO old_sentences;
ALTER TABLE answers RENAME TO old_answers;
ALTER TABLE skips RENAME TO old_skips;

-- Each distinct sentence, and each place where it stands. A removed sentence's number is never given again.
CREATE TABLE sentences (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE, unspaced_digest BLOB NOT NULL,
    text TEXT NOT NULL, words TEXT);
CREATE INDEX sentences_by_unspaced_digest ON sentences (unspaced_digest);
CREATE TABLE occurrences (
    id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_SENTENCE}, source TEXT NOT NULL, document INTEGER NOT NULL,
    place TEXT NOT NULL, extra TEXT NOT NULL);
CREATE INDEX occurrences_by_sentence ON occurrences (sentence, source);

-- The author is a language model's name, or NULL for a person. The version names the change that wrote the answer.
CREATE TABLE answers (
    id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_TYPE}, {_OF_SENTENCE}, spans TEXT NOT NULL, suggested TEXT,
    why TEXT, author TEXT, version TEXT NOT NULL, UNIQUE (sentence, type));
CREATE INDEX answers_by_type ON answers (type);
-- The whole row of an answer before and after a change, as JSON, or NULL where there was none.
CREATE TABLE history (
    change TEXT NOT NULL, {_OF_TYPE}, {_OF_SENTENCE}, before TEXT, after TEXT, PRIMARY KEY (change, type, sentence));
CREATE INDEX history_by_sentence ON history (sentence);
CREATE TABLE skips (id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_TYPE}, {_OF_SENTENCE}, UNIQUE (sentence, type));
-- The sentences that a language model has replied to, usably or not, with a digest of its name and the description.
CREATE TABLE questions ({_OF_TYPE}, {_OF_SENTENCE}, asked_with TEXT NOT NULL, PRIMARY KEY (sentence, type));
-- The table of checks has each type's latest sample, and this has what the earlier ones found.
CREATE TABLE check_results (id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_TYPE}, result TEXT NOT NULL);
ALTER TABLE types ADD COLUMN description TEXT NOT NULL DEFAULT '';

INSERT INTO sentences SELECT id, digest, unspaced_digest(text), text, words FROM old_sentences;
INSERT INTO occurrences SELECT id, id, source_of(place), document, place, extra FROM old_sentences;
INSERT INTO answers SELECT id, type, sentence, spans, suggested, NULL, NULL, 'upgraded' FROM old_answers;
UPDATE answers SET why = 'check' WHERE (type, sentence) IN (
    SELECT checks.type, json_extract(item.value, '$[0]') FROM checks, json_each(sample, '$.items') AS item);
INSERT INTO history SELECT version, type, sentence, NULL, json_object(
    'id', id, 'spans', spans, 'suggested', suggested, 'why', why, 'author', author, 'version', version) FROM answers;
INSERT INTO skips SELECT id, type, sentence FROM old_skips;
DROP TABLE old_answers;
DROP TABLE old_skips;
DROP TABLE old_sentences
"""

_STEPS = (_TO_VERSION_1, _TO_VERSION_2)


def replace_surrogates(text: str) -> str:
    """Make the text fit for SQLite. The replacement character keeps every offset."""
    return LONE_SURROGATE.sub("\ufffd", text)


def digest(text: str) -> bytes:
    return hashlib.blake2b(replace_surrogates(text).encode(), digest_size=16).digest()


def unspaced_digest(text: str) -> bytes:
    """It is the same for a sentence that has been through a format that keeps words but not spaces, such as CoNLL."""
    return digest("".join(text.split()))


def source_of(place: str) -> str:
    """The file's name in a place such as "mail/may.csv, row 7". Text from no file has an empty one."""
    file = re.match(r".*?\.\w+(?=, |$)", place)
    return PureWindowsPath(file[0] if file else place.partition(", ")[0]).name  # this class knows both slashes


def parse_spans(stored: str) -> tuple[tuple[int, int], ...]:
    return tuple((start, end) for start, end in json.loads(stored))


def read_version(connection: sqlite3.Connection, name: str) -> int:
    """The file's format, or 0 for an empty database. Refuse any other database, and a format that is too new."""
    if not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
        return 0
    [(application, version)] = connection.execute("SELECT * FROM pragma_application_id, pragma_user_version")
    if application != APPLICATION_ID or version < 1:
        raise EvertagError(f"{name}: is an SQLite database, but no evertag project. Name another file.")
    if version > VERSION:
        raise EvertagError(f"{name}: has project format {version}, and this evertag reads {VERSION}. Upgrade evertag.")
    return version


def upgrade(connection: sqlite3.Connection, version: int, *, to: int = VERSION) -> None:
    """Take the steps from one format to another. The caller holds the transaction."""
    connection.create_function("unspaced_digest", 1, unspaced_digest)
    connection.create_function("source_of", 1, source_of)
    for step in _STEPS[version:to]:
        for statement in step.split(";"):
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {to}")
