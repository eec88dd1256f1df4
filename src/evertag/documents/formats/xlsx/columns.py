"""The header of each sheet, which gives a cell its label and says whether it is a part of the text."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from evertag.documents import sheets
from evertag.documents.formats import plain
from evertag.documents.passages import Hint, Passage, Place
from evertag.documents.sheets import Sheet
from evertag.errors import EvertagError
from evertag.files.delimited import Row
from evertag.files.spreadsheetml.book import SheetEntry, Workbook
from evertag.files.spreadsheetml.sheet import SheetReader
from evertag.files.workbooks import read_top_rows


@dataclass(frozen=True, slots=True)
class Columns:
    """The columns of one sheet. `first` is the first row below its header, and `main` are the columns of text."""

    first: int
    headings: Sequence[str]
    main: Collection[int]

    def make_passage(self, text: str, place: Place, row: int, column: int) -> Passage:
        if row < self.first:
            return Passage(text, place, plain.hint_for_label(text))
        label = self.headings[column] if column < len(self.headings) else ""
        if column in self.main:
            return Passage(text, place, Hint.PROSE, main=True, label=label)
        return Passage(text, place, plain.hint_for_value(text), label=label)


def read_columns(book: Workbook, entries: Sequence[SheetEntry], asked: Sequence[str]) -> dict[SheetEntry, Columns]:
    """The text is in the columns that were asked for, on any sheet, or else in those of prose on the visible sheets."""
    described = {entry: _describe_sheet(SheetReader(book, entry), asked) for entry in entries}
    main: dict[SheetEntry, set[int]] = {entry: set() for entry in entries}
    for name in asked:
        errors = {}
        for entry, sheet in described.items():
            try:
                main[entry].add(sheets.find_column(sheet, name))
            except EvertagError as error:
                errors[entry] = error
        if entries and len(errors) == len(entries):
            raise errors[max(entries, key=lambda entry: entry.is_visible)]
    for entry, sheet in described.items():
        if entry.is_visible and not asked:
            main[entry].update(sheets.text_candidates(sheet))
    return {entry: Columns(sheet.first, sheet.headings, main[entry]) for entry, sheet in described.items()}


def _describe_sheet(reader: SheetReader, asked: Sequence[str]) -> Sheet:
    """A heading that was asked for tells which row is the header. Each sheet may have another of them."""
    top = [Row(n, cells) for n, cells in enumerate(read_top_rows(reader), 1)]
    for name in asked:
        sheet = sheets.describe_table(iter(top), reader.place, name)
        with suppress(EvertagError):
            sheets.find_column(sheet, name)
            return sheet
    return sheets.describe_table(iter(top), reader.place, None)
