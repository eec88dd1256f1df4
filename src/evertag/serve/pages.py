"""Web pages: static files, which may load nothing from elsewhere."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from fastapi import APIRouter
from starlette.responses import Response

from evertag.serve.limits import Refusal

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    # A style sheet may draw icons from data: addresses.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_SHARED = ("serve/static/icon.svg", "templates/entities.css")


def page_routes(package: str, pages: Mapping[str, str]) -> APIRouter:
    """Serves the package's folder `static`. `pages` gives some of its files a path of their own."""
    router = APIRouter(include_in_schema=False)
    contents = {PurePath(name).name: files("evertag").joinpath(name).read_bytes() for name in _SHARED}
    contents.update(_walk(files(package) / "static"))

    @router.get("/static/{name:path}")
    async def static(name: str) -> Response:
        if name not in contents:
            raise Refusal(404, "There is no such file.")
        return Response(contents[name], media_type=_MEDIA_TYPES[PurePath(name).suffix], headers=_HEADERS)

    def page(name: str) -> Callable[[], Awaitable[Response]]:
        async def serve() -> Response:
            return await static(name)

        return serve

    for path, name in pages.items():
        router.add_api_route(path, page(name))
    return router


def _walk(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _walk(entry, f"{prefix}{entry.name}/")
        elif PurePath(entry.name).suffix in _MEDIA_TYPES:
            yield prefix + entry.name, entry.read_bytes()
