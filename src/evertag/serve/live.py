"""The model being served, and its replacement when the folder changes."""

import logging
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evertag.errors import EvertagError
from evertag.storage.store import stamp
from evertag.tagger import Folder, Tagger, load

_log = logging.getLogger(__name__)
_MAX_RETRY_SECONDS = 300  # an update that was mended is still served within minutes


class LiveModel:
    """A model that follows its folder.

    `tagger` has always loaded and tagged. `stale` says that the folder holds something newer, which has not.

    Args:
        interval: Seconds between looks at the folder.
        opening: The options of `evertag.load`.
    """

    def __init__(self, model: Folder, *, interval: float = 1.0, **opening: Any) -> None:
        self._model = model
        self._opening = opening
        self._interval = interval
        self._folder = Path(model).expanduser()  # for a hub name there is none, and so nothing ever changes
        self._served = self._seen = self._tried = stamp(self._folder)
        self._retry_at = math.inf
        self._pause = interval
        self.tagger = self._open()
        self.stale = False

    def _open(self) -> Tagger:
        tagger = load(self._model, **self._opening)
        tagger.tag("The first request should not be the first to try this model.")
        _log.info("Loaded model version %s.", tagger.version)  # also keeps the hashing out of the event loop
        return tagger

    def refresh(self) -> None:
        """Switch to the folder's model if it has changed, has been still since the last call, and works."""
        before = self._seen
        now = stamp(self._folder)
        self._seen = now
        if now == self._served:
            self._tried = now
            self.stale = False
            return
        is_retry = now == self._tried
        if now != before or (is_retry and time.monotonic() < self._retry_at):
            return
        self._tried = now
        try:
            if not self._folder.is_dir():  # `load` would take its name for one on the hub
                raise EvertagError(f"{os.fspath(self._model)}: the folder is gone.")
            self.tagger = self._open()
        except Exception as error:  # nothing that is in the folder may stop the server
            # A copy in progress can be completed by a file that the stamp does not cover, so try again later.
            self._pause = min(2 * self._pause, _MAX_RETRY_SECONDS) if is_retry else self._interval
            self._retry_at = time.monotonic() + self._pause
            self.stale = True
            if not is_retry:
                _log.warning("Still serving version %s, as the update does not load: %s", self.tagger.version, error)
        else:
            self._served = now
            self.stale = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Refresh in a thread of its own, so that requests are answered while a model loads."""
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(self._interval):
                try:
                    self.refresh()
                except OSError:  # the folder cannot even be looked at, as when a network drive is away
                    self.stale = True

        thread = threading.Thread(target=watch, name="evertag-watch", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
