"""A spreadsheet or CSV file with a text on each row: its header, and the column that holds the text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, BinaryIO

from evertag.annotations.columns import MAX_TITLE_ROWS, is_word_table
from evertag.annotations.drafts import plain_name
from evertag.errors import EvertagError
from evertag.files.characters import split_lines
from evertag.files.delimited import DELIMITERS, NO_DELIMITER, Dialect, Row, csv_rows, distinct, find_delimiter
from evertag.files.workbooks import cell_text, cell_value, read_worksheet
from evertag.text.documents import Document
from evertag.text.findings import Findings, quote

_TEXT_HEADINGS = frozenset(
    ("text", "body", "content", "sentence", "message", "comment", "comments", "description", "note", "notes", "review")
)
_SAMPLE_ROWS = 200
_MIN_PROSE_WORDS = 3
_MIN_PROSE_CHARACTERS = 8  # In scripts written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]")


class AmbiguousColumnError(EvertagError):
    """Nothing shows which column of a sheet holds the text. `columns` are the headings to choose from."""

    def __init__(self, message: str, file: str = "", columns: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.file = file
        self.columns = list(columns)


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """A table being read. `rows` are all of them, the title and header too, and can be gone through once.

    Attributes:
        header: None if the first row is already data.
        first: The number of the first row below the title and the header.
        headings: A different name for each column, as the keys of a record.
        dialect: For CSV.
        title: For Excel, the name of the sheet.
    """

    name: str
    rows: Iterator[Row]
    header: Row | None
    first: int
    headings: list[str]
    dialect: Dialect | None = None
    title: str | None = None
    sample: Sequence[Row] = ()

    def place(self, row: Row) -> str:
        return f"{self.name}, {'row' if self.title else 'line'} {row.number}"

    def document(self, row: Row, column: int, findings: Findings) -> Document | None:
        """None for a row that is no record."""
        place = self.place(row)
        width = len(self.headings)
        if row.number < self.first:
            if row != self.header and (filled := _filled(row)) and not filled[0].startswith("sep="):
                findings.warning("title", place, f"{quote(' '.join(filled))} stands above the data, and was not read.")
            return None
        if self.header and width > 1 and row.cells == self.header.cells:
            findings.warning("repeated-header", place, "the header is repeated, and was not read as a record.")
            return None
        if width > 1 and not _filled(row):
            findings.warning("empty-row", place, "the row is empty, and is no record.")
            return None
        if any(cell_text(cell).strip() for cell in row.cells[width:]):
            raise EvertagError(
                f"{place}: has {len(row.cells)} cells, and the header has {width}. Put quotation marks around a text "
                "that holds the delimiter, or give each column a heading."
            )
        cells = (row.cells + [""] * width)[:width]
        text = cell_text(cells[column])
        if not text.strip():
            findings.warning("no-text", place, "the text is empty, so its result is too.")
        extra = {key: cell_value(cells[i]) for i, key in enumerate(self.headings) if i != column}
        return Document(text, extra=extra, place=place)


def open_workbook(data: bytes | BinaryIO, name: str, asked: str | None, findings: Findings) -> Sheet:
    def as_rows(values: Iterable[Sequence[Any]]) -> Iterator[Row]:
        return (Row(n, list(cells)) for n, cells in enumerate(values, 1))

    found = read_worksheet(data, name, findings, lambda top: _named_row(list(as_rows(top)), asked) is not None)
    return replace(describe_table(as_rows(found.rows), name, asked), title=found.title)


def open_csv(pieces: Iterable[str], name: str, asked: str | None) -> Sheet:
    lines = split_lines(pieces, name, keep_ends=True)
    head = list(islice(lines, _SAMPLE_ROWS))
    dialect = _find_dialect(head, name, asked)
    return replace(describe_table(_well_quoted(chain(head, lines), name, dialect), name, asked), dialect=dialect)


def _find_dialect(head: Sequence[str], name: str, asked: str | None) -> Dialect:
    mark = find_delimiter(head, name, NO_DELIMITER + DELIMITERS, lambda rows: _named_row(rows, asked)) or NO_DELIMITER
    rows = list(csv_rows(head, name, Dialect(mark, padded=True)))
    top = _named_row(rows, asked) or next((row for row in rows if len(row.cells) > 1), Row(0, []))
    dialect = Dialect(mark, padded=0 < top.raw.count(mark) == top.raw.count(f"{mark} "))
    if mark in ("\t", NO_DELIMITER):  # Programs write these with no quoting at all.
        rows = list(csv_rows(head, name, dialect))
        whole = rows if len(head) < _SAMPLE_ROWS else rows[:-1]
        return replace(dialect, quoted=all(dialect.cell_spans(row.raw) for row in whole))
    return dialect


def _well_quoted(lines: Iterable[str], name: str, dialect: Dialect) -> Iterator[Row]:
    """The csv module would drop a stray quotation mark, or take all the rows after it for one cell."""
    for row in csv_rows(lines, name, dialect):
        if '"' in row.raw and dialect.cell_spans(row.raw) is None:
            raise EvertagError(
                f"{name}, line {row.number}: a cell opens with a quotation mark and does not end with one. "
                'Put the whole cell in quotation marks, and write those inside it twice: """Hello"" she said".'
            )
        yield row._replace(cells=[]) if row.raw == "\x1a" else row


