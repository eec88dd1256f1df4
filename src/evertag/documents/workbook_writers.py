"""Write an Excel workbook: a new one, or a copy of the user's with some cells changed. Text is never a formula."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from evertag.errors import EvertagError, require, warn
from evertag.files import sources
from evertag.text.findings import count, quote

# These are Excel's own limits.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
# What XML cannot hold is written as _x001B_, so text that already looks like that needs the same for its underscore.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_FRAGILE_PARTS = {"xl/charts/": "charts", "xl/media/": "pictures", "xl/vbaProject": "macros", "xl/slicers/": "slicers"}


def openpyxl() -> Any:
    return require("openpyxl", extra="xlsx", purpose="Writing an Excel workbook")


def write_workbook(rows: Iterable[Sequence[Any]], stream: BinaryIO) -> None:
    book = openpyxl().Workbook(write_only=True)
    sheet = book.create_sheet("Tagged")
    try:
        for n, values in enumerate(rows, 1):
            _check_position(n, len(values))
            sheet.append([_filled(openpyxl().cell.WriteOnlyCell(sheet), value, f"Row {n}") for value in values])
    finally:
        book.save(stream)  # Also after a fault, since only this closes the library's temporary file.


class WorkbookCopy:
    """Styles, formulas and the other sheets stay as they are."""

    def __init__(self, data: bytes, title: str, name: str) -> None:
        self._name, load = name, openpyxl().load_workbook
        try:
            with warnings.catch_warnings(record=True) as dropped:
                warnings.simplefilter("always")
                self._book = load(io.BytesIO(data), rich_text=True)
            self._sheet = self._book[title]
        except Exception as error:  # The library raises whatever its parts do.
            raise EvertagError(f"{name}: cannot be copied ({quote(str(error))}). Save it again, or as CSV.") from None
        members = sources.unzip(data, name)
        parts = [noun for start, noun in _FRAGILE_PARTS.items() if any(path.startswith(start) for path in members)]
        if any(issubclass(one.category, UserWarning) for one in dropped):
            parts.append("extensions")
        if parts:
            warn(f"{name}: its {' and '.join(parts)} may be changed or missing in the copy. Its cells are all kept.")
        n_formulas = sum(len(re.findall(rb"<f[ >/]", xml)) for path, xml in members.items() if "sheets/" in path)
        if n_formulas:
            warn(f"{name}: the copy keeps {count(n_formulas, 'formula')}, with no result until a spreadsheet saves it.")

    def next_column(self, width: int) -> int:
        """The first free column, from 0. A formula with no result, or a merged cell, can lie past `width`."""
        used = [column for (_, column), cell in self._sheet._cells.items() if cell.value is not None]
        return max([width, *used, *(merged.max_col for merged in self._sheet.merged_cells.ranges)])

    def put(self, row: int, column: int, text: str) -> None:
        _check_position(row, column + 1)
        cell = self._sheet.cell(row, column + 1)
        if isinstance(cell, openpyxl().cell.MergedCell):
            return  # Hidden under its neighbour; the library has already dropped what it held.
        cell.hyperlink = None  # Its address may spell out what the text no longer does.
        _filled(cell, text, f"{self._name}, row {row}")

    def save(self, stream: BinaryIO) -> None:
        self._book.save(stream)


def _filled(cell: Any, value: Any, place: str) -> Any:
    if not isinstance(value, str):
        cell.value = value
    elif value:
        text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(text) > MAX_CELL_CHARACTERS:
            raise EvertagError(
                f"{place}: a cell would be longer than Excel's limit of {MAX_CELL_CHARACTERS:,} characters. "
                "Use CSV or JSONL."
            )
        cell.value = text
        cell.data_type = "s"  # The library takes "=…" for a formula, and "#N/A" for an error.
    return cell


def _check_position(row: int, column: int) -> None:
    if row > MAX_ROWS or column > MAX_COLUMNS:
        raise EvertagError(f"Excel's limit is {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Use CSV or JSONL.")
