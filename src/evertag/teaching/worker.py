"""A thread that does a project's slow work, so that nobody waits for it."""

import logging
import threading
from collections.abc import Callable

from evertag.errors import EvertagError, cause_of

_log = logging.getLogger(__name__)
_IDLE, _AFTER_TROUBLE = 1.0, 5.0  # seconds. Another process's changes are noticed only by looking.


class Worker:
    """Calls `step` until that has nothing to do, and again when woken. `trouble` is why the last call failed."""

    def __init__(self, step: Callable[[], bool]) -> None:
        self.trouble: str | None = None
        self._step, self._woken, self._stopping = step, threading.Event(), False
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
            try:
                busy, self.trouble = self._step(), None
            except Exception as error:
                trouble = str(error) if isinstance(error, EvertagError) else f"Learning failed: {cause_of(error)}"
                if trouble != self.trouble:
                    _log.warning(trouble, exc_info=not isinstance(error, EvertagError))
                busy, self.trouble = False, trouble
            if not busy and not self._stopping:
                self._woken.wait(_AFTER_TROUBLE if self.trouble else _IDLE)
