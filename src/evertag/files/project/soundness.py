"""Refuse a project's file that was damaged, or edited by another program, before anything is made of it."""

import json
import sqlite3
from collections.abc import Generator
from contextlib import closing
from itertools import chain
from typing import Any

from evertag.errors import EvertagError
from evertag.files.project.schema import VERSION, digest, upgrade

_COLUMNS = """SELECT master.name, columns.name, columns.type
FROM sqlite_master AS master, pragma_table_info(master.name) AS columns
WHERE master.type = 'table' AND master.name NOT LIKE 'sqlite%'"""
_UNRECORDED_ANSWERS = """SELECT answers.sentence FROM answers
LEFT JOIN history ON (change, history.type, history.sentence) = (version, answers.type, answers.sentence)
WHERE json_extract(after, '$.spans') IS NOT spans OR json_extract(after, '$.author') IS NOT author"""
_STORAGE_CLASSES = {"TEXT": "text", "INTEGER": "integer", "BLOB": "blob"}

Faults = Generator[str, None, None]


def edited(name: str, fault: str) -> EvertagError:
    return EvertagError(f"{name}: is damaged, or was edited outside evertag ({fault}). Restore it from a copy.")


def check_and_upgrade(connection: sqlite3.Connection, name: str, version: int) -> None:
    """Bring a sound file to the current format. The caller holds the transaction, and takes it back on an error."""
    _refuse_first(name, _find_faults_of_structure(connection, version))
    if version < VERSION:
        _refuse_first(name, _find_faults_of_checks(connection))  # the upgrade reads them
        upgrade(connection, version)
    for find_faults in (_find_faults_of_facts, _find_faults_of_text, _find_faults_of_types, _find_faults_of_answers):
        _refuse_first(name, find_faults(connection))
    _refuse_first(name, _find_faults_of_checks(connection))


def _refuse_first(name: str, faults: Faults) -> None:
    with closing(faults):  # an unfinished query would keep the file locked
        for fault in faults:
            raise edited(name, fault)


def _find_faults_of_structure(connection: sqlite3.Connection, version: int) -> Faults:
    [(verdict,)] = connection.execute("PRAGMA quick_check(1)")
    if verdict != "ok":
        yield verdict.splitlines()[-1]

    with closing(sqlite3.connect(":memory:")) as model:
        upgrade(model, 0, to=version)
        expected = model.execute(_COLUMNS).fetchall()
    tables = {table for table, _, _ in expected}
    present = [column for column in connection.execute(_COLUMNS) if column[0] in tables]
    for table, column, _ in sorted(set(expected).symmetric_difference(present)):
        yield f"the column {column} of the table {table} does not fit format {version}"

    for table, column, declared in expected:
        query = f"SELECT rowid FROM {table} WHERE typeof({column}) NOT IN (?, 'null')"
        for (row,) in connection.execute(query, (_STORAGE_CLASSES[declared],)):
            yield f"row {row} of {table} has the wrong kind of value as its {column}"
    for table, row, parent, _ in connection.execute("PRAGMA foreign_key_check"):
        yield f"row {row} of {table} belongs to a row of {parent} that is gone"


def _find_faults_of_facts(connection: sqlite3.Connection) -> Faults:
    facts = dict(connection.execute("SELECT name, value FROM facts"))
    labels = facts.get("labels", "")
    if "model" in facts and labels != "null" and not isinstance(_parse(labels), list | str):
        yield "the starting model's labels cannot be read"


def _find_faults_of_text(connection: sqlite3.Connection) -> Faults:
    for number, stored_digest, text, words in connection.execute("SELECT id, digest, text, words FROM sentences"):
        if digest(text) != stored_digest:
            yield f"the text of sentence {number} was changed"
        if words is not None and not _are_spans(_parse(words)):
            yield f"the words of sentence {number} cannot be read"
    for (number,) in connection.execute("SELECT id FROM sentences EXCEPT SELECT sentence FROM occurrences"):
        yield f"sentence {number} has lost its place"
    for number, extra in connection.execute("SELECT sentence, extra FROM occurrences WHERE extra != '{}'"):
        if not isinstance(_parse(extra), dict):
            yield f"the other columns of sentence {number} cannot be read"


def _find_faults_of_types(connection: sqlite3.Connection) -> Faults:
    for name, *lists in connection.execute("SELECT name, terms, patterns, always, never FROM types"):
        if not name.strip() or not name.isprintable():
            yield f"a type is called {name!r}"
        if not all(_is_list_of(str, _parse(strings)) for strings in lists):
            yield f"the terms or rules of {name} cannot be read"


def _find_faults_of_answers(connection: sqlite3.Connection) -> Faults:
    query = "SELECT sentence, text, spans, suggested FROM answers JOIN sentences ON sentences.id = sentence"
    for number, text, spans, suggested in connection.execute(query):
        if not _are_marks_in(text, _parse(spans)) or not _are_spans(_parse(suggested or "[]")):
            yield f"an answer's marks do not fit sentence {number}"

    query = "SELECT sentence, text, before, after FROM history JOIN sentences ON sentences.id = sentence"
    for number, text, *states in connection.execute(query):
        for row in [_parse(state) for state in states if state is not None]:
            is_row = isinstance(row, dict) and row.keys() == {"id", "spans", "suggested", "why", "author", "version"}
            if not is_row or not _are_marks_in(text, _parse(row["spans"])):
                yield f"the history of sentence {number} cannot be read"
    for (number,) in connection.execute(_UNRECORDED_ANSWERS):
        yield f"the answer to sentence {number} is not the one that was given"


def _find_faults_of_checks(connection: sqlite3.Connection) -> Faults:
    """What a check's fields must hold is known only to the code that makes it."""
    for (sample,) in connection.execute("SELECT sample FROM checks"):
        fields = _parse(sample)
        if not isinstance(fields, dict) or not _is_list_of(list, fields.get("items")):
            yield "a check cannot be read"


def _parse(stored: Any) -> Any:
    """The value of some JSON, or `None` if it is not JSON."""
    try:
        return json.loads(stored)
    except (ValueError, TypeError, RecursionError):
        return None


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {kind}


def _are_spans(spans: Any) -> bool:
    return _is_list_of(list, spans) and set(map(len, spans)) <= {2} and _is_list_of(int, list(chain(*spans)))


def _are_marks_in(text: str, spans: Any) -> bool:
    """Whether they are spans of the text, in order, apart and not empty."""
    if not _are_spans(spans):
        return False
    edges = [0, *chain(*spans), len(text)]
    return edges == sorted(edges) and all(start < end for start, end in spans)
