"""Files that a page or a note carries inside itself, as `data:` addresses in base64."""

import base64
import binascii
import mimetypes
import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote

from evertag.documents.formats.markup.source import Embedded, Encoded
from evertag.documents.formats.pictures import BLANK_PICTURE, PICTURE_REASON
from evertag.documents.passages import File, Place, Unreadable

# The data may be wrapped if a quote or a bracket shows where it ends. In a script, its slashes may be escaped.
_DIGITS = r"[A-Za-z0-9+/=%]++|\\/"
_DATA_URI = re.compile(
    rf"""data:(?P<type>[\w/\\+.-]{{0,100}})(?:;[\w=.-]{{1,100}}){{0,5}};base64,"""
    rf"""(?P<data>(?:{_DIGITS}|\s)++(?=["')]|\Z)|(?:{_DIGITS})*+)""",
    re.IGNORECASE,
)
_FONT = re.compile(r"font|woff")
_FORMATS = {"image/svg+xml": "html", "text/html": "html"}


def find_data_uris(
    file: File, place: Place, source: str, start: int, end: int
) -> Iterator[tuple[int, int, Embedded | Encoded | None]]:
    """The span of each in a stretch of the source, and what it holds. A font or a blank picture holds nothing."""
    for match in _DATA_URI.finditer(source, start, end):
        yield *match.span(), _open(file, place.within("data address"), match)


def _open(file: File, place: Place, match: re.Match[str]) -> Embedded | Encoded | None:
    media_type = match["type"].replace("\\", "").lower()
    try:
        # Surplus padding is ignored, and it is often missing.
        content = base64.b64decode(unquote(match["data"]) + "==")
    except (binascii.Error, ValueError):
        picture = media_type.startswith("image/")
        reason = PICTURE_REASON if picture else "holds encoded data, which cannot be read."
        return Encoded(Unreadable(place, reason, picture=picture), *match.span())
    if content in (b"", BLANK_PICTURE) or _FONT.search(media_type):
        return None
    format = _FORMATS.get(media_type) or ("eml.body" if media_type.startswith("text/") else None)
    inner = file.nest(place, f"data{mimetypes.guess_extension(media_type) or ''}", content, format=format)
    return Embedded(inner, *match.span(), partial(_spell, media_type))


def _spell(media_type: str, content: bytes | None) -> str:
    if content is None:
        return _spell("image/png", BLANK_PICTURE) if media_type.startswith("image/") else "data:,"
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
