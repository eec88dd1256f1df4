"""A table on a sheet: a named range with a part of its own, whose columns' names must equal its header's cells."""

from collections.abc import Sequence

from lxml import etree

from evertag.files import xml
from evertag.files.spreadsheetml.book import SheetEntry, Workbook, explaining_damage
from evertag.files.spreadsheetml.notation import Range, escape, unescape
from evertag.files.xml import Element


class Table:
    """One table, parsed."""

    def __init__(self, book: Workbook, part: str) -> None:
        self._book = book
        self._part = part
        self._root = book.parse(part)
        self._columns = self._root.findall("{*}tableColumns/{*}tableColumn")
        self.name = unescape(self._root.get("displayName") or self._root.get("name", ""))
        self.column_names = [unescape(column.get("name", "")) for column in self._columns]
        self.has_header = self._root.get("headerRowCount") != "0"
        with explaining_damage(f"{book.place}, {part}"):
            self.range = Range.parse(self._root.get("ref", ""))
            if not self._columns:
                raise ValueError("the table has no columns")

    def widen(self, names: Sequence[str]) -> dict[str, bytes]:
        """The parts that change when columns with these names are added on the right."""
        with explaining_damage(f"{self._book.place}, {self._part}"):
            for element in self._root.iter("{*}table", "{*}autoFilter", "{*}sortState"):
                if reference := element.get("ref"):
                    element.set("ref", str(Range.parse(reference)._replace(right=self.range.right + len(names))))
            first_id = max(int(column.get("id", 0)) for column in self._columns) + 1
            listing = self._columns[0].getparent()
            added = [
                etree.SubElement(listing, self._columns[0].tag, id=str(number), name=escape(name))
                for number, name in enumerate(names, first_id)
            ]
            listing.set("count", str(len(self._columns) + len(added)))
            queries = self._book.find_related(self._part, "queryTable")
            changed = {part: _widen_query(self._book.parse(part), added) for part in queries}
        return {**changed, self._part: xml.serialize(self._root)}


def read_tables(book: Workbook, sheet: SheetEntry) -> list[Table]:
    return [Table(book, part) for part in book.find_related(sheet.part, "table")]


def _widen_query(query: Element, columns: Sequence[Element]) -> bytes:
    """A query that fills a table lists all of its columns, and marks those that a refresh must leave alone."""
    for fields in query.iter("{*}queryTableFields"):
        refresh = fields.getparent()
        first_id = max([int(refresh.get("nextId", 1)), *(int(field.get("id", 0)) + 1 for field in fields)])
        for number, column in enumerate(columns, first_id):
            tag = fields.tag.removesuffix("s")
            etree.SubElement(fields, tag, id=str(number), dataBound="0", tableColumnId=column.get("id"))
            column.set("uniqueName", column.get("id"))
            column.set("queryTableFieldId", str(number))
        fields.set("count", str(len(fields)))
        refresh.set("nextId", str(first_id + len(columns)))
        refresh.set("unboundColumnsRight", str(int(refresh.get("unboundColumnsRight", 0)) + len(columns)))
    return xml.serialize(query)
