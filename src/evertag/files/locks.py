"""Let several processes share a folder. A lock goes with its process, so a kill leaves nothing to clear."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from evertag.errors import EvertagError

T = TypeVar("T")


@contextmanager
def lock(
    path: Path, *, wait: bool, remedy: str, remove: bool = False, error: type[EvertagError] = EvertagError
) -> Iterator[bool]:
    """Hold the lock file `path`, and give whether it was taken.

    Args:
        wait: Wait for another holder to finish. The lock is then always taken.
        remedy, error: What to tell the user if the file cannot be made, and what to raise.
        remove: Leave no file behind. filelock does not count a lock on a file that its last holder removed.
    """
    from filelock import FileLock, Timeout  # It imports asyncio, which most commands can do without.

    file_lock = FileLock(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file_lock.acquire(blocking=wait)
    except Timeout:
        pass
    except OSError as cause:
        raise error(f"{path.parent}: cannot write there ({cause}). {remedy}") from cause
    try:
        yield file_lock.is_locked
    finally:
        removes = remove and file_lock.is_locked
        if removes and os.name != "nt":
            with suppress(OSError):
                path.unlink()
        file_lock.release()
        if removes and os.name == "nt":  # Windows removes no file that is open, and so none that has a new holder.
            with suppress(OSError):
                path.unlink()


def if_free(path: Path, option: str, *, wait: bool = False) -> AbstractContextManager[bool]:
    """A `lock` in a folder that the flag `option` named."""
    return lock(path, wait=wait, remedy=f"Choose another {option}.")


@contextmanager
def waiting_for(path: Path, option: str, announce: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold the lock, and call `announce` first if that takes waiting."""
    with if_free(path, option) as taken:
        if taken:
            yield
            return
    announce()
    with if_free(path, option, wait=True):
        yield


def in_turn(jobs: Sequence[T], lock_of: Callable[[T], Path], option: str) -> Iterator[T]:
    """Each job, with its lock held. Those that another process has come last, once it has finished them or died."""
    busy = []
    for job in jobs:
        with if_free(lock_of(job), option) as taken:
            if taken:
                yield job
            else:
                busy.append(job)
    for job in busy:
        with waiting_for(lock_of(job), option):
            yield job


@contextmanager
def own_cache(folder: Path, weights: str) -> Iterator[Path]:
    """Two writers would interleave their arrays, so a second process gets a numbered folder inside the first's."""
    for number in count(1):
        candidate = folder if number == 1 else folder / str(number)
        with if_free(candidate / f"{weights}.lock", "--cache") as taken:
            if taken:
                yield candidate
                return
