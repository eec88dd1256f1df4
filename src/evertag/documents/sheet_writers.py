"""The user's own sheet, given back: every row and column that came in, and a column for each type."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from evertag.documents.inputs import Entry, Input
from evertag.documents.sheets import Sheet
from evertag.documents.table_files import MAX_DIGITS, Style, write_rows
from evertag.documents.tables import list_mentions
from evertag.documents.workbook_writers import add_columns
from evertag.files.delimited import NO_DELIMITER, distinct
from evertag.text.documents import Document

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(?:([.,])([0-9]+))?")


def match_style(source: Input, form: str) -> Style:
    """The input's delimiter, and a byte-order mark if it had one or was not UTF-8."""
    given = source.sheet.dialect.delimiter if source.sheet and source.sheet.dialect else ","
    marked = bool(source.saved.mark) or source.saved.encoding != "utf-8"
    return Style(form, "," if given in ("\t", NO_DELIMITER) else given, marked)


def write_sheet(source: Input, tagged: Iterable[Entry], types: Sequence[str], stream: BinaryIO, form: str) -> None:
    sheet = source.sheet
    assert sheet is not None
    if form == "xlsx" and source.workbook and sheet.title and sheet.header:
        with source.workbook.open() as original:
            add_columns(
                original,
                sheet.name,
                stream,
                title=sheet.title,
                header_row=sheet.header.number,
                text_column=source.column,
                headings=distinct(types, sheet.headings),
                rows=((row.number, _type_cells(document, types)) for document, row in tagged if row and document),
            )
        return
    if form == "xlsx" and sheet.dialect:
        tagged = (_with_numbers(entry, source.column, sheet.dialect.delimiter) for entry in tagged)
    write_rows(_extend_rows(sheet, tagged, types), stream, match_style(source, form))


def _type_cells(document: Document, types: Sequence[str]) -> list[str]:
    mentions = list_mentions(document)
    return [mentions.get(name, "") for name in types]


def _extend_rows(sheet: Sheet, tagged: Iterable[Entry], types: Sequence[str]) -> Iterator[list[Any]]:
    width = len(sheet.headings)
    added = distinct(types, sheet.headings)
    for document, row in tagged:
        assert row is not None
        if sheet.header is None and row.number == sheet.first:
            yield [*sheet.headings, *added]
        cells = (row.cells + [""] * width)[:width]
        if document is not None:
            yield [*cells, *_type_cells(document, types)]
        else:
            yield [*cells, *added] if row == sheet.header else row.cells


def _with_numbers(entry: Entry, text_column: int, delimiter: str) -> Entry:
    """In a workbook, the cells of a CSV record that are plain numbers become numbers."""
    if entry.document is None or entry.row is None:
        return entry
    cells = [cell if i == text_column else _as_number(cell, delimiter) for i, cell in enumerate(entry.row.cells)]
    return Entry(entry.document, entry.row._replace(cells=cells))


def _as_number(cell: str, delimiter: str) -> Any:
    """What would change as a number stays text: 007, a card's number, and 1.234 where that may be a thousand."""
    match = _NUMBER.fullmatch(cell)
    if not match or len(match[1] + (match[3] or "")) > MAX_DIGITS:
        return cell
    if not match[2]:
        return int(cell)
    is_clear = match[2] == "." if delimiter == "," else len(match[3]) != 3 or match[1] == "0"
    return float(cell.replace(",", ".")) if is_clear else cell
