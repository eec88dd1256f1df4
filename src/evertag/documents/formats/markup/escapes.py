"""The ways in which a source spells characters, decoded with their positions."""

import html
import re
from collections.abc import Iterator
from urllib.parse import unquote_to_bytes

from evertag.documents.formats.markup.source import Segment

_REFERENCE = r"(?P<reference>&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31});?)"
_PERCENT = r"(?P<percent>(?:%[0-9a-fA-F]{2})++)"
_SCRIPT = r"(?P<script>(?:\\u[0-9a-fA-F]{4})++|\\x[0-9a-fA-F]{2})|(?P<control>\\[nrt])"
_LINE_END = r"(?P<line_end>\r\n?|\n)"

FLOWING = re.compile(rf"{_REFERENCE}|(?P<space>[ \t\r\n\f]{{2,}}+|[\t\r\n\f]|(?<=>) | \Z)")
"""HTML's text. A space beside a tag is a segment of its own, so that it can be left out."""
PREFORMATTED = re.compile(rf"{_REFERENCE}|{_LINE_END}")
VERBATIM = re.compile(_LINE_END)
CODE = re.compile(rf"{_REFERENCE}|{_PERCENT}|{_SCRIPT}")
"""Links, scripts and styles, each of which can have the others inside it."""


def decode(source: str, start: int, end: int, syntax: re.Pattern[str]) -> Iterator[Segment]:
    for match in syntax.finditer(source, start, end):
        if start < match.start():
            yield Segment(start, match.start(), source[start : match.start()])
        # A line end stays when a name that runs over it is removed, as the next line may start with markup.
        last = match.start() if match.lastgroup == "line_end" else match.end()
        yield Segment(match.start(), last, _decode_match(match))
        start = match.end()
    if start < end:
        yield Segment(start, end, source[start:end])


def _decode_match(escape: re.Match[str]) -> str:
    match escape.lastgroup:
        case "reference":
            return html.unescape(escape[0])
        case "percent":
            return _decode_percent(escape[0])
        case "script":
            units = escape[0].replace("\\x", "00").replace("\\u", "")
            return bytes.fromhex(units).decode("utf-16-be", errors="replace")
        case "line_end":
            return "\n"
    return " "


def _decode_percent(escaped: str) -> str:
    """Older pages escape the bytes of Latin-1."""
    content = unquote_to_bytes(escaped)
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("latin-1")
