"""The connection to a project's SQLite file, whose schema is in `files/project`."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from evertag.errors import EvertagError
from evertag.files.project.reading import TIMEOUT_SECONDS
from evertag.files.project.schema import VERSION, read_version, upgrade
from evertag.files.project.soundness import check_and_upgrade, edited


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
                path, timeout=TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare()
        except EvertagError:
            self.close()
            raise

    def _prepare(self) -> None:
        self.rows("PRAGMA foreign_keys = ON")
        self.rows("PRAGMA synchronous = EXTRA")
        self.rows("PRAGMA fullfsync = ON")  # without it, macOS reports a write as done while the drive still holds it
        self.rows("PRAGMA secure_delete = ON")  # so that removed text is gone from the file
        name = str(self.path)
        with self._explaining_errors():
            is_current = read_version(self._connection, name) == VERSION
        with self._transaction("BEGIN" if is_current else "BEGIN IMMEDIATE"):
            version = read_version(self._connection, name)  # another process may have been first
            if version == 0:
                upgrade(self._connection, version)
            else:
                check_and_upgrade(self._connection, name, version)

    def rows(self, statement: str, *values: object) -> list[Any]:
        """Run any statement, and return the rows that it gives."""
        with self._lock, self._explaining_errors():
            return self._connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or `None`."""
        rows = self.rows(statement, *values)
        return rows[0][0] if rows else None

    def writing(self) -> AbstractContextManager[None]:
        """All that is written inside is on the disk when this ends, or none of it is."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, self._explaining_errors():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute(begin)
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
        except sqlite3.IntegrityError as error:
            raise EvertagError(
                f"{self.path}: no longer has that sentence or type ({error}), so this change was not saved."
            ) from error
        except sqlite3.OperationalError as error:
            # Python itself raises this class, with no code, for text that is not UTF-8.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
            if code == sqlite3.SQLITE_ERROR:
                raise edited(str(self.path), str(error)) from error
            if code == sqlite3.SQLITE_READONLY_DBMOVED:
                raise EvertagError(
                    f"{self.path}: was moved, replaced or deleted while it was open, so this change was not saved. "
                    "Open the project again, where it is now. Keep it out of folders that a program synchronises."
                ) from error
            raise EvertagError(
                f"{self.path}: cannot read or write the project ({error}), so this change was not saved. Earlier "
                "answers are safe. Check the free space, the path and its permissions, and try again."
            ) from error
        except sqlite3.DatabaseError as error:
            raise EvertagError(f"{self.path}: is no evertag project, or is damaged ({error}). Name another.") from error
