"""Open the port and the project, and serve its page until interrupted."""

from collections.abc import Callable

import evertag
from evertag.errors import require
from evertag.serve.limits import Limits
from evertag.serve.server import bind, read_key, warn_if_exposed


def run(
    open_project: Callable[[], evertag.Project], *, host: str, port: int, limits: Limits, ready: Callable[[str], None]
) -> None:
    """`ready` is given the page's address."""
    require("fastapi", extra="serve", purpose="Teaching in a browser")
    uvicorn = require("uvicorn", extra="serve", purpose="Teaching in a browser")
    from evertag.serve.teach.app import create_app

    api_key = read_key()
    with bind(host, port) as listener, open_project() as project:  # the port first, since it fails sooner
        address, port = listener.getsockname()[:2]
        warn_if_exposed(address, api_key)
        app = create_app(project, limits, api_key=api_key, host=host)
        listener.listen()
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        ready(f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}")
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=30)
        uvicorn.Server(config).run(sockets=[listener])
