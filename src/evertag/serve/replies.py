"""JSON replies that can carry any text."""

import logging
from typing import Any

from starlette.responses import JSONResponse
from starlette.types import Scope

from evertag.annotations.writers import to_json

_log = logging.getLogger(__name__)

_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Reply(JSONResponse):
    """A JSON response that can carry a lone surrogate, which a request may hold and on which Starlette's own fails."""

    def render(self, content: Any) -> bytes:
        return to_json(content).encode()


def error_reply(status: int, reason: str) -> Reply:
    return Reply({"error": reason}, status, headers=_ERROR_HEADERS.get(status))


def refusal_reply(scope: Scope, status: int, reason: str, *, logged: str | None = None) -> Reply:
    """An error that is logged too, since Label Studio shows none. `logged` stands in for a reason that quotes."""
    if _log.isEnabledFor(logging.INFO):
        route = scope["path"] if scope["path"] in scope["app"].openapi()["paths"] else "an unlisted route"
        _log.info("Refused a request to %s with %d: %s", route, status, logged or reason)
    return error_reply(status, reason)
