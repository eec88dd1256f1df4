"""All that a workbook's parts hold, by another parser than the reader's, and with no knowledge of sheets or rows.

Unlike the reading back of other Office files, it takes formulas and headers apart, so that the function MAX is never
taken for somebody's name, and a name after the code &C is still a word.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote
from xml.parsers import expat

from evertag.documents.formats.office import vocabulary
from evertag.documents.formats.office.package import Package
from evertag.documents.formats.office.reading_back import read_back_parts
from evertag.documents.formats.xlsx.fields import Field, Kind, is_long_number
from evertag.documents.formats.xlsx.queries import find_queries
from evertag.documents.formats.xlsx.schema import RICH_STRINGS, find_syntax, is_known_part
from evertag.documents.passages import Hint, Passage, Place, Unreadable
from evertag.files import xml
from evertag.files.spreadsheetml.notation import unescape
from evertag.files.spreadsheetml.sheet import parse_number

_RUN_CONTAINERS = frozenset((*RICH_STRINGS, "p", "rPh"))
_KINDS_WITHOUT_TEXT = ("s", "b", "e", "d")
"""Such a cell stores a shared string's index, a truth value, an error or a date."""
_USUAL_NAME = re.compile(r"[a-z][A-Za-z]*\d*(?:\.\w+)+")


def read_back_workbook(package: Package) -> Iterator[Passage | Unreadable]:
    queries = find_queries(package)
    for name in package.archive.names:
        if name in queries:
            yield from queries[name].passages()
        elif is_known_part(name):
            yield from _read_back_part(package, name)
        else:
            yield from read_back_parts(package, [name])


def _read_back_part(package: Package, name: str) -> Iterator[Passage]:
    place = package.place_of(name)
    if not _USUAL_NAME.fullmatch(base := name.rpartition("/")[2]):
        yield Passage(base, place, Hint.STRING)
    collector = _Collector(place)
    chunks = [xml.serialize(package.parse(name))] if name.endswith(".vml") else package.archive.chunks(name)
    with xml.explaining(name, str(package.file.place)):
        for chunk in chunks:
            yield from collector.feed(chunk)
        yield from collector.feed(b"")


class _Collector:
    """A parser that keeps every text, comment and attribute that is not the format's own."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._found: list[str] = []
        self._open: list[tuple[str, dict[str, str]]] = [("", {})]
        self._text: list[str] = []
        self._runs: list[str] = []
        self._parser = expat.ParserCreate(namespace_separator="}")
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text.append
        self._parser.CommentHandler = self._found.append
        self._parser.StartDoctypeDeclHandler = _refuse_document_type

    def feed(self, chunk: bytes) -> list[Passage]:
        """What the chunk has completed. An empty chunk is the last."""
        try:
            self._parser.Parse(chunk, not chunk)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise SyntaxError(str(error)) from None
        if not chunk:
            self._end_runs()
        passages = [Passage(text, self._place) for text in self._found if text.strip()]
        self._found.clear()
        return passages

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._end_text()
        name = xml.local_name(tag)
        self._open.append((name, attributes))
        if name in _RUN_CONTAINERS or name == "br":
            self._end_runs()
        if name == "Relationship" and attributes.get("TargetMode") == "External":
            self._found.append(unquote(attributes.get("Target", "")))
        elif name not in ("c", "row"):  # Theirs are addresses and styles, and there are millions of them.
            for attribute, value in attributes.items():
                self._add(xml.local_name(attribute), value)

    def _end(self, tag: str) -> None:
        self._end_text()
        if self._open.pop()[0] in _RUN_CONTAINERS:
            self._end_runs()

    def _end_text(self) -> None:
        if not self._text:
            return
        text = "".join(self._text)
        self._text.clear()
        name = self._open[-1][0]
        if name == "t":
            self._runs.append(unescape(text))
        elif name != "v" or self._open[-2][1].get("t") not in _KINDS_WITHOUT_TEXT:
            self._add("", text)

    def _end_runs(self) -> None:
        self._found.append("".join(self._runs))
        self._runs.clear()

    def _add(self, attribute: str, value: str) -> None:
        """The value of an attribute of the open element, or its text if `attribute` is empty."""
        name, attributes = self._open[-1]
        if syntax := find_syntax(self._open[-2][0], name, attribute, attributes):
            self._found += [field.text for field in syntax(unescape(value)) if _can_identify(field)]
        elif name != "Relationship" and _is_content(name, attribute, value):
            self._found.append(value)


def _is_content(element: str, attribute: str, value: str) -> bool:
    if attribute:
        return vocabulary.classify_attribute(element, attribute, value) is not None
    return vocabulary.classify_text(element, value) is not None


def _can_identify(field: Field) -> bool:
    """A short number may be a date or an amount whose digits only happen to be those of something removed."""
    if field.kind in (Kind.NUMBER, Kind.ITEM_NUMBER):
        return is_long_number(parse_number(field.text))
    return field.kind is not Kind.FUNCTION


def _refuse_document_type(*declaration: object) -> None:
    raise SyntaxError("it declares a document type")
