"""Where new columns go on a sheet, so that sorting a table or a filter keeps them with their rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evertag.errors import EvertagError
from evertag.files.spreadsheetml.book import SheetEntry, Workbook, explaining_damage
from evertag.files.spreadsheetml.notation import MAX_ROWS, Range, UniqueNames, check_sheet_size, column_letters
from evertag.files.spreadsheetml.sheet import SheetReader
from evertag.files.spreadsheetml.tables import Table, read_tables
from evertag.text.findings import count


class _Survey(NamedTuple):
    """What is on a sheet. `used` holds a range for each column that has cells, each merged cell and each table."""

    used: list[Range]
    filters: list[Range]


@dataclass(frozen=True, slots=True)
class Layout:
    """The place of the new columns.

    Attributes:
        first, last: The new columns, from 0.
        headings: Their headings, by the number of each row that is a header.
        changed: The tables' parts, with the new columns in them.
    """

    text_column: int
    first: int
    last: int
    headings: dict[int, list[str]]
    changed: dict[str, bytes]

    def widens(self, left: int, right: int) -> bool:
        """Whether a range over these columns holds the text, and so must grow to hold the new columns."""
        return left <= self.text_column <= right < self.last


def plan_columns(
    book: Workbook, sheet: SheetEntry, *, header_row: int, text_column: int, headings: Sequence[str]
) -> Layout:
    """Next to the table or filter that holds the text if there is room, and otherwise after all that is there."""
    all_tables = read_tables(book, sheet)
    tables = [table for table in all_tables if _holds_text(table.range, header_row, text_column)]
    survey = _survey_sheet(SheetReader(book, sheet), header_row)
    used = [*survey.used, *(table.range for table in all_tables)]
    filters = [area for area in survey.filters if _holds_text(area, header_row, text_column)]
    first = _find_room(text_column, len(headings), used, [*filters, *(table.range for table in tables)])
    check_sheet_size(header_row, first + len(headings))

    for area in filters:
        _read_headings_between(SheetReader(book, sheet), area, first, len(headings), [])
    # A table cannot take in a merged cell or another table.
    obstacles = [*(area for area in survey.used if area.left < area.right), *(table.range for table in all_tables)]
    rows = {header_row: list(headings)}
    changed: dict[str, bytes] = {}
    for table in tables:
        between = _read_headings_between(SheetReader(book, sheet), table.range, first, len(headings), obstacles, table)
        names = UniqueNames([*table.column_names, *between], joint="_")
        unique = [names.claim(heading) for heading in headings]
        if table.has_header:
            rows[table.range.top] = unique
        changed |= table.widen([*between, *unique])
    return Layout(text_column=text_column, first=first, last=first + len(headings) - 1, headings=rows, changed=changed)


def _holds_text(area: Range, header_row: int, text_column: int) -> bool:
    return area.left <= text_column <= area.right and area.bottom >= header_row


def _find_room(text_column: int, n_new: int, used: Sequence[Range], sortable: Sequence[Range]) -> int:
    """The first new column. A filter may have empty columns at its end, which are then taken."""
    if sortable:
        edge = max(area.right for area in sortable)
        first = 1 + max([text_column, *(area.right for area in used if area.left <= edge)])
        if not any(first <= area.left < first + n_new for area in used):
            return first
    return 1 + max([text_column, *(area.right for area in used)])


def _survey_sheet(reader: SheetReader, header_row: int) -> _Survey:
    """A title above the header is in nobody's way, however wide it is."""
    columns: set[int] = set()
    for row in reader.skim(lambda row, column: column not in columns):
        for cell in row.cells if row.number >= header_row else ():
            if cell.column not in columns and (cell.formula is not None or reader.is_filled(cell)):
                columns.add(cell.column)
    frame = reader.part.parse_frame()
    with explaining_damage(reader.place):
        merged = [Range.parse(element.get("ref", "")) for element in frame.iterfind("{*}mergeCells/{*}mergeCell")]
        filters = [Range.parse(element.get("ref")) for element in frame.iterfind("{*}autoFilter[@ref]")]
    used = [Range(column, header_row, column, MAX_ROWS) for column in columns]
    return _Survey([*used, *(area for area in merged if area.bottom >= header_row)], filters)


def _read_headings_between(
    reader: SheetReader, area: Range, first: int, n_new: int, obstacles: Sequence[Range], table: Table | None = None
) -> list[str]:
    """The columns between a range and the new ones join it too, so each must be a column of the same rows."""
    if first <= area.right + 1:
        return []
    gap = area._replace(left=area.right + 1, right=first - 1)
    header = next((row.cells for row in reader.rows() if row.number == area.top), [])
    values = {cell.column: reader.value(cell) for cell in header if cell.formula is None}
    headings = [value for column in range(gap.left, first) if isinstance(value := values.get(column), str) and value]
    can_join = len(headings) == first - gap.left and not any(gap.overlaps(other) for other in obstacles)
    if table is not None:
        names = [name.casefold() for name in [*table.column_names, *headings]]
        can_join = can_join and table.has_header and len(set(names)) == len(names)
    if not can_join:
        raise EvertagError(
            f"{reader.place}: the {'table' if table else 'filter'} at {area} has other cells beside it, so the new "
            f"columns cannot be added to it. Insert {count(n_new, 'empty column')} after column "
            f"{column_letters(area.right)}, or write CSV or JSONL."
        )
    return headings
