"""Open the port and the model, and serve until interrupted."""

import ipaddress
import logging
import os
import re
import secrets
import socket
from typing import TYPE_CHECKING, Any

from evertag.errors import EvertagError, require
from evertag.serve.limits import KEY_VARIABLE, Limits
from evertag.serve.live import LiveModel

if TYPE_CHECKING:
    from fastapi import FastAPI

_log = logging.getLogger(__name__)
_KEY_BYTES = 24  # far past guessing, and still short enough to paste


def run(model: str, *, host: str, port: int, limits: Limits, open_to_all: bool = False, **opening: Any) -> None:
    """`opening` has the options of `evertag.load`."""
    require_server(purpose="Serving")
    from evertag.serve.app import create_app

    given_key = read_key()
    if given_key and open_to_all:
        raise EvertagError(f"--open asks for no key, but {KEY_VARIABLE} is set. Drop one of them.")
    with bind(host, port) as listener:  # first, since a model takes far longer to fail
        address, port = listener.getsockname()[:2]
        api_key = None if open_to_all else key_for(address)
        app = create_app(LiveModel(model, **opening), limits, api_key=api_key)
        listener.listen()
        _log.info("Serving at %s (Ctrl+C stops it).", format_url(address, port))
        if api_key and not given_key:
            _log.info("Requests must carry the key %s (set %s to choose your own).", api_key, KEY_VARIABLE)
        serve_until_interrupted(app, listener)


def require_server(*, purpose: str) -> None:
    require("fastapi", extra="serve", purpose=purpose)
    require("uvicorn", extra="serve", purpose=purpose)


def serve_until_interrupted(app: "FastAPI", listener: socket.socket) -> None:
    import uvicorn

    # An access log would record whatever a client puts in a query string.
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=30)
    uvicorn.Server(config).run(sockets=[listener])


def format_url(address: str, port: int) -> str:
    host = f"[{address}]" if ":" in address else address
    return f"http://{host}:{port}"


def read_key() -> str | None:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not re.fullmatch("[ -~]*", key):
        raise EvertagError(f"{KEY_VARIABLE} has characters that a header cannot carry. Use printable ASCII only.")
    return key or None


def key_for(address: str) -> str | None:
    """The user's key, if there is one. Otherwise a server that other machines can reach gets a new one."""
    if given := read_key():
        return given
    return None if ipaddress.ip_address(address).is_loopback else secrets.token_urlsafe(_KEY_BYTES)


def bind(host: str, port: int) -> socket.socket:
    listener = None
    try:
        # IPv4 first where a name has both. asyncio turns off Nagle's delay only if the socket names its protocol.
        choices = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        family, kind, protocol, _, address = min(choices, key=lambda choice: choice[0] != socket.AF_INET)
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":  # on Windows this option would share a port that is in use
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        if listener:
            listener.close()
        raise EvertagError(f"Cannot listen at {host}, port {port} ({error}). Give another --host or --port.") from error
    return listener
