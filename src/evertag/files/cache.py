"""The user's cache: folders that are made once, shared between processes, and deleted when least recently used."""

import math
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from evertag.errors import EvertagError
from evertag.files.cache_folder import cache_home
from evertag.files.locks import lock

_USUAL_GB = 10  # It holds about twenty base-size encoders.
_ENTRY = re.compile(r"[0-9a-f]{16}-[a-z0-9-]+")  # Nothing else in the folder is ever deleted.
_REMEDY = "Set EVERTAG_CACHE to a folder with room in it."


class CacheUnusable(EvertagError):
    """The error that nothing can be written to the cache."""


def find_entry(name: str) -> Path | None:
    """`name` is a `short_digest`, a hyphen and a kind. Another process may delete the entry at any time."""
    folder = cache_home() / name
    if not folder.is_dir():
        return None
    with suppress(OSError):  # A cache that cannot be written can still be read.
        os.utime(folder)
    return folder


def make_entry(name: str, write: Callable[[Path], None]) -> Path:
    """Have `write` fill the entry, unless it is there. Other processes that want it wait for the first."""
    home = cache_home()
    draft = home / f".{name}.part"
    try:
        with lock(home / f".{name}.lock", wait=True, remedy=_REMEDY, remove=True, error=CacheUnusable):
            if not find_entry(name):
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                try:
                    write(draft)
                    draft.rename(home / name)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
                _prune(home, spared=name)
    except OSError as error:
        raise CacheUnusable(f"{home}: cannot write there ({error}). {_REMEDY}") from error
    return home / name


def discard_entry(name: str) -> None:
    shutil.rmtree(cache_home() / name, ignore_errors=True)


def _read_limit() -> float:
    given = os.environ.get("EVERTAG_CACHE_GB") or _USUAL_GB
    with suppress(ValueError):
        if 0 <= float(given) < math.inf:
            return float(given) * 1e9
    raise EvertagError(f"EVERTAG_CACHE_GB is {given!r}. Give a number of gigabytes, such as {_USUAL_GB}.")


def _prune(home: Path, *, spared: str) -> None:
    """A process that uses an entry holds its files open, so it loses nothing when they are deleted."""
    entries = []
    for folder in home.iterdir():
        with suppress(OSError):  # Another process may be pruning too.
            if _ENTRY.fullmatch(folder.name):
                size = sum(path.stat().st_size for path in folder.iterdir())
                entries.append((folder.stat().st_mtime_ns, size, folder.name))
    excess = sum(size for _, size, _ in entries) - _read_limit()
    for _, size, name in sorted(entries):
        if excess > 0 and name != spared:
            discard_entry(name)
            excess -= size
