"""The cells of an Excel workbook, as they show."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Any, BinaryIO

from evertag.errors import EvertagError
from evertag.files import limits, sources
from evertag.files.archives import Archive
from evertag.files.spreadsheetml.number_formats import Formatted
from evertag.text.findings import Findings, quote

if TYPE_CHECKING:
    from evertag.files.spreadsheetml.sheet import Row, SheetReader

_TOP_ROWS = 200
"""The rows by which a sheet's header, and its columns of text, are told."""


@dataclass(frozen=True, slots=True)
class Worksheet:
    """One sheet of a workbook.

    Its rows start at A1, have one width, and can be gone through once. A cell is a string, as an error such as #N/A
    is too, a truth value, a number, or a `Formatted` number or date.
    """

    title: str
    rows: Iterator[list[Any]]


def is_workbook(data: bytes, name: str) -> bool:
    """A ZIP lists its names at the end. A workbook packed in a ZIP shows them too, so they are read properly."""
    return sources.is_archive(data) and b"xl/workbook.xml" in data and "xl/workbook.xml" in open_archive(data, name)


def open_archive(data: bytes | BinaryIO, name: str) -> Archive:
    return Archive(io.BytesIO(data) if isinstance(data, bytes) else data, name)


def read_worksheet(
    data: bytes | BinaryIO,
    name: str,
    findings: Findings,
    fits: Callable[[Sequence[Sequence[Any]]], bool],
    max_bytes: int = limits.MAX_ARCHIVE_BYTES,
) -> Worksheet:
    """The first sheet whose top rows `fits` accepts, or else the first that is not empty.

    A hidden sheet is taken only if all the visible ones are empty. `max_bytes` bounds the sheet, unpacked.
    """
    # Reading any other kind of file should not pay for importing lxml.
    from evertag.files.spreadsheetml.book import Workbook
    from evertag.files.spreadsheetml.sheet import SheetReader

    book = Workbook(open_archive(data, name), name)
    worksheets = [sheet for sheet in book.sheets if sheet.kind == "worksheet"]
    filled = [sheet for sheet in worksheets if _has_content(SheetReader(book, sheet))]
    if not filled:
        raise EvertagError(f"{name}: has no sheet with anything in it. Check that this is the right file.")
    candidates = [sheet for sheet in filled if sheet.is_visible] or filled
    chosen = next((sheet for sheet in candidates if fits(read_top_rows(SheetReader(book, sheet)))), candidates[0])
    width = _measure_width(SheetReader(book, chosen))
    if others := ", ".join(quote(sheet.title) for sheet in filled if sheet is not chosen):
        message = f"only the sheet {quote(chosen.title)} was read, not {others}. To read another, move it to the front."
        findings.warning("skipped-sheet", name, message)
    reader = SheetReader(book, chosen, max_bytes)
    return Worksheet(chosen.title, _fill_rows(reader, reader.rows(), width))


def read_top_rows(reader: "SheetReader") -> list[list[Any]]:
    rows = list(takewhile(lambda row: row.number <= _TOP_ROWS, reader.rows()))
    width = max((cell.column + 1 for row in rows for cell in row.cells if reader.is_filled(cell)), default=0)
    return list(_fill_rows(reader, iter(rows), width))


def cell_text(cell: Any) -> str:
    """What the cell shows."""
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def cell_value(cell: Any) -> Any:
    """The cell as a value for JSON."""
    return cell.value if isinstance(cell, Formatted) else cell


def _has_content(reader: "SheetReader") -> bool:
    return any(reader.is_filled(cell) for row in reader.rows() for cell in row.cells)


def _measure_width(reader: "SheetReader") -> int:
    """The size that a sheet states counts cells that have only a style, and is often wrong or missing."""
    width = 0
    remedy = "Delete stray cells far from the table, or save it as CSV."

    def may_matter(row: int, column: int) -> bool:
        return column >= width or row * width > limits.MAX_CELLS

    for row in reader.skim(may_matter):
        for cell in row.cells:
            if cell.column >= width and reader.is_filled(cell):
                width = cell.column + 1
        if row.number * width > limits.MAX_CELLS and any(map(reader.is_filled, row.cells)):
            limits.check(row.number * width, limits.MAX_CELLS, "cells", reader.place, remedy)
    return width


def _fill_rows(reader: "SheetReader", rows: Iterator["Row"], width: int) -> Iterator[list[Any]]:
    """Every row up to the last that has anything in it."""
    n_given = 0
    for row in rows:
        filled = {cell.column: value for cell in row.cells if (value := reader.value(cell)) != ""}
        if filled:
            for _ in range(n_given + 1, row.number):
                yield [""] * width
            yield [filled.get(column, "") for column in range(width)]
            n_given = row.number
