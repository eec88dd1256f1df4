"""All that a message holds, as the `email` package parses it. The reader finds the parts by itself."""

import email
from collections.abc import Iterator
from email.message import Message

from evertag.documents.formats import nested
from evertag.documents.formats.eml import contents, headers, mime
from evertag.documents.passages import File, Hint, Passage, Unreadable
from evertag.errors import EvertagError


class _Part(Message):
    """A part whose attached message stays a file. The parser would read one without decoding it first."""

    def get_content_type(self) -> str:
        media_type = super().get_content_type()
        return "application/octet-stream" if media_type.startswith("message/") else media_type


def read_back_message(file: File, content: bytes) -> Iterator[Passage | Unreadable]:
    try:
        parts = list(email.message_from_bytes(content, _Part).walk())
    except RecursionError:
        raise EvertagError(
            f"{file.place}: has its parts nested too deeply. Save the inner message on its own."
        ) from None
    for number, part in enumerate(parts, 1):
        place = file.place.within(f"part {number}")
        fields = Message()
        for name, value in part.raw_items():
            fields[name] = "".join(_restore(value).splitlines())
        texts = [*_read_back_fields(fields), *map(_restore, (part.get_unixfrom(), part.preamble, part.epilogue))]
        yield from (Passage(text, place, Hint.STRING) for text in texts if text)
        body = None if part.is_multipart() else part.get_payload(decode=True)
        if isinstance(body, bytes) and body.strip():
            if part.get_content_maintype() == "multipart":
                del fields["content-type"]
            fields.set_default_type(part.get_default_type())
            yield from nested.read_back(contents.open_part(file, place, fields, body))


def _restore(text: str | None) -> str:
    """The parser keeps bytes beyond ASCII as lone surrogates."""
    return mime.decode_header_bytes((text or "").encode("ascii", errors="surrogateescape"))


def _read_back_fields(fields: Message) -> Iterator[str]:
    for name, value in fields.items():
        if name.lower() in headers.PARAMETER_FIELDS:
            yield from headers.select_content(headers.read_parameters(fields, name)).values()
        elif name.lower() not in headers.FORMAT_FIELDS:
            yield headers.decode_words(value)
