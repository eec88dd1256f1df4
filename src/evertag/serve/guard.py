"""What every request passes before it is parsed: the key, the size and the content type."""

import asyncio
import base64
import hmac

from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evertag.serve.limits import Limits, Refusal
from evertag.serve.replies import refusal_reply

_OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")


class Guard:
    """ASGI middleware that checks a request's key before it reads the body, which a route's dependency could not do.

    It also cancels a request whose client has left, which frees its place in the queue.
    """

    def __init__(self, app: ASGIApp, *, api_key: str | None, limits: Limits) -> None:
        self._app = app
        self._key = api_key
        self._limits = limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["method"] == "HEAD":  # monitors send it. The server leaves out the body of the reply.
            scope = {**scope, "method": "GET"}
        headers = Headers(scope=scope)
        try:
            self._check_key(scope, headers)
            limit = self._limits.bytes_for(scope["path"])
            body = await _read_body(headers, receive, limit) if scope["method"] == "POST" else None
        except Refusal as refusal:
            return await refusal_reply(scope, refusal.status, refusal.reason)(scope, receive, send)
        if body is None:
            return await self._app(scope, receive, send)

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        answer = asyncio.ensure_future(self._app(scope, replay, send))
        departure = asyncio.ensure_future(receive())
        try:
            await asyncio.wait((answer, departure), return_when=asyncio.FIRST_COMPLETED)
            if answer.done():
                answer.result()
        finally:
            answer.cancel()
            departure.cancel()

    def _check_key(self, scope: Scope, headers: Headers) -> None:
        is_open = scope["method"] == "GET" and (scope["path"] in _OPEN_PATHS or scope["path"].startswith("/static/"))
        if self._key and not is_open and not hmac.compare_digest(_offered_key(headers), self._key.encode()):
            raise Refusal(
                401,
                'The API key is missing or wrong. Send it as "Authorization: Bearer KEY", '
                "or as the password of basic authentication.",
            )


async def _read_body(headers: Headers, receive: Receive, limit: int) -> bytes:
    declared = headers.get("content-length", "")
    _check_size(int(declared) if declared.isdecimal() else 0, limit)
    # Another site's page can post a form here unasked, but it cannot post JSON.
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal(415, 'The body must be JSON. Send it with "Content-Type: application/json".')
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Refusal(400, "The connection closed before the body ended.")
        body += message.get("body", b"")
        _check_size(len(body), limit)
        if not message.get("more_body"):
            return bytes(body)


def _check_size(n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise Refusal(
            413,
            f"The body is over the limit of {limit:,} bytes. "
            "Split the request, or start the server with a higher --max-body-bytes.",
        )


def _offered_key(headers: Headers) -> bytes:
    """The bearer token, or the password of basic authentication. It is empty if the request has neither."""
    scheme, credentials = get_authorization_scheme_param(headers.get("authorization"))
    if scheme.lower() == "bearer":
        return credentials.strip().encode()
    if scheme.lower() != "basic":
        return b""
    # Any user name will do, and FastAPI's `HTTPBasic` refuses those that are not ASCII.
    try:
        _, _, password = base64.b64decode(credentials).partition(b":")
    except ValueError:
        return b""
    return password
