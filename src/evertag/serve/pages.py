"""Web pages: static files, which may load nothing from elsewhere."""

from collections.abc import Mapping
from pathlib import Path, PurePath

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from evertag.serve.limits import Refusal

# These are stated because some systems call a script plain text, which a browser then refuses to run.
_MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    # A style sheet may draw icons from data: addresses.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_PACKAGE = Path(__file__).parents[1]
# Both servers' pages use these, which lie outside their own folders.
_SHARED_FILES = {
    "/static/icon.svg": _PACKAGE / "serve" / "static" / "icon.svg",
    "/static/entities.css": _PACKAGE / "templates" / "entities.css",
}
_NO_SUCH_FILE = "There is no such file."


def add_pages(app: FastAPI, folder: Path, pages: Mapping[str, str]) -> None:
    """Serve `folder` under /static. `pages` gives some of its files a path of their own."""
    for path, name in pages.items():
        _add_file(app, path, folder / name)
    for path, file in _SHARED_FILES.items():
        _add_file(app, path, file)
    # Some installers make each file of a package a link.
    app.mount("/static", _PageFiles(directory=folder, follow_symlink=True))


class _PageFiles(StaticFiles):
    """Static files with the security headers. Only the kinds of file that a page loads are served."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        try:
            response = await super().get_response(path, scope)
        except HTTPException as error:
            if error.status_code == 404:
                raise Refusal(404, _NO_SUCH_FILE) from error
            raise
        response.headers.update(_headers_for(PurePath(path)))
        return response


def _add_file(app: FastAPI, path: str, file: Path) -> None:
    @app.get(path, include_in_schema=False)
    async def send_file() -> Response:
        return FileResponse(file, headers=_headers_for(file))


def _headers_for(file: PurePath) -> dict[str, str]:
    if file.suffix not in _MEDIA_TYPES:
        raise Refusal(404, _NO_SUCH_FILE)
    return {**_HEADERS, "Content-Type": _MEDIA_TYPES[file.suffix]}
