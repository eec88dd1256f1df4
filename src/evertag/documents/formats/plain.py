"""What lines, JSON and CSV share: their text is decoded, and written back in the encoding that it came in."""

import codecs
import io
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import regex

from evertag.annotations.tag_lists import is_tag_like
from evertag.documents.passages import File, Hint
from evertag.errors import EvertagError
from evertag.files.characters import Saved, decode
from evertag.files.sources import Source
from evertag.text.findings import Findings

_LETTER = regex.compile(r"\p{L}")
_SIGN_OF_CODE = regex.compile(r"[\d_@/\\=]")
_PLAIN_LABEL = regex.compile(r"[a-z_][\w.-]*", regex.ASCII)


def read_pieces(file: File, saved: Saved | None = None) -> Iterator[str]:
    def open_buffered() -> Any:
        stream: Any = file.open()
        return stream if hasattr(stream, "peek") else io.BufferedReader(stream)

    name = str(file.place)
    return decode(Source(name, open_buffered).chunks(), name, file.encoding, Findings(), saved)


def write_pieces(pieces: Iterable[str], saved: Saved, file: File, out: BinaryIO) -> None:
    """`saved` is filled in as the pieces are read. An encoding can show late, but until then all was ASCII."""
    pieces = iter(pieces)
    first = next(pieces, "")
    out.write(saved.mark + _encode(first, saved, file))
    for piece in pieces:
        out.write(_encode(piece, saved, file))


def _encode(text: str, saved: Saved, file: File) -> bytes:
    try:
        return codecs.encode(text, saved.encoding)
    except UnicodeEncodeError as error:
        raise EvertagError(
            f"{file.place}: its encoding cannot hold {text[error.start : error.end]!r}. Save it as UTF-8."
        ) from None


def hint_for_value(text: str) -> Hint:
    """A number, a code, an address or a tag such as B-PER is no prose."""
    if not _LETTER.search(text):
        return Hint.STRING
    is_one_word = text.isascii() and len(text.split(maxsplit=1)) == 1
    return Hint.STRING if is_one_word and (_SIGN_OF_CODE.search(text) or is_tag_like(text)) else Hint.PROSE


def hint_for_label(text: str) -> Hint:
    """A heading or a key is mostly a programmer's word, but it can be a person's name."""
    return Hint.STRING if _PLAIN_LABEL.fullmatch(text) else hint_for_value(text)
