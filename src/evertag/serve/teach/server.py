"""Open the port and the project, and serve its page until interrupted."""

from collections.abc import Callable

import evertag
from evertag.serve.limits import Limits
from evertag.serve.server import bind, format_url, read_key, require_server, serve_until_interrupted, warn_if_exposed

# A browser cannot open the address that stands for every interface.
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def run(
    open_project: Callable[[], evertag.Project], *, host: str, port: int, limits: Limits, ready: Callable[[str], None]
) -> None:
    """`ready` is given the page's address."""
    require_server(purpose="Teaching in a browser")
    from evertag.serve.teach.app import create_app

    api_key = read_key()
    with bind(host, port) as listener, open_project() as project:  # the port first, since it fails sooner
        address, port = listener.getsockname()[:2]
        warn_if_exposed(address, api_key)
        app = create_app(project, limits, api_key=api_key, host=host)
        listener.listen()
        ready(format_url(_LOOPBACK_FOR.get(address, address), port))
        serve_until_interrupted(app, listener)
