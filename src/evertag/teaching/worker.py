"""A thread that does a project's slow work, so that nobody waits for it."""

import logging
import threading
from collections.abc import Callable

from evertag.errors import EvertagError, cause_of

_log = logging.getLogger(__name__)

_IDLE_SECONDS = 1.0  # another process's changes are noticed only by looking
_RETRY_SECONDS = 5.0  # a failure such as a full disk is unlikely to pass at once


class Worker:
    """A thread that calls `step` until that has nothing to do, and again when it is woken.

    Attributes:
        trouble: Why the last call failed, if it did.
    """

    def __init__(self, step: Callable[[], bool]) -> None:
        self.trouble: str | None = None
        self._step = step
        self._woken = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="evertag-project", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping:
            self._woken.clear()
            did_work = self._try_step()
            if not did_work and not self._stopping:
                self._woken.wait(_RETRY_SECONDS if self.trouble else _IDLE_SECONDS)

    def _try_step(self) -> bool:
        """A failure is logged once, however often it repeats."""
        try:
            did_work = self._step()
        except Exception as error:
            is_explained = isinstance(error, EvertagError)
            trouble = str(error) if is_explained else f"Learning failed: {cause_of(error)}"
            if trouble != self.trouble:
                _log.warning(trouble, exc_info=not is_explained)
            self.trouble = trouble
            return False
        self.trouble = None
        return did_work
