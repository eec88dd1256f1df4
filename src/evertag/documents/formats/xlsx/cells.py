"""The passages of a sheet's cells, and the changes to them.

A changed cell gets a string of its own, so it has exactly its own replacements whichever cells shared its text.
"""

from collections.abc import Sequence

from lxml import etree

from evertag.documents.formats import plain
from evertag.documents.formats.xlsx import formulas
from evertag.documents.formats.xlsx.columns import Columns
from evertag.documents.formats.xlsx.editor import Editor, fit
from evertag.documents.formats.xlsx.fields import Kind, is_long_number
from evertag.documents.passages import Hint, Passage, Place, replace_spans
from evertag.files import xml
from evertag.files.spreadsheetml.book import SheetEntry, Workbook
from evertag.files.spreadsheetml.notation import address, escape, unescape
from evertag.files.spreadsheetml.number_formats import Formatted
from evertag.files.spreadsheetml.sheet import Cell, Row, SheetReader, Value, parse_number
from evertag.files.spreadsheetml.strings import read_string, write_run
from evertag.files.spreadsheetml.tables import read_tables
from evertag.files.xml import Element

_UNUSED = 0
_REPLACED = 1
_KEPT = 2


class StringUses:
    """What has become of each shared string in the cells so far."""

    def __init__(self, n_strings: int) -> None:
        self._states = bytearray(n_strings)
        self._n_edited = 0

    def note(self, index: int, *, replaced: bool) -> None:
        self._states[index] = max(self._states[index], _REPLACED if replaced else _KEPT)

    def edit_batch(self, table: Element, editor: Editor, place: Place) -> bool:
        """The next strings of the table, once all sheets are done. Each stays in its place, since cells count them."""
        changed = False
        for string in table.iterchildren("{*}si"):
            state = self._states[self._n_edited]
            self._n_edited += 1
            if state == _REPLACED:
                string[:] = [string.makeelement(_sibling_tag(string, "t"))]
                changed = True
            elif state == _UNUSED:
                text = read_string(string)
                changed |= editor.edit_string(string, Passage(text, place, plain.hint_for_value(text)))
        return changed


class CellEditor:
    """One pass through the rows of a sheet."""

    def __init__(
        self, book: Workbook, sheet: SheetEntry, columns: Columns, uses: StringUses, editor: Editor, place: Place
    ) -> None:
        self.reader = SheetReader(book, sheet)
        self.place = place._replace(sheet=sheet.title)
        self._book = book
        self._columns = columns
        self._uses = uses
        self._editor = editor
        self._has_caches = any(name.startswith(("xl/chart", "xl/pivot")) for name in book.archive.names)
        self._table_headings = {
            (table.range.top, column): name
            for table in read_tables(book, sheet)
            if table.has_header
            for column, name in enumerate(table.column_names, table.range.left)
        }

    def edit_row(self, row: Row) -> bool:
        changed = False
        for cell in row.cells:
            if cell.stored or cell.formula is not None:
                changed |= self._edit_cell(cell, row.number)
        return changed

    def _edit_cell(self, cell: Cell, row: int) -> bool:
        file, part, page, sheet, _ = self.place
        place = Place(file, part, page, sheet, address(row, cell.column))
        changed = cell.kind not in ("b", "e") and self._edit_content(cell, row, place)
        if cell.kind == "s" and cell.stored:
            self._uses.note(int(cell.stored), replaced=changed)
        if cell.formula is None or not (old := cell.formula.text):
            return changed
        cell.formula.text = self._editor.edit_value(old, formulas.split_formula, place.within("formula"))
        if cell.formula.text != old:
            return True
        if changed and not formulas.has_references(old):
            # It holds what was removed in pieces, and would put them together again.
            cell.formula.text = escape(formulas.spell_string(unescape(cell.element.findtext("{*}v"))))
        return changed

    def _edit_content(self, cell: Cell, row: int, place: Place) -> bool:
        value = self.reader.value(cell)
        text = str(value)
        if self._table_headings.get((row, cell.column)) == text:
            new = self._editor.rename(Kind.LABEL, text)
        else:
            passage = self._columns.make_passage(text, place, row, cell.column)
            if (string := self._find_rich_string(cell)) is not None:
                return self._edit_rich_string(cell, string, passage)
            new = self._replace_text(passage) if isinstance(value, str) else self._replace_number(cell, value, passage)
        if new is not None:
            _set_text(cell, new)
        return new is not None

    def _replace_text(self, passage: Passage) -> str | None:
        replacements = self._editor.find_replacements(passage) if passage.text.strip() else ()
        return replace_spans(passage.text, fit(passage.text, replacements)) if replacements else None

    def _replace_number(self, cell: Cell, value: Value, passage: Passage) -> str | None:
        """A format can hide a card's digits, as in 4.11E+15, so they are a passage too."""
        new = self._replace_text(passage)
        stored = parse_number(cell.stored)
        if new is None and is_long_number(stored) and str(stored) != passage.text:
            new = self._replace_text(Passage(str(stored), passage.place, Hint.STRING, label=passage.label))
        if new is not None and self._has_caches:
            # A date that counts from 1904 is stored so in charts, and by the calendar in pivot tables.
            numbers = (stored, value.number if isinstance(value, Formatted) else None)
            self._editor.removed_numbers.update(number for number in numbers if number is not None)
        return new

    def _find_rich_string(self, cell: Cell) -> Element | None:
        if cell.formula is not None:
            return None
        if cell.kind == "s":
            markup = self._book.strings.markup(int(cell.stored))
            return xml.parse_bytes(markup, "of strings", self._book.place) if markup else None
        return cell.element.find("{*}is") if cell.kind == "inlineStr" else None

    def _edit_rich_string(self, cell: Cell, string: Element, passage: Passage) -> bool:
        changed = self._editor.edit_string(string, passage)
        if changed:
            _set_runs(cell, list(string))
        return changed


def _set_text(cell: Cell, text: str) -> None:
    """A formula stays, with the text as its result. So does a cell that another's formula spills into."""
    if cell.formula is None and cell.kind != "str":
        run = cell.element.makeelement(_sibling_tag(cell.element, "t"))
        write_run(run, text)
        _set_runs(cell, [run])
    else:
        cell.element[:] = [] if cell.formula is None else [cell.formula]
        cell.element.set("t", "str")
        etree.SubElement(cell.element, _sibling_tag(cell.element, "v")).text = escape(text)


def _set_runs(cell: Cell, runs: Sequence[Element]) -> None:
    del cell.element[:]
    cell.element.set("t", "inlineStr")
    etree.SubElement(cell.element, _sibling_tag(cell.element, "is")).extend(runs)


def _sibling_tag(element: Element, name: str) -> str:
    """A tag in the element's namespace."""
    return element.tag[: element.tag.find("}") + 1] + name
