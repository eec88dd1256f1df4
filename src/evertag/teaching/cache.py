"""The encoder's states on disk: an SQLite file that processes may share, and anyone may delete at any time."""

import shutil
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from evertag.errors import EvertagError

SPARE_BYTES = 200_000_000
"""The cache stops growing when the disk has no more than this left, so that answers can still be saved."""
_SUFFIX = ".states"
_PATIENCE = 60
_SCHEMA = """PRAGMA page_size = 16384;
CREATE TABLE IF NOT EXISTS states (key TEXT NOT NULL UNIQUE, width INTEGER NOT NULL, data BLOB NOT NULL)"""


class CacheLost(EvertagError):
    """What was in the cache a moment ago is gone. Doing the same again encodes it anew."""

    def __init__(self) -> None:
        super().__init__("The cache was deleted or damaged, and is being rebuilt. Try again.")


class Cache:
    """Matrices in float16, by key. `name` tells encoders apart. `generation` counts the times that it began anew."""

    def __init__(self, folder: Path, name: str) -> None:
        self._path, self._lock, self.generation = folder / f"{name}{_SUFFIX}", threading.RLock(), 0
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        for other in folder.glob(f"*{_SUFFIX}"):
            if other != self._path:
                with suppress(OSError):
                    other.unlink()

    def __contains__(self, key: str) -> bool:
        with suppress(EvertagError), self._using() as connection:
            return bool(connection.execute("SELECT 1 FROM states WHERE key = ?", (key,)).fetchone())
        return False

    def __getitem__(self, key: str) -> np.ndarray:
        with self._using() as connection:
            row = connection.execute("SELECT width, data FROM states WHERE key = ?", (key,)).fetchone()
        if row is None:
            raise CacheLost
        return np.frombuffer(row[1], np.float16).reshape(-1, row[0])

    def update(self, arrays: Mapping[str, np.ndarray]) -> None:
        rows = [(key, array.shape[1], array.astype(np.float16).tobytes()) for key, array in arrays.items()]
        self.notice_loss()
        with self._using() as connection, connection:
            if shutil.disk_usage(self._path).free < SPARE_BYTES:
                raise OSError(f"less than {SPARE_BYTES // 10**6} MB is left on the disk")
            connection.executemany("INSERT OR IGNORE INTO states VALUES (?, ?, ?)", rows)

    def notice_loss(self) -> None:
        """A file that is open can still be read once it is deleted, but not written."""
        with self._lock:
            with suppress(OSError):
                if self._path.stat().st_ino == self._inode:
                    return
            self.close()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection, self.generation = None, self.generation + 1

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connection or self._open()
            except (OSError, sqlite3.OperationalError) as error:
                if "no such table" in str(error):  # the file was emptied
                    self.close()
                    raise CacheLost from error
                raise EvertagError(
                    f"{self._path.parent}: cannot keep the encoder's states ({error}). Free some space there."
                ) from error
            except sqlite3.DatabaseError as error:
                self.close()
                self._path.unlink(missing_ok=True)
                raise CacheLost from error

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._connection = sqlite3.connect(self._path, _PATIENCE, check_same_thread=False)
        self._connection.executescript(_SCHEMA)
        self._inode = self._path.stat().st_ino
        return self._connection
