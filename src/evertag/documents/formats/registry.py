"""Tell a file's format, and read, write or read back a file of any format.

A format is a module with the three functions of `Format`. It is imported when a file of its kind is met.
"""

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, Protocol, cast

from evertag.documents.formats.pictures import PICTURE_REASON
from evertag.documents.passages import Edits, File, Passage, Record, Unreadable
from evertag.errors import EvertagError
from evertag.files import limits, sources
from evertag.files.archives import Archive


class Format(Protocol):
    """A reader and a writer. Each raises `EvertagError` for a file that cannot be read at all."""

    def read(self, file: File) -> Iterator[Record]:
        """Every passage of the file, and every part that cannot be read."""

    def write(self, file: File, edits: Edits, out: BinaryIO) -> None:
        """A copy of the file with the edits made."""

    def read_back(self, file: File) -> Iterator[Passage | Unreadable]:
        """All that the file holds, decoded by another path than the reader's, so that what it forgot is there too."""


SUFFIXES = {
    "pdf": (".pdf",),
    "docx": (".docx", ".docm", ".dotx", ".dotm"),
    "xlsx": (".xlsx", ".xlsm", ".xltx", ".xltm"),
    "html": (".html", ".htm", ".xhtml"),
    "markdown": (".md", ".markdown"),
    "eml": (".eml", ".mht", ".mhtml"),
    "mbox": (".mbox", ".mbx"),
    "zip": (".zip",),
    "lines": (".txt", ".text", ".rst", ".log"),
    "json": (".json", ".jsonl", ".ndjson"),
    "csv": (".csv", ".tsv"),
}
"""The formats, by the names of their modules."""

_FORMAT_OF_SUFFIX = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
_HEAD_BYTES = 1 << 14
# A PDF may have up to 1,024 bytes of anything before its signature.
_PDF = re.compile(rb".{0,1024}%PDF-\d\.\d", re.DOTALL)
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+html|html)[\s>]", re.IGNORECASE)
_MBOX = re.compile(rb"From \S+ [^\n]*\d:\d\d[^\n]*\n[!-9;-~]+:")
_HEADERS = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*+)++")
# Notes can start with "From:" and "Date:" too. Only a mail program writes these.
_MAIL_HEADER = re.compile(rb"^(?:message-id|mime-version|received|return-path):", re.IGNORECASE | re.MULTILINE)
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(?:hei|avif)", re.DOTALL)


def detect(file: File) -> str | None:
    """The name of the file's format, or None if neither its content nor its suffix tells one."""
    if file.format:
        return file.format
    head = _read_head(file)
    named = _FORMAT_OF_SUFFIX.get(file.suffix)
    if head.startswith(b"%PDF-") or (named is None and _PDF.match(head)):
        return "pdf"
    if sources.is_archive(head):
        return _detect_archive(file)
    if head.startswith(_COMPOUND_FILE) or _PICTURE.match(head):
        return None
    if named in (None, "lines", "eml") and _MBOX.match(head):
        return "mbox"
    if named in (None, "lines") and (headers := _HEADERS.match(head)) and _MAIL_HEADER.search(headers[0]):
        return "eml"
    if named in (None, "lines") and _HTML.match(head):
        return "html"
    # A text file inside another is one text, and not a record a line.
    return "eml.body" if named == "lines" and file.depth else named


def _read_head(file: File) -> bytes:
    with _explaining(file), file.open() as stream:
        return stream.read(_HEAD_BYTES)


def _detect_archive(file: File) -> str | None:
    with _explaining(file), file.open() as stream:
        names = Archive(stream, str(file.place), file.inflation).names
    if "[Content_Types].xml" not in names:
        return None if "mimetype" in names else "zip"
    if any(re.fullmatch(r"word/document\d*\.xml", name) for name in names):
        return "docx"
    return "xlsx" if "xl/workbook.xml" in names else None


def is_picture(file: File) -> bool:
    return bool(_PICTURE.match(_read_head(file)))


def explain_unknown(file: File) -> str:
    """Why a file for which `detect` gives None cannot be read, and the remedy."""
    if is_picture(file):
        return PICTURE_REASON
    if not _read_head(file).startswith(_COMPOUND_FILE):
        return "is of a kind that cannot be read. Save it as PDF, DOCX, XLSX, HTML or plain text."
    if file.suffix in _FORMAT_OF_SUFFIX:
        return "is encrypted, or in an old Office format. Save it again, without a password."
    return "is in an old Office format, or Outlook's. Save it as DOCX, XLSX or .eml."


def read(file: File) -> Iterator[Record]:
    with _explaining(file):
        yield from _find_format(file).read(file)


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    with limits.memory_for(str(file.place)):
        _find_format(file).write(file, edits, out)


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    with _explaining(file):
        yield from _find_format(file).read_back(file)


def _find_format(file: File) -> Format:
    limits.check(file.depth, limits.MAX_FILE_DEPTH, "files around it", str(file.place), "Save it on its own.")
    name = detect(file)
    if name is None:
        raise EvertagError(f"{file.place}: {explain_unknown(file)}")
    return cast(Format, importlib.import_module(f"evertag.documents.formats.{name}"))


@contextmanager
def _explaining(file: File) -> Iterator[None]:
    try:
        with limits.memory_for(str(file.place)):
            yield
    except OSError as error:
        raise EvertagError(f"{file.place}: cannot be read ({error.strerror or error}). Check the path.") from None
