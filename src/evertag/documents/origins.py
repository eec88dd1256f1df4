"""Documents that say where they came from: `file`, `page` and `part` are among their other keys."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

import regex

from evertag.documents.passages import PARAGRAPH_BREAK, JoinedText, Place, Record
from evertag.files import limits
from evertag.files.delimited import distinct
from evertag.text.documents import Document

_CAPITALISED = r"\p{Lu}[\w'’-]*+"
_ENDS_IN_NAME = regex.compile(rf"(?<!\S)(?:(?P<broken>\S*\w[-\u00ad])|{_CAPITALISED})\s*\Z")
_REST_OF_NAME = regex.compile(rf"(?:\s*+{_CAPITALISED}){{0,3}}+[.,;:]?")
_REST_OF_WORD = regex.compile(r"\s*+\S++")
_SIGHT = 100
"""The last word of a page lies within this many characters of its end."""


def add_origin(document: Document, file: str) -> Document:
    """For a record of a plain file, whose place is the file's name and then its line or row."""
    part = document.place.removeprefix(file).lstrip(", ")
    return replace(document, extra=_with_origin(document.extra, Place(file, part)))


def _with_origin(extra: Mapping[str, Any], place: Place) -> dict[str, Any]:
    """A record's own key called `file` stays as it is, and ours becomes `file_2`."""
    origin: dict[str, Any] = {"file": place.file}
    if place.page is not None or "page" not in extra:
        origin["page"] = place.page
    if part := str(place._replace(file="", page=None)):
        origin["part"] = part
    if not origin.keys().isdisjoint(extra):
        origin = dict(zip(distinct(origin, extra), origin.values(), strict=True))
    return {**origin, **extra}


def split_pages(record: Record, *, whole: bool) -> Iterator[Document]:
    """A document for each page of the record's text, or one if it has no pages or is wanted `whole`."""
    joined = record.join()
    pages = [(None, 0)] if whole else list(_find_pages(joined))
    ends = [*(start for _, start in pages[1:]), len(joined.text)]
    for (page, start), end in zip(pages, ends, strict=False) if joined.passages else ():
        place = record.place._replace(page=page)
        limits.check_record_size(end - start, str(place))
        yield Document(joined.text[start:end].strip(), extra=_with_origin(record.extra, place), place=str(place))


def _find_pages(joined: JoinedText) -> Iterator[tuple[int | None, int]]:
    """Each page's number, and its start in the text."""
    placed = zip(joined.passages, joined.starts, strict=False)
    for page, group in groupby(placed, key=lambda pair: pair[0].place.page):
        (first, start), *others = group
        last, last_start = others[-1] if others else (first, start)
        runs_on = start > 0 and first.joint != PARAGRAPH_BREAK
        yield page, _skip_rest_of_name(joined.text, start, last_start + len(last.text)) if runs_on else start


def _skip_rest_of_name(text: str, start: int, end: int) -> int:
    """A name or a broken word that runs over the end of a page stays whole, on the page where it starts."""
    before = _ENDS_IN_NAME.search(text, max(start - _SIGHT, 0), start)
    rest = before and (_REST_OF_WORD if before["broken"] else _REST_OF_NAME).match(text, start, end)
    return rest.end() if rest else start
