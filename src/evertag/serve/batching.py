"""Tag the texts of concurrent requests together, on one thread, with each request getting its turn."""

import asyncio
import logging
import time
import traceback
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from evertag.errors import EvertagError
from evertag.serve.limits import Refusal, check_count
from evertag.tagger import Tagger
from evertag.text.documents import Document, Entity, Span
from evertag.text.spacing import SIGHT
from evertag.text.words import iter_words, split_sentences

_log = logging.getLogger(__name__)

_BATCH_CHARACTERS = 8_000  # about two full passes of the encoder on a CPU; more would only add delay
_LONG_TEXT = 1_000  # characters. A longer text is cut into sentences, so that it can share batches.
_WORDS_AT_ONCE = 4_000  # of a long text, split in one turn
_LINGER_SHARE = 0.05  # of a batch's time, spent waiting for more requests, which costs little if none comes
_MAX_LINGER_SECONDS = 0.05  # a client that asks again at once has done so by then


class _Part(NamedTuple):
    """A stretch of a request's text number `owner`, from character `offset`.

    It answers for the entities that start in `core`, and the rest of it is context. One with no text is a turn that
    was spent on splitting.
    """

    owner: int
    offset: int
    core: range
    text: Document | str | None


Work = Callable[[list[Document | str]], Iterable[Document]]
"""A way of tagging. Requests whose ways are equal share batches."""


@dataclass(frozen=True)
class _Tagging:
    """The work of `Tagger.tag`."""

    tagger: Tagger
    overlaps: bool

    def __call__(self, texts: list[Document | str]) -> Iterable[Document]:
        return self.tagger.tag_documents(texts, overlaps=self.overlaps)


class _Job:
    """One request. Its work holds its tagger, so that a reply never mixes two models."""

    def __init__(self, work: Work, texts: Sequence[str]) -> None:
        self.work = work
        self._parts = _split_into_parts(texts)
        self._next: _Part | None = None
        self.found: list[list[Entity]] = [[] for _ in texts]
        self.finished = False
        self.failure: Refusal | None = None
        self.reply: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def take(self) -> _Part | None:
        """The next part. It looks one ahead, so that a job is known to be finished with its last batch."""
        part = self._next or next(self._parts, None)
        self._next = next(self._parts, None)
        self.finished = self._next is None
        return part


class Batcher:
    """A queue of requests, whose texts it tags in shared batches while it is `running`."""

    def __init__(self, *, max_waiting: int) -> None:
        self._max_waiting = max_waiting
        self._jobs: list[_Job] = []
        self._arrival = asyncio.Event()

    async def tag(self, tagger: Tagger, texts: Sequence[str], *, overlaps: bool = False) -> list[list[Entity]]:
        return await self.run(_Tagging(tagger, overlaps), texts)

    async def run(self, work: Work, texts: Sequence[str]) -> list[list[Entity]]:
        """Each text's entities. Cancelling the call drops whatever is left of its work."""
        check_count(len(texts))
        if len(self._jobs) >= self._max_waiting:
            raise Refusal(503, f"The queue is at its limit of {self._max_waiting:,} requests. Try again shortly.")
        job = _Job(work, texts)
        self._jobs.append(job)
        self._arrival.set()
        try:
            await job.reply
        finally:
            with suppress(ValueError):
                self._jobs.remove(job)
        if job.failure:
            raise job.failure
        return job.found

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with ThreadPoolExecutor(1, thread_name_prefix="evertag-tag") as thread:
            task = asyncio.create_task(self._work(thread))
            try:
                yield
            finally:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task

    async def _work(self, thread: ThreadPoolExecutor) -> None:
        while True:
            await self._until_waiting(1)
            began = time.monotonic()
            expected = await self._turn(thread)
            # Clients that were just answered tend to ask again at once. Without a moment's wait they would settle into
            # groups that take turns in small batches. A lone client is all that is expected, and so never waits.
            linger = min(_LINGER_SHARE * (time.monotonic() - began), _MAX_LINGER_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(linger):
                    await self._until_waiting(expected)

    async def _turn(self, thread: ThreadPoolExecutor) -> int:
        """Run one batch and answer the requests that it completes. Returns how many were in hand as it ended."""
        first = self._jobs[0]
        jobs = [job for job in self._jobs if job.work == first.work]
        served = await asyncio.get_running_loop().run_in_executor(thread, _advance, jobs)
        in_hand = len(self._jobs)
        for job in served:
            if not job.reply.done():
                self._jobs.remove(job)
                if job.finished:
                    job.reply.set_result(None)
                else:
                    self._jobs.append(job)
        return in_hand

    async def _until_waiting(self, n_jobs: int) -> None:
        while len(self._jobs) < n_jobs:
            self._arrival.clear()
            await self._arrival.wait()


def _split_into_parts(texts: Sequence[str]) -> Iterator[_Part]:
    """A long text goes in as the sentences that the tagger would cut it into, so that others need not wait for it."""
    for owner, text in enumerate(texts):
        if len(text) <= _LONG_TEXT:
            yield _Part(owner, 0, range(len(text)), text)
            continue
        words: list[Span] = []
        unsplit = iter_words(text)
        while some := list(islice(unsplit, _WORDS_AT_ONCE)):
            words += some
            if len(some) == _WORDS_AT_ONCE:
                yield _Part(owner, 0, range(_LONG_TEXT), None)
        for first, stop in split_sentences(Document(text), words):
            core_start = words[first][0] if first else 0
            core_stop = words[stop][0] if stop < len(words) else len(text)
            offset = max(0, core_start - SIGHT)
            shifted = tuple((start - offset, end - offset) for start, end in words[first:stop])
            with_context = Document(text[offset : core_stop + SIGHT], words=shifted)
            yield _Part(owner, offset, range(core_start, core_stop), with_context)


def _advance(jobs: Sequence[_Job]) -> list[_Job]:
    """Fill one batch with a part of each job in turn, and tag it. Returns the jobs that had a turn."""
    taken: dict[_Job, list[_Part]] = {}
    turns = deque(jobs)
    size = 0
    while turns and size < _BATCH_CHARACTERS:
        job = turns.popleft()
        parts = taken.setdefault(job, [])
        if part := job.take():
            parts.append(part)
            size += len(part.core)
            turns.append(job)
    if taken:
        _tag(jobs[0].work, taken)
    return list(taken)


def _tag(work: Work, taken: dict[_Job, list[_Part]]) -> None:
    batch = [(job, part, part.text) for job, parts in taken.items() for part in parts if part.text is not None]
    try:
        documents = list(work([text for _, _, text in batch]))
    except Exception as error:
        for job, parts in taken.items():
            if len(taken) > 1:  # whichever request was the cause must not fail the others
                _tag(work, {job: parts})
            else:
                job.finished = True
                job.failure = _report_failure(error)
        return
    for (job, part, _), document in zip(batch, documents, strict=True):
        moved = (replace(e, start=e.start + part.offset, end=e.end + part.offset) for e in document.entities)
        job.found[part.owner] += (entity for entity in moved if entity.start in part.core)


def _report_failure(error: Exception) -> Refusal:
    # The exception's own message may quote the text.
    _log.error("Tagging failed with %s:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    if isinstance(error, EvertagError):
        return Refusal(503, str(error))
    return Refusal(500, "The model failed on this request. The server's log says where.")
