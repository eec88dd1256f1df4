"""All that a workbook's parts hold, by another parser than the reader's, and with no knowledge of sheets or rows.

Unlike the reading back of other Office files, it takes formulas and headers apart, so that the function MAX is never
taken for somebody's name, and a name after the code &C is still a word.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from evertag.documents.formats.office import vocabulary
from evertag.documents.formats.office.package import Package
from evertag.documents.formats.office.reading_back import PartParser, read_back_parts
from evertag.documents.formats.xlsx.fields import Field, Kind, is_long_number
from evertag.documents.formats.xlsx.queries import find_queries
from evertag.documents.formats.xlsx.schema import RICH_STRINGS, find_syntax, is_known_part
from evertag.documents.passages import Hint, Passage, Unreadable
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
            if not _USUAL_NAME.fullmatch(base := name.rpartition("/")[2]):
                yield Passage(base, package.place_of(name), Hint.STRING)
            yield from _Collector(package, name).read()
        else:
            yield from read_back_parts(package, [name])


class _Collector(PartParser):
    """A parser that keeps every text, comment and field that is not the format's own."""

    def __init__(self, package: Package, name: str) -> None:
        super().__init__(package, name)
        self._open: list[tuple[str, dict[str, str]]] = [("", {})]
        self._runs: list[str] = []

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._end_text()
        name = xml.local_name(tag)
        self._open.append((name, attributes))
        if name in _RUN_CONTAINERS or name == "br":
            self._end_runs()
        if name == "Relationship" and attributes.get("TargetMode") == "External":
            self._add(unquote(attributes.get("Target", "")))
        elif name not in ("c", "row"):  # Theirs are addresses and styles, and there are millions of them.
            for attribute, value in attributes.items():
                self._add_value(xml.local_name(attribute), value)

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
            self._add_value("", text)

    def _end_runs(self) -> None:
        if self._runs:
            self._add("".join(self._runs))
            self._runs.clear()

    def _add_value(self, attribute: str, value: str) -> None:
        """The value of an attribute of the open element, or its text if `attribute` is empty."""
        name, attributes = self._open[-1]
        if syntax := find_syntax(self._open[-2][0], name, attribute, attributes):
            for field in filter(_can_identify, syntax(unescape(value))):
                self._add(field.text)
        elif name != "Relationship" and _is_content(name, attribute, value):
            self._add(value)


def _is_content(element: str, attribute: str, value: str) -> bool:
    if attribute:
        return vocabulary.classify_attribute(element, attribute, value) is not None
    return vocabulary.classify_text(element, value) is not None


def _can_identify(field: Field) -> bool:
    """A short number may be a date or an amount whose digits only happen to be those of something removed."""
    if field.kind in (Kind.NUMBER, Kind.ITEM_NUMBER):
        return is_long_number(parse_number(field.text))
    return field.kind is not Kind.FUNCTION
