"""Let a language model answer in a thread, which the page starts, follows and stops."""

import logging
import threading
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

import evertag
from evertag.errors import cause_of
from evertag.progress import Advance
from evertag.serve.replies import Reply

if TYPE_CHECKING:
    from evertag.teaching.asking.client import LanguageModel
    from evertag.teaching.asking.interview import Interview

_log = logging.getLogger(__name__)


class Questions(BaseModel):
    """How many more to ask. The page cannot choose where they go: only the command line names the server."""

    n: int = Field(ge=1, le=1_000_000)


class Asker:
    """One run of questions at a time, and how the latest is going."""

    def __init__(self, project: evertag.Project, model: "LanguageModel") -> None:
        self._project = project
        self._model = model
        self._starting = threading.Lock()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._state: dict[str, Any] = {}

    def describe(self) -> dict[str, Any]:
        """A run has a `stage` with its `done` and `total`, and in the end a `result` or an `error`."""
        is_running = self._is_running()
        return {"model": self._model.name, "running": is_running, "stopping": self._stop.is_set(), **self._state}

    def prepare(self, n_more: int) -> "Interview":
        model = self._model
        n_asked = self._project.prepare_to_ask(model.url, model.name).n_asked
        return self._project.prepare_to_ask(
            model.url, model.name, max_questions=n_asked + n_more, timeout=model.timeout
        )

    def start(self, n_more: int) -> None:
        with self._starting:
            if self._is_running():
                raise evertag.EvertagError(f"{self._model.name} is being asked already. Wait for it, or stop it.")
            interview = self.prepare(n_more)
            self._stop.clear()
            self._state = {}
            self._thread = threading.Thread(target=self._run, args=(interview,), name="evertag-asking", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stop.set()

    def close(self) -> None:
        """Stop, and wait until the answers that have come are stored."""
        self.stop()
        if self._thread:
            self._thread.join()

    def _is_running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def _run(self, interview: "Interview") -> None:
        try:
            self._state = {"result": interview.run(self._begin_stage, self._stop)}
        except evertag.EvertagError as error:
            self._state = {"error": str(error)}
        except Exception as error:
            _log.exception("Asking failed.")
            self._state = {"error": f"Asking failed: {cause_of(error)}"}

    def _begin_stage(self, stage: str, total: int) -> Advance:
        state: dict[str, Any] = {"stage": stage, "done": 0, "total": total}
        self._state = state

        def advance(n_done: int) -> None:
            state["done"] += n_done

        return advance


def routes(asker: Asker) -> APIRouter:
    router = APIRouter()

    @router.post("/ask-notice")
    def tell_what_would_be_sent(given: Questions) -> Reply:
        return Reply(asker.prepare(given.n).notice())

    @router.post("/ask")
    def start(given: Questions) -> None:
        asker.start(given.n)

    @router.post("/ask-stop")
    def stop() -> None:
        asker.stop()

    return router
