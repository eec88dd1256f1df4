"""Word files. The parts with something to remove are patched, and the others are copied as they are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from evertag.documents.formats.footnote_marks import is_footnote_mark
from evertag.documents.formats.office.package import open_package
from evertag.documents.formats.office.reading_back import read_back_parts
from evertag.documents.formats.office.slots import Node, Piece, Slot, make_slot, spell
from evertag.documents.passages import Edits, File, Hint, Passage, Place, Record, Unreadable
from evertag.files.xml import Element, local_name

_PARAGRAPHS = (
    "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}p",
    "{http://purl.oclc.org/ooxml/wordprocessingml/main}p",
)
# The parts that a person would call the text, in the order in which they are read.
_MAIN_PARTS = tuple(
    re.compile(rf"word/{name}\d*\.xml") for name in ("header", "document", "(?:foot|end)notes", "footer")
)
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "softHyphen": "\u00ad"}
# The paragraphs of a text box, a word's pronunciation, and properties, which have elements named `tab` too.
_NOT_IN_LINE = ("p", "rt", "pPr", "rPr")
_PIECES_OF_A_WORD = 3
_REMOVALS = ("del", "moveFrom")
_INSERTIONS = ("ins", "moveTo")
# A text box is no part of the text if it was deleted, or is the copy that is kept for older programs.
_ASIDES = ("{*}Fallback", "{*}del", "{*}moveFrom")


def read(file: File) -> Iterator[Record]:
    with open_package(file) as package:
        yield from package.read_parts(sorted(package.archive.names, key=_rank_part), _find_slots)


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    with open_package(file) as package:
        package.archive.copy(out, package.rewrite_parts(package.archive.names, edits, _find_slots))


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    with open_package(file) as package:
        yield from read_back_parts(package, package.archive.names)


def _rank_part(name: str) -> int:
    return next((i for i, pattern in enumerate(_MAIN_PARTS) if pattern.fullmatch(name)), len(_MAIN_PARTS))


@dataclass(slots=True)
class _Paragraph:
    """The pieces of a paragraph: as it reads now, as it read before its tracked changes, and its fields' codes."""

    current: list[Piece] = field(default_factory=list)
    original: list[Piece] = field(default_factory=list)
    codes: list[Piece] = field(default_factory=list)
    has_removals: bool = False

    def collect(self, parent: Element, *, inserted: bool = False, removed: bool = False) -> None:
        for element in parent:
            name = local_name(element.tag)
            if name == "t" and self._is_footnote_mark(element):
                self._add(" ", inserted=inserted, removed=removed)
            if name in ("t", "delText") or name in _CHARACTERS:
                self._add(_CHARACTERS.get(name) or Node(element), inserted=inserted, removed=removed)
            elif name in ("instrText", "delInstrText"):
                self.codes.append(Node(element))
            elif name == "fldChar":
                self.codes.append("\n")
            elif name not in _NOT_IN_LINE:
                self.collect(element, inserted=inserted or name in _INSERTIONS, removed=removed or name in _REMOVALS)

    def _is_footnote_mark(self, text: Element) -> bool:
        """One that was typed. Word's own marks have no text."""
        properties = text.getprevious()
        raised = None if properties is None else properties.find("{*}vertAlign")
        if raised is None or "superscript" not in raised.values():
            return False
        return is_footnote_mark(spell(self.current[-_PIECES_OF_A_WORD:]), text.text or "")

    def _add(self, piece: Piece, *, inserted: bool, removed: bool) -> None:
        if not removed:
            self.current.append(piece)
        if removed or not inserted:
            self.original.append(piece)
        self.has_removals = self.has_removals or removed


def _find_slots(root: Element, name: str, place: Place) -> Iterator[Slot]:
    is_main_part = _rank_part(name) < len(_MAIN_PARTS)
    for number, element in enumerate(root.iter(*_PARAGRAPHS), 1):
        paragraph = _Paragraph()
        paragraph.collect(element)
        here = place.within(f"paragraph {number}")
        is_aside = next(element.iterancestors(*_ASIDES), None) is not None
        yield make_slot(paragraph.current, here, main=is_main_part and not is_aside)
        if paragraph.has_removals:
            yield make_slot(paragraph.original, here.within("before its tracked changes"))
        if paragraph.codes:
            yield make_slot(paragraph.codes, here.within("field codes"), Hint.STRING)
