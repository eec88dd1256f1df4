"""Walk through a message, in the order of its bytes, for reading and for writing alike."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evertag.documents.formats.eml import contents, mime
from evertag.documents.formats.eml.mime import Part
from evertag.documents.passages import File, Place, Unreadable
from evertag.errors import EvertagError
from evertag.files import limits

# What may stand before the headers: a byte-order mark, empty lines, and the line that a mailbox puts first.
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:From (?![ \t]*:)(?P<envelope>[^\r\n]*+)\r*\n)?")


class Visit(NamedTuple):
    """A part, as the walk meets it.

    Attributes:
        body: Its decoded body. A part that only holds other parts, or is empty, has none.
        is_twin: It is not the last of several forms of one text, which is the one that a mail program shows.
    """

    part: Part
    place: Place
    body: File | Unreadable | None
    is_twin: bool


def match_start(content: bytes) -> re.Match[bytes]:
    start = _START.match(content)
    assert start is not None  # Every piece of the pattern is optional.
    return start


class Walk:
    """The parts of one message."""

    def __init__(self, file: File, content: bytes) -> None:
        self._file = file
        self._content = content
        self._n_parts = 0
        self._n_attachments = 0

    def __iter__(self) -> Iterator[Visit]:
        top = self._parse(match_start(self._content).end(), len(self._content))
        if b"\r" in self._content and b"\n" not in self._content:
            raise EvertagError(f"{self._file.place}: has lines that end in CR alone. Save it again as .eml.")
        if not top.fields:
            raise EvertagError(f"{self._file.place}: does not start with a mail's headers. Save it again as .eml.")
        return self._visit(top, depth=0, is_twin=False)

    def _parse(self, start: int, end: int) -> Part:
        self._n_parts += 1
        limits.check(self._n_parts, limits.MAX_MAIL_PARTS, "parts", str(self._file.place))
        return mime.parse_part(self._content, start, end, str(self._file.place))

    def _visit(self, part: Part, depth: int, is_twin: bool) -> Iterator[Visit]:
        name = str(self._file.place)
        limits.check(depth, limits.MAX_MAIL_DEPTH, "levels of parts", name, "Save the inner part on its own.")
        place = self._file.place.within(f"part {self._n_parts}") if depth else self._file.place
        spans = mime.split_multipart(self._content, part, name)
        if not spans:
            yield self._visit_leaf(part, place, is_twin)
            return
        yield Visit(part, place, None, is_twin)
        preamble, *inner, epilogue = spans
        yield self._visit_leaf(mime.make_bare_part(*preamble), place.within("preamble"), is_twin=True)
        for number, span in enumerate(inner, 1):
            child = self._parse(*span)
            if part.headers.get_content_subtype() == "digest":
                child.headers.set_default_type("message/rfc822")
            is_other_form = part.headers.get_content_subtype() == "alternative" and number < len(inner)
            yield from self._visit(child, depth + 1, is_twin or is_other_form)
        yield self._visit_leaf(mime.make_bare_part(*epilogue), place.within("epilogue"), is_twin=True)

    def _visit_leaf(self, part: Part, place: Place, is_twin: bool) -> Visit:
        if part.headers.get_content_maintype() == "multipart":
            del part.headers["content-type"]  # It has no parts, so it is plain text.
        body = mime.decode_body(self._content, part)
        if body is not None and not body.strip():
            return Visit(part, place, None, is_twin)
        inner_place = place
        if not contents.is_body(part.headers):
            self._n_attachments += 1
            name = contents.find_file_name(part.headers) or part.headers.get_content_type()
            inner_place = self._file.place.within(f"attachment {self._n_attachments} ({name})")
        if body is None:
            return Visit(part, place, Unreadable(inner_place, contents.DAMAGED_REASON, main=True), is_twin)
        return Visit(part, place, contents.open_part(self._file, inner_place, part.headers, body), is_twin)
