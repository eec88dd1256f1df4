"""All that the parts of an Office file hold, by another parser than the reader's, and with no knowledge of layout."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote
from xml.parsers import expat

from evertag.documents.formats import nested
from evertag.documents.formats.office import vocabulary
from evertag.documents.formats.office.package import Package, PartKind, classify_part
from evertag.documents.formats.office.slots import ENCODED_REASON
from evertag.documents.passages import Hint, Passage, Place, Unreadable
from evertag.files import xml

# These hold the pieces of a longer text, which ends with one of the containers.
_RUNS = frozenset(("t", "delText", "instrText", "delInstrText"))
_CONTAINERS = frozenset(("p", "si", "is", "text", "rPh"))
_GAPS = frozenset(("tab", "br", "cr", "noBreakHyphen", "fldChar"))
_USUAL_NAME = re.compile(r".*(?:\d\.\w+|\.xml|\.rels|\.psmdcp|/(?:Microsoft_|vba|afchunk|thumbnail|vml)[^/]*)")


def read_back_parts(package: Package, names: Iterable[str]) -> Iterator[Passage | Unreadable]:
    """Parts are streamed, so a sheet of any length can be among them."""
    for name in names:
        if not _USUAL_NAME.fullmatch(name):
            yield Passage(name.rpartition("/")[2], package.place_of(name), Hint.STRING)
        if classify_part(name) is PartKind.XML:
            yield from _read_back_xml(package, name)
        elif package.is_embedded_file(name):
            yield from nested.read_back(package.embedded_file(name))
        else:
            yield from package.read_binary_part(name)


def _read_back_xml(package: Package, name: str) -> Iterator[Passage | Unreadable]:
    chunks = package.archive.chunks(name)
    if name.endswith(".vml"):
        chunks = iter([xml.serialize(package.parse(name))])
    collector = _Collector(package.place_of(name))
    with xml.explaining(name, str(package.file.place)):
        for chunk in chunks:
            yield from collector.feed(chunk)
        yield from collector.feed(b"")


class _Collector:
    """A parser that keeps every text, comment and attribute that is not the format's own."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._found: list[Passage | Unreadable] = []
        self._open = [""]
        self._text: list[str] = []
        self._runs: dict[str, list[str]] = {}
        self._parser = expat.ParserCreate(namespace_separator="}")
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text.append
        self._parser.CommentHandler = self._add
        self._parser.StartDoctypeDeclHandler = _refuse_document_type

    def feed(self, chunk: bytes) -> list[Passage | Unreadable]:
        """What the chunk has completed. An empty chunk is the last."""
        try:
            self._parser.Parse(chunk, not chunk)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise SyntaxError(str(error)) from None
        if not chunk:
            self._end_runs()
        found = self._found
        self._found = []
        return found

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._end_text()
        name = xml.local_name(tag)
        self._open.append(name)
        if name in _CONTAINERS:
            self._end_runs()
        for pieces in self._runs.values() if name in _GAPS else ():
            pieces.append(" ")
        if name == "Relationship":
            if attributes.get("TargetMode") == "External":
                self._add(unquote(attributes.get("Target", "")), Hint.STRING)
            return
        for attribute, value in attributes.items():
            if hint := vocabulary.classify_attribute(name, xml.local_name(attribute), value):
                self._add(value, hint)

    def _end(self, tag: str) -> None:
        self._end_text()
        if self._open.pop() in _CONTAINERS:
            self._end_runs()

    def _end_text(self) -> None:
        if not self._text:
            return
        name = self._open[-1]
        text = "".join(self._text)
        self._text.clear()
        if name in _RUNS:
            self._runs.setdefault(name, []).append(text)
        elif name in vocabulary.ENCODED_ELEMENTS:
            self._found.append(Unreadable(self._place, ENCODED_REASON))
        elif hint := vocabulary.classify_text(name, text):
            self._add(text, hint)

    def _end_runs(self) -> None:
        for name, pieces in self._runs.items():
            self._add("".join(pieces), Hint.PROSE if name in ("t", "delText") else Hint.STRING)
        self._runs.clear()

    def _add(self, text: str, hint: Hint = Hint.PROSE) -> None:
        self._found.append(Passage(text, self._place, hint))


def _refuse_document_type(*declaration: object) -> None:
    raise SyntaxError("it declares a document type")
