"""Passages together with the places in an XML tree that hold them, so that one walk serves reading and writing."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote

from evertag.documents.formats.links import edit_link
from evertag.documents.formats.office import vocabulary
from evertag.documents.passages import (
    Edits,
    Hint,
    Passage,
    Place,
    Replacement,
    Unreadable,
    distribute,
    merge_replacements,
    replace_spans,
)
from evertag.files.xml import Element, local_name

_TEXT = "#text"
_TAIL = "#tail"
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_DRAWING_PARAGRAPHS = (
    "{http://schemas.openxmlformats.org/drawingml/2006/main}p",
    "{http://purl.oclc.org/ooxml/drawingml/main}p",
)
_NUMBER_ELEMENT = re.compile(r"u?i[1248]|u?int|r[48]|decimal")
_NUMBER_LISTS = ("{*}numCache", "{*}numLit")
ENCODED_REASON = "holds encoded data, which cannot be read."


class Node(NamedTuple):
    """An element's text, or one of its attributes."""

    element: Element
    attribute: str = _TEXT

    def get(self) -> str:
        if self.attribute == _TEXT:
            return self.element.text or ""
        if self.attribute == _TAIL:
            return self.element.tail or ""
        return self.element.get(self.attribute, "")

    def set(self, value: str) -> None:
        if self.attribute == _TEXT:
            self.element.text = value
        elif self.attribute == _TAIL:
            self.element.tail = value
        else:
            self.element.set(self.attribute, value)


Piece: TypeAlias = Node | str
"""A string stands for an element that has no text, such as a tab. It is never changed."""


class Slot(NamedTuple):
    """A passage, and the pieces that spell it. Several slots may share a node."""

    content: Passage | Unreadable
    pieces: Sequence[Piece]


SlotFinder: TypeAlias = Callable[[Element, str, Place], Iterable[Slot]]
"""A format's own slots in a part, given the part's root, its name and its place."""


def spell(pieces: Iterable[Piece]) -> str:
    return "".join(piece if isinstance(piece, str) else piece.get() for piece in pieces)


def make_slot(pieces: Sequence[Piece], place: Place, hint: Hint = Hint.PROSE, *, main: bool = False) -> Slot:
    return Slot(Passage(spell(pieces), place, hint, main=main), pieces)


def complete_slots(root: Element, place: Place, known: Iterable[Slot]) -> list[Slot]:
    """The known slots, and one for every other text or attribute in the tree that is content."""
    slots = [*known, *_find_drawing_slots(root, place)]
    claimed = {piece for slot in slots for piece in slot.pieces}
    slots += [slot for slot in _find_single_slots(root, place) if slot.pieces[0] not in claimed]
    return [slot for slot in slots if isinstance(slot.content, Unreadable) or slot.content.text.strip()]


def _find_drawing_slots(root: Element, place: Place) -> Iterator[Slot]:
    """The paragraphs of shapes, charts and diagrams."""
    for paragraph in root.iter(*_DRAWING_PARAGRAPHS):
        elements = paragraph.iter("{*}t", "{*}br")
        yield make_slot([Node(one) if local_name(one.tag) == "t" else "\n" for one in elements], place)


def _find_single_slots(root: Element, place: Place) -> Iterator[Slot]:
    for element in root.iter():
        name = local_name(element.tag)
        if name == "Relationship":
            if element.get("TargetMode") == "External":
                target = Node(element, "Target")
                yield Slot(Passage(unquote(target.get()), place, Hint.STRING, label="Target"), [target])
            continue
        for attribute, value in element.items() if name else ():
            label = local_name(attribute)
            if hint := vocabulary.classify_attribute(name, label, value):
                yield Slot(Passage(value, place, hint, label=label), [Node(element, attribute)])
        if element.text and name in vocabulary.ENCODED_ELEMENTS:
            yield Slot(Unreadable(place, ENCODED_REASON), [Node(element)])
        elif element.text and (hint := vocabulary.classify_text(name, element.text)):
            yield Slot(Passage(element.text, place, hint, label=name), [Node(element)])
        if element.tail and element.tail.strip():
            yield make_slot([Node(element, _TAIL)], place)


def edit_slots(slots: Iterable[Slot], edits: Edits) -> bool:
    """Make the edits in the tree, and say whether there were any."""
    changes: dict[Node, list[Replacement]] = {}
    for content, pieces in slots:
        for node, replacements in _find_changes(content, pieces, edits):
            changes.setdefault(node, []).extend(replacements)
    for node, replacements in changes.items():
        _put(node, replace_spans(node.get(), merge_replacements(replacements)))
    return bool(changes)


def _find_changes(
    content: Passage | Unreadable, pieces: Sequence[Piece], edits: Edits
) -> Iterator[tuple[Node, list[Replacement]]]:
    nodes = [piece for piece in pieces if isinstance(piece, Node)]
    if isinstance(content, Unreadable):
        if edits.drops(content):
            yield from ((node, [Replacement(0, len(node.get()), "")]) for node in nodes)
        return
    replacements = edits.replacements(content)
    if not replacements:
        return
    if content.label == "Target":
        yield nodes[0], [Replacement(0, len(nodes[0].get()), edit_link(content.text, replacements))]
        return
    for i, shares in distribute(replacements, [len(spell([piece])) for piece in pieces]).items():
        if isinstance(piece := pieces[i], Node):
            yield piece, shares


def _put(node: Node, value: str) -> None:
    element = node.element
    name = local_name(element.tag)
    if node.attribute == _TEXT and _holds_number(element):
        value = "0"
    node.set(value)
    if node.attribute == _TEXT and name in ("t", "delText", "instrText") and "drawingml" not in element.tag:
        element.set(_SPACE, "preserve")
    if local_name(node.attribute) == "author":
        element.attrib.pop(node.attribute.removesuffix("author") + "initials", None)


def _holds_number(element: Element) -> bool:
    """A marker there would make the file invalid."""
    name = local_name(element.tag)
    if name == "v":
        return next(element.iterancestors(*_NUMBER_LISTS), None) is not None
    return bool(_NUMBER_ELEMENT.fullmatch(name))
