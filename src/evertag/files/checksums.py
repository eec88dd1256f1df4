"""SHA-256 of files and of values. A large file is hashed once, and again only if it is touched."""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from evertag.files.cache import CacheUnusable, find_entry, make_entry

_LARGE_BYTES = 20_000_000  # A smaller file is hashed in a fiftieth of a second.
_SETTLED_SECONDS = 2  # FAT's clock ticks this slowly, so a newer file could change again and keep its times.
_NOTE = "sha256"


def checksum(path: Path) -> str:
    status = path.stat()
    is_settled = time.time() - max(status.st_mtime, status.st_ctime) > _SETTLED_SECONDS
    if status.st_size < _LARGE_BYTES or not is_settled:
        return _hash_file(path)
    stamp = [status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    name = f"{short_digest(stamp)}-checksum"
    entry = find_entry(name)
    with suppress(OSError, ValueError):
        noted = (entry / _NOTE).read_bytes() if entry else b""
        if len(noted) == hashlib.sha256().digest_size:
            return noted.hex()
    digest = _hash_file(path)

    def note(folder: Path) -> None:
        (folder / _NOTE).write_bytes(bytes.fromhex(digest))

    with suppress(CacheUnusable):
        make_entry(name, note)
    return digest


def short_digest(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(ascii(part).encode() + b"\n")
    return digest.hexdigest()[:16]


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
