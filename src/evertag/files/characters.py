"""Bytes to text, a piece at a time, however the file was saved. Line ends are never translated."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import chardet

from evertag.errors import EvertagError
from evertag.files.limits import check_record_size
from evertag.text.findings import Findings

# With more candidates, a short Western file passes for Cyrillic or Thai.
_CANDIDATES = ("utf-8", "cp1252", "utf-16-le", "utf-16-be")
# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = {"\ufeff".encode(codec): codec for codec in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")}
_LINE_END = re.compile(r"(\r\r?\n|\r|\n)")
_BINARY = re.compile("[\0\ud800-\udfff]")
_NAME_IT = "Save it as UTF-8, or name its encoding with --encoding (such as cp1252, cp1251 or shift_jis)."


@dataclass(slots=True)
class Saved:
    """How a file was saved, as far as it has been read, for writing it back alike."""

    encoding: str = "utf-8"
    mark: bytes = b""


def decode(
    chunks: Iterable[bytes], name: str, encoding: str | None, findings: Findings, saved: Saved | None = None
) -> Iterator[str]:
    """A byte-order mark decides the encoding, then `encoding`, then the first chunk that is more than ASCII."""
    decoder, line = None, 1
    for i, chunk in enumerate(chain(chunks, [b""])):
        if decoder is None and (encoding or not chunk.isascii() or b"\0" in chunk):
            mark = next((mark for mark in _MARKS if not i and chunk.startswith(mark)), b"")
            encoding = _MARKS.get(mark) or encoding or _detect(chunk, name, findings)
            decoder = _decoder(encoding)
            if saved:
                saved.encoding, saved.mark = encoding, mark
        try:
            text = decoder.decode(chunk, final=not chunk) if decoder else chunk.decode()
        except UnicodeError as error:
            line += chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise EvertagError(f"{name}, line {line}: is not valid {str(encoding).upper()}. {_NAME_IT}") from None
        if binary := _BINARY.search(text):
            line += text.count("\n", 0, binary.start())
            raise EvertagError(f"{name}, line {line}: holds binary data, not text. If it is text: {_NAME_IT}")
        line += text.count("\n")
        if text:
            yield text if i else text.lstrip("\ufeff")


def _detect(data: bytes, name: str, findings: Findings) -> str:
    found = chardet.detect(data, include_encodings=_CANDIDATES, max_bytes=len(data), compat_names=False)["encoding"]
    if found == "cp1252":
        # It fits any bytes. Accented letters stand singly, but other alphabets come in runs, and so does UTF-8.
        runs = re.findall(rb"[\x80-\xff]+", data)
        if 5 * sum(len(run) for run in runs if len(run) > 3 or run.decode(errors="ignore")) > sum(map(len, runs)):
            return "utf-8"
        message = "is not UTF-8, and was read as Windows-1252. If that is wrong, use --encoding."
        findings.warning("encoding", name, message)
    return found or "utf-8"


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Refuses codecs that are not for text, such as zlib.
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise EvertagError(f"--encoding {encoding}: no such encoding. Try utf-8, cp1252 or shift_jis.") from None


def split_lines(pieces: Iterable[str], name: str, *, keep_ends: bool = False) -> Iterator[str]:
    """Only LF, CRLF and CR end a line: U+2028 and the like may be part of a record."""
    held: list[str] = []
    n_held, n_lines, carried = 0, 0, ""
    for piece in chain(pieces, [None]):
        if piece is None:
            text = carried
        else:
            # A CR at the end of a piece may be half of a CRLF.
            text = carried + piece
            carried = "\r\r" if text.endswith("\r\r") else "\r" if text.endswith("\r") else ""
            text = text[: len(text) - len(carried)]
        *parts, rest = _LINE_END.split(text)
        whole = list(map(str.__add__, parts[::2], parts[1::2])) if keep_ends else parts[::2]
        if whole:
            whole[0] = "".join([*held, whole[0]])
            held, n_held = [], 0
            check_record_size(len(whole[0]), f"{name}, line {n_lines + 1}")
            n_lines += len(whole)
            yield from whole
        held.append(rest)
        n_held += len(rest)
        check_record_size(n_held, f"{name}, line {n_lines + 1}")
    if n_held:
        yield "".join(held)


def lines_of(text: str, name: str) -> Iterator[tuple[int, str]]:
    """Numbered lines. A byte-order mark at the start of one is left from joining files."""
    pieces = (text[start : start + 65536] for start in range(0, len(text), 65536))
    return enumerate((line.lstrip("\ufeff") for line in split_lines(pieces, name)), 1)
