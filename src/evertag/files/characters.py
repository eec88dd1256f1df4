"""Bytes to text and text to lines, a piece at a time, however the file was saved. Line ends are never translated."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import chardet

from evertag.errors import EvertagError
from evertag.files import limits
from evertag.text.findings import Findings

_BYTE_ORDER_MARK = "\ufeff"
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKED_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
# With more candidates, a short Western file passes for Arabic or Cyrillic.
_CANDIDATES = ("utf-8", "cp1252", "utf-16-le", "utf-16-be")
# Western text has no long runs of accents, as other alphabets would, and no "Ã©" or "â€™", as damaged UTF-8 would.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4,}|[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\xbf]{2}")
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
# Up to this share of the bytes beyond ASCII can look foreign by chance, as a row of dashes does.
_MAX_FOREIGN_SHARE = 0.2
_BINARY = re.compile("[\0\ud800-\udfff]")
_NAME_IT = "Save it as UTF-8, or name its encoding with --encoding (such as cp1252, cp1251 or shift_jis)."
# A long text is split in pieces of this many characters, so that it is never copied whole.
_PIECE_CHARACTERS = 1 << 16


@dataclass(slots=True)
class Saved:
    """How a file was saved, as far as it has been read, for writing it back alike."""

    encoding: str = "utf-8"
    mark: bytes = b""


def decode(
    chunks: Iterable[bytes], name: str, encoding: str | None, findings: Findings, saved: Saved | None = None
) -> Iterator[str]:
    """A byte-order mark decides the encoding, then `encoding`, then the first chunk that is more than ASCII.

    `io.TextIOWrapper` would need the encoding before the first line, and a stream may show it much later.
    """
    saved = saved or Saved()
    decoder = None
    line = 1
    for i, chunk in enumerate(chain(chunks, [b""])):
        if decoder is None and (encoding or not chunk.isascii() or b"\0" in chunk):
            marked = _find_marked_encoding(chunk) if i == 0 else None
            saved.encoding = marked or encoding or _detect_encoding(chunk, name, findings)
            saved.mark = _BYTE_ORDER_MARK.encode(marked) if marked else b""
            decoder = _make_decoder(saved.encoding)
        try:
            text = decoder.decode(chunk, final=not chunk) if decoder else chunk.decode()
        except UnicodeError as error:
            line += chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise EvertagError(f"{name}, line {line}: is not valid {saved.encoding.upper()}. {_NAME_IT}") from None
        if binary := _BINARY.search(text):
            line += text.count("\n", 0, binary.start())
            raise EvertagError(f"{name}, line {line}: holds binary data, not text. If it is text: {_NAME_IT}")
        line += text.count("\n")
        if text:
            yield text.lstrip(_BYTE_ORDER_MARK) if i == 0 else text


def _find_marked_encoding(data: bytes) -> str | None:
    """chardet does not tell the byte order, which writing the file back needs, and ignores a damaged file's mark."""
    return next((name for name in _MARKED_ENCODINGS if data.startswith(_BYTE_ORDER_MARK.encode(name))), None)


def _detect_encoding(data: bytes, name: str, findings: Findings) -> str:
    """What is in none of the candidates is called UTF-8, so that decoding refuses it at its first bad line."""
    found = chardet.detect(data, include_encodings=_CANDIDATES, max_bytes=len(data), compat_names=False)["encoding"]
    if found != "cp1252":
        return found or "utf-8"
    if not _is_western(data):
        return "utf-8"
    findings.warning("encoding", name, "is not UTF-8, and was read as Windows-1252. If that is wrong, use --encoding.")
    return found


def _is_western(data: bytes) -> bool:
    """Nearly any bytes are valid Windows-1252, so chardet gives that answer for every other encoding too."""
    n_foreign = sum(map(len, _NOT_WESTERN.findall(data)))
    return n_foreign <= _MAX_FOREIGN_SHARE * len(_NOT_ASCII.findall(data))


def _make_decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Refuses codecs that are not for text, such as zlib.
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise EvertagError(f"--encoding {encoding}: no such encoding. Try utf-8, cp1252 or shift_jis.") from None


class _PieceStream(io.BufferedIOBase):
    """Pieces of text as a stream of UTF-8. A read takes one piece, so a pipe is answered line by line."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = filter(None, pieces)

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        return next(self._pieces, "").encode(errors="surrogatepass")


def split_lines(pieces: Iterable[str], name: str, *, keep_ends: bool = False) -> Iterator[str]:
    """Only LF, CRLF and CR end a line: U+2028 and the like may be part of a record."""
    stream: Any = _PieceStream(pieces)
    reader = io.TextIOWrapper(stream, encoding="utf-8", errors="surrogatepass", newline="")
    longest = limits.MAX_RECORD_CHARACTERS
    lines = iter(lambda: reader.readline(longest + len("\r\n")), "")
    for number, line in enumerate(_join_doubled_returns(lines), 1):
        content = line.rstrip("\r\n")
        if len(content) > longest:
            limits.check_record_size(len(content), f"{name}, line {number}")
        yield line if keep_ends else content


def _join_doubled_returns(lines: Iterable[str]) -> Iterator[str]:
    """CRLF written in text mode on Windows becomes CR CR LF. As two line ends, it would make each word a sentence."""
    waiting = ""
    for line in lines:
        if waiting and line == "\r\n":
            line = waiting + line
        elif waiting:
            yield waiting
        waiting = line if line.endswith("\r") else ""
        if not waiting:
            yield line
    if waiting:
        yield waiting


def lines_of(text: str, name: str) -> Iterator[tuple[int, str]]:
    """Numbered lines. A byte-order mark at the start of one is left from joining files."""
    pieces = (text[start : start + _PIECE_CHARACTERS] for start in range(0, len(text), _PIECE_CHARACTERS))
    return enumerate((line.lstrip(_BYTE_ORDER_MARK) for line in split_lines(pieces, name)), 1)
