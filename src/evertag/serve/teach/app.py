"""The application: the page's files, its routes, and the guards before them."""

from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

import evertag
from evertag.serve.guard import Guard
from evertag.serve.limits import Limits, Refusal
from evertag.serve.replies import Reply, error_reply
from evertag.serve.teach import lists, review, transfer
from evertag.serve.teach.gate import Gate
from evertag.teaching.project import AnsweredElsewhere

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    # The style sheet draws a few icons from data: addresses.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(project: evertag.Project, limits: Limits, *, api_key: str | None = None, host: str = "") -> FastAPI:
    """The routes serve the page alone, and may change with it. `host` is the name that the server was asked to have."""
    app = FastAPI(openapi_url=None, default_response_class=Reply)
    for module in (review, lists, transfer):
        app.include_router(module.routes(project), prefix="/api")
    app.add_middleware(Guard, api_key=api_key, max_bytes=limits.body_bytes)
    app.add_middleware(Gate, host=None if api_key else host, max_requests=limits.queue)
    contents = dict(_walk(files("evertag.serve.teach") / "static"))
    contents["icon.svg"] = (files("evertag.serve") / "static" / "icon.svg").read_bytes()

    @app.get("/static/{name:path}")
    async def static(name: str) -> Response:
        if name not in contents:
            raise Refusal(404, "There is no such file.")
        return Response(contents[name], media_type=_MEDIA_TYPES[PurePath(name).suffix], headers=_HEADERS)

    @app.get("/")
    async def index() -> Response:
        return await static("index.html")

    for kind in (Refusal, HTTPException, RequestValidationError, evertag.EvertagError, OSError):
        app.add_exception_handler(kind, _refuse)
    return app


async def _refuse(_: Request, error: Exception) -> Reply:
    if isinstance(error, Refusal):
        return error_reply(error.status, error.reason)
    if isinstance(error, HTTPException):
        return error_reply(error.status_code, f"{error.detail}. Reload the page.")
    if isinstance(error, RequestValidationError):
        return error_reply(422, "The request is not what this server expects. Reload the page.")
    if isinstance(error, OSError):
        return error_reply(507, f"{error}. Check the free space and the folder's permissions.")
    return error_reply(409 if isinstance(error, AnsweredElsewhere) else 422, str(error))


def _walk(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _walk(entry, f"{prefix}{entry.name}/")
        elif PurePath(entry.name).suffix in _MEDIA_TYPES:
            yield prefix + entry.name, entry.read_bytes()
