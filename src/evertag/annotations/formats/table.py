"""CSV and TSV as spreadsheets save them: a word on each row, a whole record on each, or `tag`'s own table."""

import ast
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from evertag.annotations import columns, fields
from evertag.annotations.columns import Layout, Row
from evertag.annotations.drafts import Context, Draft
from evertag.annotations.exports.comprehend import is_comprehend, read_comprehend
from evertag.annotations.formats import mention_columns, mention_sheets
from evertag.annotations.formats.conll import is_quoted, unquote
from evertag.annotations.formats.json_formats import read_json_records
from evertag.annotations.formats.json_records import GUESSES
from evertag.annotations.formats.mention_columns import is_span_list, may_be_prose
from evertag.annotations.tag_lists import is_number, is_tag_like
from evertag.errors import EvertagError
from evertag.files import delimited, limits
from evertag.files.characters import lines_of
from evertag.files.delimited import DELIMITERS, Dialect, csv_rows
from evertag.files.json_values import Record, json_records
from evertag.files.workbooks import cell_text, read_worksheet
from evertag.text.findings import count, quote

# The delimiter is told from this many lines, within this many characters at the start of the file.
_SNIFFED_LINES = 100
_HEAD_CHARACTERS = 65536
# The columns of `tag`'s table are told from this many, since one of its rows may hold a whole document.
_SAMPLE_CHARACTERS = 10_000_000
# An item of a list as Python or NumPy prints it. NumPy leaves the commas out.
_LIST_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s,]+""")
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"((?:[^"]|"")*+)"(?![^\t\r\n])')


def table_delimiter(text: str, name: str, context: Context) -> str | None:
    """The delimiter, if this is a table. Spaces, and tabs with no header, are left to the CoNLL reader."""

    def find_header(rows: Sequence[delimited.Row]) -> delimited.Row | None:
        at = _header_row([(row.number, [cell.strip(' "') for cell in row.cells]) for row in rows], context)
        return None if at is None else rows[at]

    filled = (line for line in re.split(r"[\r\n]+", text[:_HEAD_CHARACTERS]) if line.strip())
    lines = [line + "\n" for line in islice(filled, _SNIFFED_LINES)]
    mark = delimited.find_delimiter(lines, name, DELIMITERS + " ", find_header)
    if mark == "\t" and find_header(list(csv_rows(lines, name, Dialect(mark, padded=True)))) is None:
        return None
    return None if mark == " " else mark


def _header_row(rows: Sequence[Row], context: Context) -> int | None:
    for i, (_, cells) in enumerate(rows[: columns.MAX_TITLE_ROWS]):
        if columns.is_header(cells, context) or is_comprehend(cells):
            return i
        if "O" in cells:
            break
    return _header_above_spans(rows)


def _header_above_spans(rows: Sequence[Row]) -> int | None:
    """A column of spans shows what it is under any heading."""
    spans = (i for _, cells in rows[:_SNIFFED_LINES] for i, cell in enumerate(cells) if is_span_list(cell))
    if (column := next(spans, None)) is None:
        return None
    filled = ((i, cells) for i, (_, cells) in enumerate(rows) if len(cells) > max(column, 1) and cells[column])
    at, cells = next(filled, (None, []))
    return None if at is None or cells[column].startswith("[") else at


def read_mention_table(text: str, name: str, context: Context) -> list[Draft] | None:
    """None unless it is a table as `tag` writes them. Its cells are full of commas and semicolons, so each is tried."""
    headers = {}
    for mark in DELIMITERS:
        top = list(islice(_csv_rows(text[:_HEAD_CHARACTERS], name, mark), columns.MAX_TITLE_ROWS))
        if (at := mention_columns.find_header(top)) is not None:
            headers[mark] = top[at]
    for mark in sorted(headers, key=lambda mark: (headers[mark][0], -len(headers[mark][1]))):
        sample = list(islice(_csv_rows(text[:_SAMPLE_CHARACTERS], name, mark), columns.SAMPLE_ROWS))
        if layout := mention_columns.find_layout(sample, context):
            return mention_sheets.read_mention_sheet(_csv_rows(text, name, mark), layout, name, context)
    return None


def read_table(text: str, name: str, delimiter: str, context: Context) -> list[Draft]:
    by_line = delimiter == "\t" and not _quotes_hold_breaks(text)
    rows = _tab_rows(text, name) if by_line else _csv_rows(text, name, delimiter)
    return _read_rows(rows, name, context)


def read_workbook(data: bytes, name: str, context: Context) -> list[Draft]:
    def as_rows(values: Iterable[Sequence[Any]]) -> Iterator[Row]:
        return ((n, [cell_text(value).strip() for value in row]) for n, row in enumerate(values, 1))

    def fits(top: Sequence[Sequence[Any]]) -> bool:
        rows = list(as_rows(top))
        return _header_row(rows, context) is not None or mention_columns.find_layout(rows, context) is not None

    rows = as_rows(read_worksheet(data, name, context.findings, fits, max_bytes=limits.MAX_UNPACKED_BYTES).rows)
    sample = list(islice(rows, columns.SAMPLE_ROWS))
    if layout := mention_columns.find_layout(sample, context):
        return mention_sheets.read_mention_sheet(chain(sample, rows), layout, name, context)
    return _read_rows(chain(sample, rows), name, context)


def _read_rows(rows: Iterator[Row], name: str, context: Context) -> list[Draft]:
    sample = list(islice(rows, columns.SAMPLE_ROWS))
    at = _header_row(sample, context)
    header = None if at is None else sample[at][1]
    if at is not None:
        columns.note_title(sample[:at], name, context)
        sample = sample[at + 1 :]
    if not any(any(cells) for _, cells in sample):
        return []
    if header is not None:
        sample = list(_padded(sample, header))
        if is_comprehend(header):
            return read_comprehend(chain(sample, _padded(rows, header)), header, name, context)
        context = _name_span_columns(sample, header, name, context)
        if (records := _records(chain(sample, _padded(rows, header)), sample, header, name, context)) is not None:
            return read_json_records(records, name, context)
    layout = columns.choose_layout(sample, header, name, context)
    if header is None:
        n_titles = columns.count_title_rows(sample, layout)
        columns.note_title(sample[:n_titles], name, context)
        sample = sample[n_titles:]
    rows = chain(sample, rows if header is None else _padded(rows, header))
    return columns.rows_to_drafts(_checked(rows, layout, name, context), layout, name, context)


def _name_span_columns(sample: Sequence[Row], header: Sequence[str], name: str, context: Context) -> Context:
    """Where the headings do not say which columns hold the spans and their text, the cells do."""
    filled = [cells for _, cells in sample if len(cells) == len(header)]
    spans = [i for i in range(len(header)) if any(is_span_list(cells[i]) for cells in filled)]
    words, tags = columns.named_columns(header, name, context)
    if not spans or (tags and set(tags).isdisjoint(spans) and words):
        return context
    if set(tags).isdisjoint(spans):
        choices = [header[i] for i in spans if not GUESSES.search(header[i])]
        context = replace(context, tag_column=fields.one_of(choices, None, "column", name))
    if not words:
        prose = [
            header[i] for i in range(len(header)) if i not in spans and any(may_be_prose(cells[i]) for cells in filled)
        ]
        if len(prose) != 1:
            listed = ", ".join(map(quote, prose or header))
            raise EvertagError(f"{name}: the spans could belong to any of {listed}. Choose with --text-column.")
        context = replace(context, text_column=prose[0])
    return context


def _quotes_hold_breaks(text: str) -> bool:
    """Whether tab-separated cells were quoted to hold a line break or a tab.

    Quotation marks that are words also pair up, but then a tab follows the first, or whole rows lie between them.
    """
    found = False
    for cell in _QUOTED_CELL.findall(text):
        has_tab = "\t" in cell
        has_line_end = "\n" in cell or "\r" in cell
        if cell.startswith("\t") or (has_tab and has_line_end):
            return False
        found = found or has_tab or has_line_end
    return found and '"' not in _QUOTED_CELL.sub("", text)


def _tab_rows(text: str, name: str) -> Iterator[Row]:
    """A tab-separated file is quoted only if a spreadsheet wrote it. Otherwise a quotation mark is a word."""
    quoted = is_quoted(
        (cell for _, line in lines_of(text, name) if '"' in line for cell in line.split("\t")), surely=True
    )
    for n, line in lines_of(text, name):
        cells = [cell.strip(" ") for cell in line.split("\t")]
        yield n, [(unquote(cell) if quoted else cell).strip() for cell in cells]


def _csv_rows(text: str, name: str, delimiter: str) -> Iterator[Row]:
    for row in csv_rows(io.StringIO(text.replace("\r\r\n", "\r\n"), newline=""), name, Dialect(delimiter, padded=True)):
        yield row.number, [cell.strip().strip("\ufeff\x1a") for cell in row.cells]


def _padded(rows: Iterable[Row], header: Sequence[str]) -> Iterator[Row]:
    """Spreadsheets leave out empty cells at the end of a row, or add them. Joined files repeat the header."""
    for line, cells in rows:
        if not any(cells[len(header) :]):
            cells = (cells + [""] * len(header))[: len(header)]
        yield line, [] if cells == header else cells


def _checked(rows: Iterator[Row], layout: Layout, name: str, context: Context) -> Iterator[Row]:
    for line, cells in rows:
        place = f"{name}, line {line}"
        if not any(cells):
            yield line, []
        elif cells[0].startswith("# ") and not any(map(is_tag_like, cells)):
            continue
        elif len(cells) > layout.word and "\n" in cells[layout.word].replace("\r", "\n"):
            raise EvertagError(
                f"{place}: the word {quote(cells[layout.word])} runs over several lines. If it is a quotation mark, "
                'write it as """".'
            )
        elif len(cells) < layout.width or any(cells[layout.width :]):
            raise EvertagError(
                f"{place}: has {count(len(cells), 'cell')}, and the other rows have {layout.width}. "
                'If the word is the delimiter, put it in quotation marks: ",".'
            )
        elif re.search(r"[\t\r\n]", cells[layout.tag]):
            raise EvertagError(f"{place}: the tag {quote(cells[layout.tag])} holds a line break or tab. Keep one tag.")
        else:
            if not cells[layout.word]:
                _note_wordless(cells, layout, place, context)
            yield line, cells


