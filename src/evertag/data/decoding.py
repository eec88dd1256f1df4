"""Bytes to text, a piece at a time, however the file was saved. Line ends are never translated."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from evertag.data.findings import Findings
from evertag.data.limits import check_record_size
from evertag.errors import EvertagError

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LINE_END = re.compile(r"\r\r?\n|\r|\n")
_SURROGATE = re.compile("[\ud800-\udfff]")
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}")
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")
_NAME_IT = "Save it as UTF-8, or name its encoding with --encoding (such as cp1252, cp1251 or shift_jis)."


def decode(chunks: Iterable[bytes], name: str, encoding: str | None, findings: Findings) -> Iterator[str]:
    """A byte-order mark decides the encoding, then `encoding`. Otherwise it is UTF-8, or failing that Windows-1252."""
    chunks = iter(chunks)
    head = b""
    while len(head) < 4 and not head.endswith(b"\n") and (chunk := next(chunks, b"")):
        head += chunk
    chosen = next((codec for mark, codec in _MARKS if head.startswith(mark)), None) or encoding or _unmarked(head)
    decoder = _decoder(chosen or "utf-8")
    only_ascii, guessed, started, line = True, False, False, 1
    for chunk in chain([head], chunks, [b""]):
        try:
            pending = decoder.getstate()[0]
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError:
                if chosen or not only_ascii or not _may_be_western(pending + chunk):
                    raise
                chosen, guessed, decoder = "cp1252", True, _decoder("cp1252")
                text = decoder.decode(pending + chunk)
                findings.warning(
                    "encoding", name, "is not UTF-8, and was read as Windows-1252. If that is wrong, use --encoding."
                )
        except UnicodeError as error:
            line += chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise EvertagError(f"{name}, line {line}: is not valid {(chosen or 'utf-8').upper()}. {_NAME_IT}") from None
        if guessed and not _may_be_western(chunk):
            raise EvertagError(f"{name}: changes its encoding after line {line}. {_NAME_IT}")
        if "\0" in text or (encoding and _SURROGATE.search(text)):
            line += text.count("\n", 0, max(0, text.find("\0")))
            raise EvertagError(f"{name}, line {line}: holds binary data, not text. If it is text: {_NAME_IT}")
        only_ascii = only_ascii and text.isascii()
        line += text.count("\n")
        if text:
            yield text if started else text.lstrip("\ufeff")
            started = True


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Refuses codecs that are not for text, such as zlib.
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise EvertagError(f"--encoding {encoding}: no such encoding. Try utf-8, cp1252 or shift_jis.") from None


def _unmarked(head: bytes) -> str | None:
    """UTF-16 with no mark shows in the zero byte beside every ASCII character."""
    even, odd = head[:4096:2].count(0), head[1:4096:2].count(0)
    if max(even, odd) > max(1, min(len(head), 4096) // 16, 4 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _may_be_western(data: bytes) -> bool:
    """Accented letters stand singly among ASCII. Other alphabets come in runs, and damaged UTF-8 is mostly valid."""
    runs = _HIGH_RUN.findall(data)
    suspect = sum(len(run) for run in runs if len(run) > 3 or _UTF8_SEQUENCE.fullmatch(run))
    return suspect * 5 <= sum(map(len, runs))


def split_lines(pieces: Iterable[str], name: str) -> Iterator[str]:
    """Lines without their ends. Only LF, CRLF and CR end a line: U+2028 and the like may be part of a record."""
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
        *whole, rest = _LINE_END.split(text)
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