def describe_table(rows: Iterator[Row], name: str, asked: str | None) -> Sheet:
    """Find the header among the first rows. `asked` is the heading of a column that the user has named."""
    sample = list(islice(rows, _SAMPLE_ROWS))
    filled = [row for row in sample if _filled(row)]
    header = _named_row(sample, asked)
    top = header or next((row for row in filled[:MAX_TITLE_ROWS] if len(_filled(row)) > 1), None)
    # Headings that we do not know. A row with a number in it is data, and so is the top of a lone column.
    if header is None and top and all(re.search(r"[^\W\d_]", cell) for cell in _filled(top)):
        header = top
    first = header.number + 1 if header else top.number if top else 1
    width = len(header.cells) if header else max((len(row.cells) for row in sample), default=1)
    given = [cell_text(cell).strip() for cell in header.cells] if header else [""] * width
    headings = distinct([heading or f"column {i}" for i, heading in enumerate(given, 1)])
    below = [row for row in sample if row.number >= first]
    return Sheet(name=name, rows=chain(sample, rows), header=header, first=first, headings=headings, sample=below)


def _filled(row: Row) -> list[str]:
    return [text for cell in row.cells if (text := cell_text(cell).strip())]


def _named_row(rows: Sequence[Row], asked: str | None) -> Row | None:
    """The header, if it has the column that was asked for or a usual one, and only a title stands above it."""
    by_name = asked is not None and not asked.isdecimal()
    widest = 0
    after_gap = True
    for row in rows[:MAX_TITLE_ROWS]:
        cells = _filled(row)
        if by_name and _position(cells, str(asked)) is not None:
            return row
        if not by_name and (after_gap or len(cells) > widest) and _is_header(cells):
            return row
        widest = max(widest, len(cells))
        after_gap = not cells
    return None


def _is_header(cells: Sequence[str]) -> bool:
    if any(map(str.isdecimal, cells)) and any(map(_is_prose, cells)):
        return "text" in map(plain_name, cells)  # Otherwise a record, with a value such as "note".
    return is_word_table(cells) or not _TEXT_HEADINGS.isdisjoint(map(plain_name, cells))


def _position(headings: Sequence[str], asked: str) -> int | None:
    alike = [i for i, heading in enumerate(headings) if plain_name(heading) == plain_name(asked) != ""]
    return headings.index(asked) if asked in headings else next(iter(alike), None)


def find_column(sheet: Sheet, asked: str) -> int:
    """The position of a column that is given by its heading, or by its number from 1."""
    headings = sheet.headings
    if (position := _position(headings, asked)) is not None:
        return position
    if asked.isdecimal() and len(asked) < 9 and 0 < int(asked) <= len(headings):
        return int(asked) - 1
    raise EvertagError(
        f"{sheet.name}: has no column {quote(asked)}. Give --text-column a number from 1 to {len(headings)}, "
        f"or one of {_list_headings(sheet)}."
    )


def _list_headings(sheet: Sheet) -> str:
    return ", ".join(map(quote, sheet.headings[:30]))


def text_column(sheet: Sheet, asked: str | None, findings: Findings) -> int:
    """The column that was asked for, or else the one plain candidate."""
    headings = sheet.headings
    found = text_candidates(sheet) if asked is None else [find_column(sheet, asked)]
    if len(found) != 1:
        fact = f"{' and '.join(quote(headings[i]) for i in found[:5])} could each hold" if found else "no column holds"
        message = (
            f"{sheet.name}: {fact} running text. Choose with --text-column, by heading or number: "
            f"{_list_headings(sheet)}. If the file is not such a table, say what it is with --input-format."
        )
        raise AmbiguousColumnError(message, sheet.name, [headings[i] for i in found] or headings)
    [column] = found
    if asked is not None and _position(headings, asked) is not None:
        return column
    if sheet.header and _TEXT_HEADINGS.isdisjoint(map(plain_name, headings)):
        message = f"was taken for the header, with the text under {quote(headings[column])}. If it is data, add one."
        findings.warning("header", sheet.place(sheet.header), message)
    return column


def text_candidates(sheet: Sheet) -> list[int]:
    """The columns that may hold running text."""
    names = list(map(plain_name, sheet.headings))
    if len(names) == 1 or (names.count("text") == 1 and "text2" not in names):
        return [0 if len(names) == 1 else names.index("text")]
    rows = [row.cells for row in sheet.sample]
    columns = [[cells[i] for cells in rows if i < len(cells) and cells[i] != ""] for i in range(len(names))]
    return [
        i
        for i, cells in enumerate(columns)
        if names[i] in _TEXT_HEADINGS or 2 * sum(map(_is_prose, cells)) > len(cells)
    ]


def _is_prose(cell: Any) -> bool:
    start = cell[:200] if isinstance(cell, str) else ""
    words = [word for word in start.split() if any(map(str.isalpha, word))]
    return len(words) >= _MIN_PROSE_WORDS or len(_UNSPACED.findall(start)) >= _MIN_PROSE_CHARACTERS
