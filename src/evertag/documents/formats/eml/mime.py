"""Where the header fields and parts of a message lie in its bytes, so that a copy can keep all that it need not change.

The `email` package gives no positions, and writes a whole message anew. It is left to say what the headers mean.
"""

import base64
import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from typing import NamedTuple

from evertag.files import limits

_FIELD = re.compile(rb"(?P<name>[!-9;-~]++)[ \t]*+:[ \t]*+(?P<value>.*+(?:\n[ \t].*+)*+)(?:\n|\Z)")
_EMPTY_LINE = re.compile(rb"(?:\r*\n)?")
_BOUNDARY_REST = re.compile(rb"(?P<closing>--)?[ \t\r]*+(?:\n|\Z)")
_FOLD = re.compile(rb"[\r\n]")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/=\s]")
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")  # Transport may add spaces, which binascii does not expect.
_PLAIN_ENCODINGS = ("", "7bit", "8bit", "binary")


class Field(NamedTuple):
    """A header field. Its value is unfolded and not yet decoded, and its span includes its name and its line end."""

    name: str
    value: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Part:
    """A message or one of its parts. `headers` has its Content- fields."""

    fields: list[Field]
    headers: Message
    start: int
    body_start: int
    end: int

    @property
    def transfer_encoding(self) -> str:
        return self.headers.get("content-transfer-encoding", "").strip().lower()


def decode_header_bytes(raw: bytes) -> str:
    """Headers should be ASCII. Those that are not are UTF-8, or come from an old Western program."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")


def parse_part(content: bytes, start: int, end: int, place: str) -> Part:
    fields = []
    headers = Message()
    position = start
    while match := _FIELD.match(content, position, end):
        position = match.end()
        limits.check(position - start, limits.MAX_HEADER_BYTES, "bytes of headers", place, "Check that it is a mail.")
        field = Field(
            match["name"].decode(), decode_header_bytes(_FOLD.sub(b"", match["value"])).strip(), *match.span()
        )
        fields.append(field)
        if field.name.lower().startswith("content-"):
            limits.check(field.value.count(";"), limits.MAX_HEADER_PARAMETERS, "parameters in one header", place)
            headers[field.name] = field.value
    gap = _EMPTY_LINE.match(content, position, end)
    return Part(fields, headers, start, gap.end() if gap else position, end)


def split_multipart(content: bytes, part: Part, place: str) -> list[tuple[int, int]]:
    """The spans of the preamble, the parts and the epilogue. There are none if the body has no parts."""
    boundary = part.headers.get_boundary() if part.headers.get_content_maintype() == "multipart" else None
    if not boundary:
        return []
    spans = []
    start = part.body_start
    for line_start, rest in _find_boundaries(content, part, boundary.encode()):
        spans.append((start, max(start, line_start)))
        limits.check(len(spans), limits.MAX_MAIL_PARTS, "parts", place)
        start = rest.end()
        if rest["closing"]:
            return [*spans, (start, part.end)]
    # A message that was cut short has no closing line, and so no epilogue.
    return [*spans, (start, part.end), (part.end, part.end)] if spans else []


def _find_boundaries(content: bytes, part: Part, boundary: bytes) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Where each boundary starts, with the line end before it, and the rest of its line."""
    marker = b"\n--" + boundary
    position = content.find(marker, part.body_start - 1, part.end)
    while position >= 0:
        if rest := _BOUNDARY_REST.match(content, position + len(marker), part.end):
            yield position - 1 if content[position - 1 : position] == b"\r" else position, rest
        position = content.find(marker, position + 1, part.end)


def make_bare_part(start: int, end: int) -> Part:
    """Text with no headers, such as that before the first boundary."""
    return Part([], Message(), start, start, end)


def decode_body(content: bytes, part: Part) -> bytes | None:
    """None if the body is damaged, or in an encoding that is not known."""
    body = content[part.body_start : part.end]
    if part.transfer_encoding == "quoted-printable":
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", body))
    if part.transfer_encoding != "base64":
        return body if part.transfer_encoding in _PLAIN_ENCODINGS else None
    if _NOT_BASE64.search(body):
        return None
    try:
        # Some programs pad each line, and decoding stops at the first padding.
        return b"".join(base64.b64decode(piece + b"==") for piece in body.split(b"="))
    except binascii.Error:
        return None


def encode_body(body: bytes, part: Part, line_end: bytes) -> bytes:
    if part.transfer_encoding == "base64":
        return base64.encodebytes(body).replace(b"\n", line_end)
    if part.transfer_encoding != "quoted-printable":
        return body
    if part.headers.get_content_maintype() != "text":
        return binascii.b2a_qp(body, istext=False).replace(b"\r\n", b"\n").replace(b"\n", line_end)
    return binascii.b2a_qp(body.replace(b"\r\n", b"\n")).replace(b"\n", line_end)
