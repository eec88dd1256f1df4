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
_TIMEOUT_SECONDS = 60  # how long to wait while another process writes
# A sentence's states take tens of kilobytes, so the pages are large.
_SCHEMA = """PRAGMA page_size = 16384;
CREATE TABLE IF NOT EXISTS states (key TEXT NOT NULL UNIQUE, width INTEGER NOT NULL, data BLOB NOT NULL)"""


class CacheLost(EvertagError):
    """The error that what was in the cache a moment ago is gone. Doing the same again encodes it anew."""

    def __init__(self) -> None:
        super().__init__("The cache was deleted or damaged, and is being rebuilt. Try again.")


class Cache:
    """A file of float16 matrices, by key. `name` tells encoders apart, and any other encoder's file is deleted.

    Attributes:
        generation: It grows whenever the file is let go of, after which its contents may be gone.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.generation = 0
        self._path = folder / f"{name}{_SUFFIX}"
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        for other in folder.glob(f"*{_SUFFIX}"):
            if other != self._path:
                with suppress(OSError):
                    other.unlink()

    def __contains__(self, key: str) -> bool:
        with suppress(EvertagError), self._connected() as connection:
            return bool(connection.execute("SELECT 1 FROM states WHERE key = ?", (key,)).fetchone())
        return False

    def __getitem__(self, key: str) -> np.ndarray:
        with self._connected() as connection:
            row = connection.execute("SELECT width, data FROM states WHERE key = ?", (key,)).fetchone()
        if row is None:
            raise CacheLost
        width, data = row
        return np.frombuffer(data, np.float16).reshape(-1, width)

    def update(self, arrays: Mapping[str, np.ndarray]) -> None:
        rows = [(key, array.shape[1], array.astype(np.float16).tobytes()) for key, array in arrays.items()]
        self.notice_loss()
        with self._connected() as connection, connection:  # the second makes it one transaction
            if shutil.disk_usage(self._path).free < SPARE_BYTES:
                raise OSError(f"less than {SPARE_BYTES // 10**6} MB is left on the disk")
            connection.executemany("INSERT OR IGNORE INTO states VALUES (?, ?, ?)", rows)

    def notice_loss(self) -> None:
        """Let go of the file if it was deleted or replaced, since it could then still be read but not written."""
        with self._lock:
            with suppress(OSError):
                if self._path.stat().st_ino == self._inode:
                    return
            self.close()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None
                self.generation += 1

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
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
        self._connection = sqlite3.connect(self._path, timeout=_TIMEOUT_SECONDS, check_same_thread=False)
        self._connection.executescript(_SCHEMA)
        self._inode = self._path.stat().st_ino
        return self._connection