def _note_wordless(cells: Sequence[str], layout: Layout, place: str, context: Context) -> None:
    if cells[layout.tag]:
        context.findings.warning("empty-word", place, f"the tag {quote(cells[layout.tag])} has no word.")
    elif not all(cell[-1].isdecimal() for cell in cells if cell):  # A sentence's number may have a row of its own.
        message = (
            f"{quote(' '.join(filter(None, cells)))} is in neither the words' nor the tags' column, and was left out. "
            "If it holds a word, part its cells as in the other rows."
        )
        context.findings.warning("empty-word", place, message)


def _records(
    rows: Iterator[Row], sample: Sequence[Row], header: Sequence[str], name: str, context: Context
) -> list[Record] | None:
    """The rows as records, if a cell holds a whole sentence's tags or spans."""
    words, tags = columns.named_columns(header, name, context)
    for tag in tags:
        cells = [row[tag] for _, row in sample if row and row[tag]]
        listed = bool(cells) and all(cell[0] + cell[-1] == "[]" for cell in cells)
        spaced = any(" " in cell for cell in cells) and all(
            is_tag_like(part) or is_number(part) for cell in cells for part in cell.split()
        )
        if listed or spaced:
            break
    else:
        return None
    records: list[Record] = []
    for line, row in rows:
        place = f"{name}, line {line}"
        if len(row) > len(header):
            raise EvertagError(f"{place}: has more cells than the header. Put quotation marks around the text.")
        if any(row):
            record: dict[str, Any] = {heading: cell for heading, cell in zip(header, row, strict=True) if heading}
            if not row[tag]:
                record[header[tag]] = None
            else:
                record[header[tag]] = _parse_list(row[tag], place, context) if listed else row[tag].split()
            for i in words:
                if i != tag and re.fullmatch(r"(?s)\[(\s*['\"].*['\"]\s*)?\]", row[i]):
                    record[header[i]] = _parse_list(row[i], place, context)
            records.append((record, place))
    return records


def _parse_list(cell: str, place: str, context: Context) -> Any:
    """A list as JSON, Python or NumPy prints it. Only literals are read: nothing is run."""
    try:
        json.loads(cell)
    except (ValueError, RecursionError):
        try:
            with warnings.catch_warnings(action="ignore"):  # Python warns of odd escapes in a string.
                if cell[1:].lstrip().startswith(("(", "[", "{")):
                    value = ast.literal_eval(cell)
                else:
                    value = [ast.literal_eval(item) for item in _LIST_ITEM.findall(cell[1:-1])]
            cell = json.dumps(value)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise EvertagError(
                f"{place}: {quote(cell)} is not a list that can be read. Export the data as JSONL or Parquet."
            ) from None
    # Through the JSON reader, for its limits and repairs.
    return next(json_records(f'{{"list": {cell}}}', place, context.findings))[0]["list"]
