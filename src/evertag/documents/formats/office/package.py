"""The parts of an Office file, and how any of them is read and rewritten."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, auto

from evertag.documents.formats import nested
from evertag.documents.formats.office.slots import Slot, SlotFinder, complete_slots, edit_slots
from evertag.documents.formats.pictures import BLANK_PICTURE, PICTURE_REASON
from evertag.documents.passages import Edits, File, Hint, Passage, Place, Record, Unreadable
from evertag.files import xml
from evertag.files.archives import Archive
from evertag.files.relationships import Relationship, read_relationships, resolve_target
from evertag.files.xml import Element

CONTENT_TYPES = "[Content_Types].xml"


class PartKind(Enum):
    XML = auto()
    PICTURE = auto()
    PRINTER = auto()
    """A printer's settings, with its name in UTF-16."""
    MACROS = auto()
    FONT = auto()
    LEFTOVER = auto()
    """A thumbnail, which shows the first page as it was, or space that an editor has freed. No copy keeps it."""
    FILE = auto()


_KINDS = {
    PartKind.LEFTOVER: re.compile(r"docprops/thumbnail\.\w+|\[trash\]/.*"),
    PartKind.XML: re.compile(r".*\.(?:xml|rels|vml|psmdcp)"),
    PartKind.PICTURE: re.compile(r".*\.(?:png|jpe?g|gif|bmp|tiff?|webp|svg|[ew]m[fz]|wdp)"),
    PartKind.PRINTER: re.compile(r".*/printersettings\d*\.bin"),
    PartKind.MACROS: re.compile(r".*/vbaproject\w*\.bin"),
    PartKind.FONT: re.compile(r".*\.(?:odttf|ttf|fntdata)"),
}
_MACROS_REASON = "holds macros, which cannot be read. Save the file without them."
_UTF16_WORDS = re.compile(rb"(?:[ -~\xa0-\xff]\0){4,}")


def classify_part(name: str) -> PartKind:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(name.lower())), PartKind.FILE)


def _find_no_slots(root: Element, name: str, place: Place) -> Iterable[Slot]:
    return ()


