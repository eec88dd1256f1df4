"""A workbook's list of sheets, and what its sheets share: strings and number formats."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from evertag.errors import EvertagError, cause_of
from evertag.files import xml
from evertag.files.archives import Archive
from evertag.files.relationships import Relationship, read_relationships
from evertag.files.spreadsheetml.notation import unescape
from evertag.files.spreadsheetml.number_formats import BUILT_IN_CODES, GENERAL
from evertag.files.spreadsheetml.streaming import StreamedPart
from evertag.files.spreadsheetml.strings import SharedStrings
from evertag.files.xml import Element

WORKBOOK_PART = "xl/workbook.xml"
_SHARED_STRINGS_PART = "xl/sharedStrings.xml"


class SheetEntry(NamedTuple):
    """A sheet as the workbook lists it. `kind` is "worksheet", "chartsheet" or the like."""

    title: str
    part: str
    kind: str
    is_visible: bool
    position: int


class Workbook:
    """An Excel workbook in an open archive. `place` names it in messages."""

    def __init__(self, archive: Archive, place: str) -> None:
        self.archive = archive
        self.place = place
        self._parts = {name.lower(): name for name in archive.names}  # A link may spell a part in another case.
        root = self.parse(WORKBOOK_PART)
        settings = root.find("{*}workbookPr")
        self.counts_from_1904 = settings is not None and is_true(settings.get("date1904"))
        relationships = {one.id: one for one in self.relationships(WORKBOOK_PART)}
        self.sheets = []
        for position, sheet in enumerate(root.iterfind("{*}sheets/{*}sheet")):
            if relationship := relationships.get(relationship_id(sheet)):
                title = unescape(sheet.get("name", ""))
                is_visible = sheet.get("state", "visible") == "visible"
                self.sheets.append(SheetEntry(title, relationship.target, relationship.type, is_visible, position))

    def parse(self, part: str) -> Element:
        return xml.parse(self.archive, part, self.place)

    def relationships(self, part: str) -> list[Relationship]:
        links = read_relationships(self.archive, part, self.place)
        return [link._replace(target=self._parts.get(link.target.lower(), link.target)) for link in links]

    def find_related(self, part: str, kind: str) -> list[str]:
        return [one.target for one in self.relationships(part) if one.type == kind and one.target in self.archive]

    @cached_property
    def strings_part(self) -> str | None:
        """Some programs leave out its relationship."""
        parts = [*self.find_related(WORKBOOK_PART, "sharedStrings"), _SHARED_STRINGS_PART]
        return next((part for part in parts if part in self.archive), None)

    def stream_strings(self, part: str) -> StreamedPart:
        return StreamedPart(self.archive, part, self.place, container="sst", record="si")

    @cached_property
    def strings(self) -> SharedStrings:
        if self.strings_part is None:
            return SharedStrings([])
        part = self.stream_strings(self.strings_part)
        return SharedStrings(item for batch in part.batches() for item in part.parse(batch).iterchildren("{*}si"))

    @cached_property
    def format_codes(self) -> dict[str, str]:
        """The number format of each style that has one, by the index that a cell gives."""
        codes = {}
        for part in self.find_related(WORKBOOK_PART, "styles"):
            root = self.parse(part)
            known = {str(number): code for number, code in BUILT_IN_CODES.items()}
            for number_format in root.iterfind("{*}numFmts/{*}numFmt"):
                known[number_format.get("numFmtId", "")] = unescape(number_format.get("formatCode", GENERAL))
            for i, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
                codes[str(i)] = known.get(style.get("numFmtId", ""), GENERAL)
        return codes


def relationship_id(element: Element) -> str:
    """Its namespace differs between the strict and the usual form of the standard."""
    return next((value for name, value in element.items() if name.endswith("}id")), "")


def is_true(attribute: str | None) -> bool:
    return attribute in ("1", "true")


@contextmanager
def explaining_damage(place: str) -> Iterator[None]:
    """A number, an index or an address that is none raises a ValueError wherever it is met."""
    try:
        yield
    except ValueError as error:
        raise EvertagError(f"{place}: is damaged ({cause_of(error)[:100]}). Save the workbook again.") from None
