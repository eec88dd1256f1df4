"""All that the parts of an Office file hold, by another parser than the reader's, and with no knowledge of layout."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain
from urllib.parse import unquote
from xml.parsers import expat

from evertag.documents.formats import nested
from evertag.documents.formats.office import vocabulary
from evertag.documents.formats.office.package import Package, PartKind, classify_part
from evertag.documents.formats.office.slots import ENCODED_REASON
from evertag.documents.passages import Hint, Passage, Unreadable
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
            yield from _Collector(package, name).read()
        elif package.is_embedded_file(name):
            yield from nested.read_back(package.embedded_file(name))
        else:
            yield from package.read_binary_part(name)


class PartParser(ABC):
    """One XML part, streamed through expat. A subclass keeps what it meets with `_add`."""

    def __init__(self, package: Package, name: str) -> None:
        self._package = package
        self._name = name
        self._place = package.place_of(name)
        self._found: list[Passage | Unreadable] = []
        self._text: list[str] = []

    def read(self) -> Iterator[Passage | Unreadable]:
        parser = expat.ParserCreate(namespace_separator="}")
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text.append
        parser.CommentHandler = self._add
        parser.StartDoctypeDeclHandler = _refuse_document_type
        with xml.explaining(self._name, str(self._package.file.place)):
            for chunk in chain(self._read_chunks(), [b""]):
                try:
                    parser.Parse(chunk, not chunk)
                except (expat.ExpatError, ValueError, LookupError) as error:
                    raise SyntaxError(str(error)) from None
                yield from self._found
                self._found.clear()
        self._end_runs()
        yield from self._found

    def _read_chunks(self) -> Iterable[bytes]:
        if self._name.endswith(".vml"):  # It need not be well formed.
            return [xml.serialize(self._package.parse(self._name))]
        return self._package.archive.chunks(self._name)

    def _add(self, text: str, hint: Hint = Hint.PROSE) -> None:
        self._found.append(Passage(text, self._place, hint))

    @abstractmethod
    def _start(self, tag: str, attributes: dict[str, str]) -> None: ...

    @abstractmethod
    def _end(self, tag: str) -> None: ...

    @abstractmethod
    def _end_runs(self) -> None:
        """Keep the text whose runs have been gathered so far."""


class _Collector(PartParser):
    """A parser that keeps every text, comment and attribute that is not the format's own."""

    def __init__(self, package: Package, name: str) -> None:
        super().__init__(package, name)
        self._open = [""]
        self._runs: dict[str, list[str]] = {}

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


def _refuse_document_type(*declaration: object) -> None:
    raise SyntaxError("it declares a document type")
