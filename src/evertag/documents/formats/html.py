"""Web pages. Blocks end sentences and inline elements do not. Attributes, comments and scripts are no main text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from evertag.documents.formats.markup.scanner import COMMENT, TAG, TITLE_LABEL, Scanner
from evertag.documents.formats.markup.source import Item, SourceText, load_source, read_items
from evertag.documents.passages import Edits, File, Hint, Passage, Record, Unreadable

_MARKUP = re.compile(rf"{COMMENT}|{TAG}|<!\[CDATA\[(?P<data>(?s:.*?))(?:\]\]>|\Z)|<[!?](?P<declaration>[^>]*+)>?")
_PROLOGUE = re.compile(r"doctype\s|xml\s", re.IGNORECASE)
_CHARSET = re.compile(rb"""<(?:meta|\?xml)\s[^<>]{0,200}?(?:charset|encoding)\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)


def read(file: File) -> Iterator[Record]:
    page, *embedded = read_items(file, _scan(file, _load(file).text))
    title = next((passage.text for passage in page.passages if passage.label == TITLE_LABEL), "")
    yield replace(page, extra={"title": title})
    yield from embedded


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    source = _load(file)
    source.write(_scan(file, source.text), edits, out)


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    from evertag.documents.formats.markup.reading_back import read_back_html

    return read_back_html(file, _load(file).text)


def _load(file: File) -> SourceText:
    return load_source(file, _find_charset)


def _find_charset(content: bytes) -> str | None:
    """A declaration that can be read as ASCII is wrong if it says UTF-16."""
    declared = _CHARSET.search(content)
    return declared[1].decode() if declared and not declared[1].lower().startswith(b"utf-16") else None


def _scan(file: File, source: str) -> Iterator[Item]:
    scanner = Scanner(file, source)
    position = 0
    while markup := _MARKUP.search(source, position):
        scanner.add_text(position, markup.start())
        position = markup.end()
        if markup.lastgroup not in ("data", "declaration"):
            position = scanner.add_markup(markup)
        elif not _PROLOGUE.match(markup[markup.lastgroup]):
            scanner.add_aside(*markup.span(markup.lastgroup), Hint.STRING)
        yield from scanner.take_items()
    scanner.add_text(position, len(source))
    scanner.end_block()
    yield from scanner.take_items()
