"""The application: the page's files, its routes, and the guards before them."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

import evertag
from evertag.serve.guard import Guard
from evertag.serve.limits import Limits, Refusal
from evertag.serve.pages import add_pages
from evertag.serve.replies import Reply, error_reply
from evertag.serve.teach import asking, definitions, lists, review, transfer
from evertag.serve.teach.gate import Gate
from evertag.teaching.project_file.answer_table import AnsweredElsewhere


def create_app(
    project: evertag.Project,
    limits: Limits,
    *,
    api_key: str | None = None,
    host: str = "",
    asker: asking.Asker | None = None,
) -> FastAPI:
    """The routes serve the page alone, and may change with it. `host` is the name that the server was asked to have."""
    app = FastAPI(openapi_url=None, default_response_class=Reply)

    @app.get("/api/status")
    def status() -> Reply:
        names = {"file": project.path.name, "stem": project.path.stem}
        return Reply({**project.status(), **names, "asking": asker.describe() if asker else None})

    for module in (review, definitions, lists, transfer):
        app.include_router(module.routes(project), prefix="/api")
    if asker:
        app.include_router(asking.routes(asker), prefix="/api")
    add_pages(app, Path(__file__).with_name("static"), {"/": "index.html"})
    app.add_middleware(Guard, api_key=api_key, limits=limits)
    app.add_middleware(Gate, host=None if api_key else host, max_requests=limits.queue)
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
