"""Mappings whose memory is bounded, for what is found in a sheet of a million rows."""

import hashlib
import json
import sqlite3
import weakref
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar

from evertag.errors import EvertagError
from evertag.text.documents import Entity

Value = TypeVar("Value")
MAX_IN_MEMORY = 50_000
"""Entries, which take some tens of megabytes."""
_MAX_RECENT = 20_000
_MAX_RECENT_CHARACTERS = 300  # A longer text seldom recurs.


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


class StoredClaims:
    """Claims by their text, of which only a digest is kept."""

    def __init__(self) -> None:
        self._stored: DiskMap[list[Any]] = DiskMap(list)

    def get(self, text: str) -> list[Entity] | None:
        stored = self._stored.get(_digest(text))
        if stored is None:
            return None
        return [Entity(start, end, name, score=score, source=source) for start, end, name, score, source in stored]

    def put(self, text: str, claims: Iterable[Entity]) -> None:
        self._stored.put(_digest(text), [(one.start, one.end, one.type, one.score, one.source) for one in claims])


class Recent(Generic[Value]):
    """What was worked out for the latest short texts. Most cells of a sheet repeat one above them."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Value] = {}

    def get(self, key: Hashable) -> Value | None:
        return self._results.get(key)

    def put(self, key: Hashable, text: str, result: Value) -> None:
        """A number is quick to work out again, and a column of them would push out all the rest."""
        if len(self._results) >= _MAX_RECENT:
            self._results.clear()
        if len(text) <= _MAX_RECENT_CHARACTERS and not text.isdigit():
            self._results[key] = result


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()
