"""Keep out other sites' pages, and more requests than the server will hold."""

import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evertag.serve.limits import Refusal
from evertag.serve.replies import error_reply

# No other site can have one of these as its name.
_LOCALHOST_OR_IP = re.compile(r"localhost|[\d.]+|\[[\da-f:.]+\]")


class Gate:
    """ASGI middleware that checks where a request comes from, and that there is room for it.

    With `host`, a request must be addressed to that name, to localhost, or to an IP address.
    """

    def __init__(self, app: ASGIApp, *, host: str | None, max_requests: int) -> None:
        self._app = app
        self._host = host
        self._max_requests = max_requests
        self._in_hand: set[object] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            self._check(Headers(scope=scope), scope["path"])
        except Refusal as refusal:
            return await error_reply(refusal.status, refusal.reason)(scope, receive, send)
        request = object()

        async def send_and_make_room(message: Message) -> None:
            await send(message)
            # A file is closed after its last byte is sent, and by then its client may be asking for the next.
            if message["type"] == "http.response.body" and not message.get("more_body"):
                self._in_hand.discard(request)

        self._in_hand.add(request)
        try:
            await self._app(scope, receive, send_and_make_room)
        finally:
            self._in_hand.discard(request)

    def _check(self, headers: Headers, path: str) -> None:
        address = headers.get("host", "").lower()
        name = re.sub(r":\d+$", "", address)
        # A site can point its own name at this machine, and a browser then takes this server to be part of that site.
        if self._host is not None and name != self._host.lower() and not _LOCALHOST_OR_IP.fullmatch(name):
            raise Refusal(403, "This server does not go by that name. Use its IP address, or start it with an API key.")
        if site := headers.get("sec-fetch-site"):
            foreign = site not in ("same-origin", "none")
        else:
            foreign = "origin" in headers and headers["origin"].lower().partition("://")[2] != address
        if foreign and path != "/":  # a link to the page is harmless
            raise Refusal(403, "The request came from another site's page. Use this server's own.")
        if len(self._in_hand) >= self._max_requests:
            raise Refusal(503, "The server has too many requests in hand. Try again in a moment.")
