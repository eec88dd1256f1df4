"""Let several processes work on one benchmark. A lock goes with its process, so a kill leaves nothing to clear."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from evertag.errors import EvertagError

T = TypeVar("T")


@contextmanager
def if_free(path: Path, option: str, *, wait: bool = False) -> Iterator[bool]:
    """Whether the lock was taken. `option` is the flag that named its folder."""
    lock = FileLock(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=wait, poll_interval=0.2)
    except Timeout:
        pass
    except OSError as error:
        raise EvertagError(f"{path.parent}: cannot write there ({error}). Choose another {option}.") from error
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def waiting_for(path: Path, option: str, announce: Callable[[], None] = lambda: None) -> Iterator[None]:
    for wait in (False, True):
        with if_free(path, option, wait=wait) as taken:
            if taken:
                yield
                return
        announce()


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
        own = folder if number == 1 else folder / str(number)
        with if_free(own / f"{weights}.lock", "--cache") as taken:
            if taken:
                yield own
                return
