"""The application: the routes, the guard before them, and one shape for every error."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from evertag.serve.batching import Batcher
from evertag.serve.guard import Guard
from evertag.serve.limits import Limits, Refusal
from evertag.serve.live import LiveModel
from evertag.serve.pages import add_pages
from evertag.serve.replies import Reply, refusal_reply
from evertag.serve.routes import label_studio_routes, tagging_routes

_REASONS = {
    400: "The body cannot be read as JSON. Send UTF-8, without very deep nesting or very long numbers.",
    404: "There is no such route. They are listed at /docs.",
    405: "This route takes another method. See /docs.",
}


def create_app(model: LiveModel, limits: Limits, *, api_key: str | None = None) -> FastAPI:
    batcher = Batcher(max_waiting=limits.queue)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with model.watching():
            async with batcher.running():
                yield

    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(title="evertag", version=version("evertag"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.include_router(tagging_routes(model, batcher))
    app.include_router(label_studio_routes(model, batcher, limits))
    add_pages(app, Path(__file__).with_name("static"), {"/": "index.html", "/docs": "reference.html"})
    app.add_middleware(Guard, api_key=api_key, limits=limits)
    if api_key:
        description = app.openapi()  # kept by FastAPI, and served from then on
        schemes = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}
        description["components"]["securitySchemes"] = schemes
        description["security"] = [{scheme: []} for scheme in schemes]

    @app.exception_handler(Refusal)
    async def reply_to_refusal(request: Request, error: Refusal) -> Reply:
        return refusal_reply(request.scope, error.status, error.reason)

    @app.exception_handler(HTTPException)
    async def reply_to_http_error(request: Request, error: HTTPException) -> Reply:
        reply = refusal_reply(request.scope, error.status_code, _REASONS.get(error.status_code, error.detail))
        reply.headers.update(error.headers or {})
        return reply

    @app.exception_handler(RequestValidationError)
    async def reply_to_malformed_body(request: Request, error: RequestValidationError) -> Reply:
        faults = error.errors()
        if faults[0]["type"] == "json_invalid":
            reason = f"The body is not JSON: {faults[0]['ctx']['error']} (character {faults[0]['loc'][1]})."
            return refusal_reply(request.scope, 400, reason)
        reason = " ".join(map(_describe, faults[:3])) + " See /docs for an example."
        return refusal_reply(request.scope, 422, reason, logged="A field is missing, unknown or of the wrong kind.")

    return app


def _describe(fault: dict[str, Any]) -> str:
    """The place and the rule, without the value: it may be large, or a secret."""
    place = ".".join(str(name)[:50] for name in fault["loc"][1:]) or "The body"
    return f"{place}: {fault['msg']}."
