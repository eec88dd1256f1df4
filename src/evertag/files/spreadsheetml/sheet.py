"""The rows and cells of one sheet, as a stream."""

import math
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple, TypeAlias

from evertag.files import limits
from evertag.files.spreadsheetml import dates
from evertag.files.spreadsheetml.book import SheetEntry, Workbook, explaining_damage, is_true
from evertag.files.spreadsheetml.notation import MAX_COLUMNS, MAX_ROWS, column_index, unescape
from evertag.files.spreadsheetml.number_formats import GENERAL, Formatted, format_number
from evertag.files.spreadsheetml.streaming import StreamedPart
from evertag.files.spreadsheetml.strings import read_string
from evertag.files.xml import Element
from evertag.text.findings import quote

Value: TypeAlias = str | bool | int | float | Formatted

_DIGITS = "0123456789"
_USUAL_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"([^<>]*)>')
_SIGNIFICANT_DIGITS = 15
"""Excel shows no more, which hides the error of binary arithmetic."""
_MAX_EXACT_INTEGER = 2**53


class Cell(NamedTuple):
    """A cell as it is stored. It may be empty, with only a style.

    Attributes:
        kind: "n" for a number, "s" for a shared string, "inlineStr", "str" for a formula's text, "b", "e" or "d".
        stored: The number's digits, the shared string's index, or the text.
    """

    column: int
    kind: str
    stored: str
    formula: Element | None
    element: Element


class Row(NamedTuple):
    """A row that the sheet stores. Its `number` counts from 1."""

    number: int
    cells: list[Cell]
    element: Element


class Batch(NamedTuple):
    """Some rows, with the bytes that they were read from and the element that holds them."""

    raw: bytes
    container: Element
    rows: list[Row]


class SheetReader:
    """One pass through a sheet. `max_bytes` bounds its text, with a shared string counted each time it is used."""

    def __init__(self, book: Workbook, entry: SheetEntry, max_bytes: int = limits.MAX_ARCHIVE_BYTES) -> None:
        self._book = book
        self._max_bytes = max_bytes
        self._n_bytes = 0
        self._last_row = 0
        self.place = f"{book.place}, sheet {quote(entry.title)}"
        self.part = StreamedPart(book.archive, entry.part, self.place, container="sheetData", record="row")
        self._row_tag = f"{self.part.namespace}row"
        self._cell_tag = f"{self.part.namespace}c"
        self._value_tag = f"{self.part.namespace}v"
        self._formula_tag = f"{self.part.namespace}f"
        self._string_tag = f"{self.part.namespace}is"

    def batches(self) -> Iterator[Batch]:
        return map(self._read_batch, self.part.batches())

    def rows(self) -> Iterator[Row]:
        for batch in self.batches():
            yield from batch.rows

    def skim(self, is_wanted: Callable[[int, int], bool]) -> Iterator[Row]:
        """The rows, less those batches whose bytes show at a glance that they hold nothing of interest.

        `is_wanted` is asked about the row and the column of each column's last cell in a batch.
        """
        for raw in self.part.batches():
            cells = _USUAL_CELL.findall(raw)
            is_usual = len(cells) == raw.count(b"<c") and 0 < raw.count(b'<row r="') == raw.count(b"<row")
            last = {letters: row for letters, row, attributes in cells if not attributes.endswith(b"/")}
            if not is_usual or any(
                is_wanted(int(row), column_index(letters.decode())) for letters, row in last.items()
            ):
                yield from self._read_batch(raw).rows

    def is_filled(self, cell: Cell) -> bool:
        if cell.kind == "s" and cell.stored:
            return self._book.strings.text(int(cell.stored)) != ""
        return cell.stored != ""

    def value(self, cell: Cell) -> Value:
        """An empty cell gives "", and so does a formula that has no result yet."""
        if not cell.stored or cell.kind in ("inlineStr", "e"):
            return cell.stored
        if cell.kind == "s":
            return self._book.strings.text(int(cell.stored))
        if cell.kind == "b":
            return is_true(cell.stored)
        code = self._book.format_codes.get(cell.element.get("s", "0"), GENERAL)
        if cell.kind == "d":
            return _format_iso_date(cell.stored, code)
        if cell.kind == "n" and (number := parse_number(cell.stored)) is not None:
            return format_number(number, code, counts_from_1904=self._book.counts_from_1904)
        return unescape(cell.stored)

    def _read_batch(self, raw: bytes) -> Batch:
        container = self.part.parse(raw)
        with explaining_damage(self.place):
            rows = [self._read_row(row) for row in container.iterchildren(self._row_tag)]
        self._n_bytes += len(raw)
        limits.check(self._n_bytes, self._max_bytes, "bytes, unpacked", self.place)
        return Batch(raw, container, rows)

    def _read_row(self, row: Element) -> Row:
        """A row or a cell without an address follows the one before it."""
        number = int(row.get("r") or self._last_row + 1)
        if not self._last_row < number <= MAX_ROWS:
            raise ValueError(f"row {number} cannot follow row {self._last_row}")
        self._last_row = number
        cells = []
        column = -1
        for element in row[:]:
            if element.tag != self._cell_tag:
                continue
            reference = element.get("r")
            column = column_index(reference.rstrip(_DIGITS)) if reference else column + 1
            if column >= MAX_COLUMNS:
                raise ValueError(f"row {number} has a cell beyond the last column")
            cells.append(self._read_cell(element, column))
        return Row(number, cells, row)

    def _read_cell(self, element: Element, column: int) -> Cell:
        kind = element.get("t", "n")
        stored = ""
        formula = None
        for child in element[:]:  # A slice is quicker to make than lxml's iterator.
            tag = child.tag
            if tag == self._value_tag and not stored:
                stored = child.text or ""
            elif tag == self._string_tag:
                kind = "inlineStr"
                stored = read_string(child)
            elif tag == self._formula_tag:
                formula = child
        if kind == "s" and stored:
            self._n_bytes += self._book.strings.size(int(stored))
        return Cell(column, kind, stored, formula, element)


def parse_number(stored: str) -> float | None:
    """A whole number is an int, though Excel stores every number as a float."""
    try:
        number = float(stored)
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    if number.is_integer() and abs(number) < _MAX_EXACT_INTEGER:
        return int(number)
    if stored.isdecimal():
        return int(stored.lstrip("0"))
    rounded = float(f"{number:.{_SIGNIFICANT_DIGITS}g}")
    if not math.isfinite(rounded):
        return number
    return int(rounded) if rounded.is_integer() and abs(rounded) < _MAX_EXACT_INTEGER else rounded


def _format_iso_date(stored: str, code: str) -> Value:
    """The strict form of the standard stores a date as text."""
    try:
        days = dates.to_days(datetime.fromisoformat(stored))
    except ValueError:
        return stored
    shown = format_number(days, code)
    return shown if isinstance(shown, Formatted) else stored
