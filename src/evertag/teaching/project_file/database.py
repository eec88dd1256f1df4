"""A project's SQLite file. `annotations/formats/project_answers.py` reads its tables too."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evertag.annotations.formats.project_answers import APPLICATION_ID, VERSION, check_project
from evertag.errors import EvertagError

_TIMEOUT_SECONDS = 60  # how long to wait while another process writes
_OF_TYPE = "type INTEGER NOT NULL REFERENCES types ON DELETE CASCADE"
_SCHEMA = f"""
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
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION}
"""


class Database:
    """A connection to a project's file. Any thread may use it, and other processes may have the file open too.

    It keeps SQLite's rollback journal, not a write-ahead log, so that the one file holds everything between writes.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._explaining_errors():
            self._connection = sqlite3.connect(
                path, timeout=_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare()
        except EvertagError:
            self.close()
            raise

    def _prepare(self) -> None:
        self.rows("PRAGMA foreign_keys = ON")
        self.rows("PRAGMA synchronous = EXTRA")
        if self._is_blank():
            with self.writing():
                if self._is_blank():  # another process may have been first
                    for statement in _SCHEMA.split(";"):
                        self.rows(statement)
        with self._explaining_errors():
            check_project(self._connection, str(self.path))

    def _is_blank(self) -> bool:
        return not self.rows("SELECT 1 FROM sqlite_master")

    def rows(self, statement: str, *values: object) -> list[Any]:
        """Run any statement, and return the rows that it gives."""
        with self._lock, self._explaining_errors():
            return self._connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or `None`."""
        rows = self.rows(statement, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All that is written inside is on the disk when this ends, or none of it is."""
        with self._lock, self._explaining_errors():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise EvertagError(f"{self.path}: cannot use the project ({error}). Open it again.") from error
        except sqlite3.OperationalError as error:
            raise EvertagError(
                f"{self.path}: cannot read or write the project ({error}), so this change was not saved. Earlier "
                "answers are safe. Check the free space, the path and its permissions, and try again."
            ) from error
        except sqlite3.DatabaseError as error:
            raise EvertagError(f"{self.path}: is no evertag project, or is damaged ({error}). Name another.") from error