class Package:
    """An open Office file.

    `read_parts` and `rewrite_parts` handle any part: properties, links, custom XML, drawings, charts, pictures and
    embedded files. A format passes them `find_slots` for its own elements, and leaves out the parts that it streams.
    """

    def __init__(self, file: File, archive: Archive) -> None:
        self.file = file
        self.archive = archive

    def parse(self, name: str) -> Element:
        return xml.parse(self.archive, name, str(self.file.place))

    def place_of(self, name: str) -> Place:
        return self.file.place.within(name)

    def relationships(self, name: str = "") -> list[Relationship]:
        """Those from a part, or from the package itself, to other parts."""
        return read_relationships(self.archive, name, str(self.file.place))

    def embedded_file(self, name: str) -> File:
        content = self.archive.read(name)
        return self.file.nest(self.place_of(name), posixpath.basename(name), content, self.archive.inflation(name))

    def read_parts(self, names: Iterable[str], find_slots: SlotFinder = _find_no_slots) -> Iterator[Record]:
        """One record for these parts, and then those of the files that are embedded among them."""
        names = list(names)
        contents = [content for name in names for content in self._read_part(name, find_slots)]
        passages = [content for content in contents if isinstance(content, Passage)]
        unreadable = [content for content in contents if isinstance(content, Unreadable)]
        yield Record(self.file.place, passages, unreadable)
        for name in filter(self.is_embedded_file, names):
            # Word shows a file with such a name as a part of its text.
            is_text = posixpath.basename(name).lower().startswith("afchunk")
            yield from nested.read(self.embedded_file(name), main=is_text)

    def is_embedded_file(self, name: str) -> bool:
        return classify_part(name) is PartKind.FILE and self.archive.size(name) > 0

    def _read_part(self, name: str, find_slots: SlotFinder) -> list[Passage | Unreadable]:
        if classify_part(name) is PartKind.XML:
            return [slot.content for slot in self._find_slots(self.parse(name), name, find_slots)]
        return self.read_binary_part(name)

    def _find_slots(self, root: Element, name: str, find_slots: SlotFinder) -> list[Slot]:
        place = self.place_of(name)
        return complete_slots(root, place, find_slots(root, name, place))

    def read_binary_part(self, name: str) -> list[Passage | Unreadable]:
        place = self.place_of(name)
        match classify_part(name):
            case PartKind.PICTURE if not self._is_blank(name):
                return [Unreadable(place, PICTURE_REASON, picture=True)]
            case PartKind.MACROS:
                return [Unreadable(place, _MACROS_REASON)]
            case PartKind.PRINTER:
                return [_make_printer_passage(words, place) for words in _UTF16_WORDS.findall(self.archive.read(name))]
        return []

    def _is_blank(self, name: str) -> bool:
        return self.archive.size(name) == len(BLANK_PICTURE) and self.archive.read(name) == BLANK_PICTURE

    def rewrite_parts(
        self, names: Iterable[str], edits: Edits, find_slots: SlotFinder = _find_no_slots
    ) -> dict[str, bytes | None]:
        """The parts that change, as `Archive.copy` takes them."""
        changed: dict[str, bytes | None] = {}
        for name in names:
            changed |= self._rewrite_part(name, edits, find_slots)
        self._mend_listings(changed)
        return changed

    def _rewrite_part(self, name: str, edits: Edits, find_slots: SlotFinder) -> dict[str, bytes | None]:
        match kind := classify_part(name):
            case PartKind.XML:
                root = self.parse(name)
                if edit_slots(self._find_slots(root, name, find_slots), edits):
                    _remove_packed_shapes(root)
                    return {name: xml.serialize(root)}
            case PartKind.LEFTOVER:
                return {name: None}
            case PartKind.FILE if self.is_embedded_file(name):
                # A dropped file is left empty, since the element that shows it must still find a part.
                return {name: nested.rewrite(self.embedded_file(name), edits) or b""}
            case PartKind.PRINTER:
                return {name: self._rewrite_printer(name, edits)}
            case PartKind.PICTURE | PartKind.MACROS:
                if any(isinstance(part, Unreadable) and edits.drops(part) for part in self.read_binary_part(name)):
                    return {name: BLANK_PICTURE if kind is PartKind.PICTURE else None}
        return {}

    def _rewrite_printer(self, name: str, edits: Edits) -> bytes:
        """Its fields have fixed lengths, so one with anything to remove is cleared."""

        def clear(words: re.Match[bytes]) -> bytes:
            passage = _make_printer_passage(words[0], self.place_of(name))
            return bytes(len(words[0])) if edits.replacements(passage) else words[0]

        return _UTF16_WORDS.sub(clear, self.archive.read(name))

    def _mend_listings(self, changed: dict[str, bytes | None]) -> None:
        """Take the removed parts out of the relationships and the types, and give blank pictures their type."""
        removed = {name for name, content in changed.items() if content is None}
        blanked = {name for name, content in changed.items() if content is BLANK_PICTURE and name[-4:] != ".png"}
        if not removed and not blanked:
            return
        for listing in self.archive.names:
            if listing != CONTENT_TYPES and not listing.endswith(".rels"):
                continue
            content = changed.get(listing)
            root = xml.parse_bytes(content, listing, str(self.file.place)) if content else self.parse(listing)
            stale = [link for link in root.iter("{*}Relationship") if resolve_target(listing, link) in removed]
            stale += [one for one in root.iter("{*}Override") if one.get("PartName", "")[1:] in removed | blanked]
            for element in stale:
                element.getparent().remove(element)
            for name in sorted(blanked) if listing == CONTENT_TYPES else ():
                tag = root.tag.replace("Types", "Override")
                root.append(root.makeelement(tag, PartName=f"/{name}", ContentType="image/png"))
            if stale or (blanked and listing == CONTENT_TYPES):
                changed[listing] = xml.serialize(root)


@contextmanager
def open_package(file: File) -> Iterator[Package]:
    with file.open() as stream:
        yield Package(file, Archive(stream, str(file.place), file.inflation))


def _make_printer_passage(words: bytes, place: Place) -> Passage:
    return Passage(words.decode("utf-16-le"), place, Hint.STRING)


def _remove_packed_shapes(root: Element) -> None:
    """An old-style shape can carry a packed copy of itself, with its description. Office does without it."""
    for shape in root.iter("{urn:schemas-microsoft-com:vml}*"):
        shape.attrib.pop("{urn:schemas-microsoft-com:office:office}gfxdata", None)
