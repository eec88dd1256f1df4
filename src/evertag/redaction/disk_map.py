"""A mapping whose memory is bounded, for what is found in a sheet of a million rows."""

import json
import sqlite3
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from evertag.errors import EvertagError

Value = TypeVar("Value")
MAX_IN_MEMORY = 50_000
"""Entries, which take some tens of megabytes."""


class DiskMap(Generic[Value]):
    """A dict of strings to JSON values that moves to a temporary database when it grows large.

    SQLite deletes that file as it opens it, so nobody else can read it, and no kill can leave it behind.

    Args:
        restore: Makes a value of its JSON form.
    """

    def __init__(self, restore: Callable[[Any], Value]) -> None:
        self._restore = restore
        self._recent: dict[str, Value | None] = {}
        self._unsaved: set[str] = set()
        self._database: sqlite3.Connection | None = None

    def get(self, key: str) -> Value | None:
        if self._database is None or key in self._recent:
            return self._recent.get(key)
        row = self._database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        value = self._restore(json.loads(row[0])) if row else None
        self._remember(key, value)
        return value

    def put(self, key: str, value: Value) -> None:
        self._remember(key, value)
        self._unsaved.add(key)

    def _remember(self, key: str, value: Value | None) -> None:
        if len(self._recent) >= MAX_IN_MEMORY:
            self._move_to_disk()
        self._recent[key] = value

    def _move_to_disk(self) -> None:
        rows = ((key, json.dumps(self._recent[key])) for key in sorted(self._unsaved))
        try:
            self._database = self._database or self._create_database()
            self._database.executemany("REPLACE INTO entries VALUES (?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise EvertagError(f"A temporary file cannot be written ({error}). Free space, or set TMPDIR.") from None
        self._recent.clear()
        self._unsaved.clear()

    def _create_database(self) -> sqlite3.Connection:
        database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, database.close)
        database.execute("PRAGMA journal_mode = OFF")
        database.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")
        return database
