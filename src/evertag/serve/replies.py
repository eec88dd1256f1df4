"""JSON replies that can carry any text."""

from typing import Any

from starlette.responses import JSONResponse

from evertag.data.writers import to_json

_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Reply(JSONResponse):
    """Starlette's own fails on a lone surrogate, which a request may hold."""

    def render(self, content: Any) -> bytes:
        return to_json(content).encode()


def error_reply(status: int, reason: str) -> Reply:
    return Reply({"error": reason}, status, headers=_ERROR_HEADERS.get(status))
