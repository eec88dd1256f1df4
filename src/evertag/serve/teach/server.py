"""Open the port and the project, and serve its page until interrupted."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

import evertag
from evertag.serve.limits import Limits
from evertag.serve.server import bind, format_url, key_for, read_key, require_server, serve_until_interrupted

if TYPE_CHECKING:
    from evertag.teaching.asking.client import LanguageModel

# A browser cannot open the address that stands for every interface.
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def run(
    open_project: Callable[[], evertag.Project],
    *,
    host: str,
    port: int,
    limits: Limits,
    ready: Callable[[str], None],
    language_model: "LanguageModel | None" = None,
) -> None:
    """`ready` is given the page's address. A key that was made for this run is in its fragment, which is never sent."""
    require_server(purpose="Teaching in a browser")
    from evertag.serve.teach.app import create_app
    from evertag.serve.teach.asking import Asker

    given_key = read_key()
    with ExitStack() as stack:
        listener = stack.enter_context(bind(host, port))  # the port first, since it fails sooner
        project = stack.enter_context(open_project())
        asker = stack.enter_context(closing(Asker(project, language_model))) if language_model else None
        address, port = listener.getsockname()[:2]
        api_key = key_for(address)
        app = create_app(project, limits, api_key=api_key, host=host, asker=asker)
        listener.listen()
        url = format_url(_LOOPBACK_FOR.get(address, address), port)
        ready(f"{url}/#key={api_key}" if api_key and not given_key else url)
        serve_until_interrupted(app, listener)
