"""The web page and the API reference: static files, which may load nothing from elsewhere."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter
from starlette.responses import Response

from evertag.serve.limits import Refusal

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    folder = files("evertag.serve") / "static"
    contents = {file.name: file.read_bytes() for file in folder.iterdir() if PurePath(file.name).suffix in _MEDIA_TYPES}
    contents["entities.css"] = (files("evertag") / "templates" / "entities.css").read_bytes()

    @router.get("/static/{name}")
    async def static(name: str) -> Response:
        if name not in contents:
            raise Refusal(404, "There is no such file.")
        return Response(contents[name], media_type=_MEDIA_TYPES[PurePath(name).suffix], headers=_HEADERS)

    @router.get("/")
    async def index() -> Response:
        return await static("index.html")

    @router.get("/docs")
    async def reference() -> Response:
        return await static("reference.html")

    return router
