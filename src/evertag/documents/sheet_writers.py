"""Tagged text as a table: every row and column that came in, and a column for each type."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from evertag.annotations.writers import own_keys, to_json
from evertag.documents.sheets import Sheet
from evertag.documents.texts import Input, Passage
from evertag.documents.workbook_writers import WorkbookCopy, write_workbook
from evertag.files.delimited import NO_DELIMITER, distinct
from evertag.files.workbooks import cell_text
from evertag.text.documents import Document
from evertag.text.findings import Tally, quote

Results = Iterable[tuple[Passage, Document | None]]

SEPARATOR = "; "
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r"\s*(-+|[+-]?[\d.,]+([eE][+-]?\d+)?%?)\s*")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(?:([.,])([0-9]+))?")
_MAX_DIGITS = 15
"""Excel rounds a longer number, such as that of a card or a parcel."""


def write_csv(source: Input, results: Results, types: Sequence[str], stream: BinaryIO, *, tabs: bool) -> None:
    """UTF-8, with the input's delimiter. A byte-order mark, by which Excel tells UTF-8, is added where it had one."""
    given = source.sheet.dialect.delimiter if source.sheet and source.sheet.dialect else ","
    line, findings = io.StringIO(), Tally()
    writer = csv.writer(line, delimiter="\t" if tabs else "," if given in ("\t", NO_DELIMITER) else given)
    if source.saved.mark or source.saved.encoding != "utf-8":
        line.write("\ufeff")
    for n, row in enumerate(_rows(source, results, types), 1):
        writer.writerow([_as_text(cell, n, findings) for cell in row])
        stream.write(line.getvalue().encode(errors="backslashreplace"))
        line.seek(0)
        line.truncate()
    findings.tell()


def _as_text(cell: Any, n: int, findings: Tally) -> str:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        message = f"{quote(cell)} got an apostrophe in front, or a spreadsheet would run it. An .xlsx file needs none."
        findings.warning("formula", f"Row {n} of the output", message)
        return f"'{cell}"
    return cell_text(cell)


def write_xlsx(source: Input, results: Results, types: Sequence[str], stream: BinaryIO) -> None:
    sheet = source.sheet
    if not (sheet and sheet.workbook and sheet.header):
        write_workbook(_rows(source, results, types, numbers=True), stream)
        return
    copy = WorkbookCopy(*sheet.workbook, sheet.name)
    first = copy.next_column(len(sheet.headings))
    for passage, document in results:
        for i, text in enumerate(_added(sheet, passage, document, types)):
            if text and passage.row:
                copy.put(passage.row.number, first + i, text)
    copy.save(stream)


def _added(sheet: Sheet, passage: Passage, document: Document | None, types: Sequence[str]) -> list[str]:
    if document is not None:
        return _mentions(document, types)
    return distinct(types, sheet.headings) if passage.row == sheet.header else []


def _mentions(document: Document, types: Sequence[str]) -> list[str]:
    found: dict[str, dict[str, None]] = {name: {} for name in types}
    for entity in document.entities:
        found[entity.type][document.text[entity.start : entity.end]] = None
    return [SEPARATOR.join(texts) for texts in found.values()]


def _rows(source: Input, results: Results, types: Sequence[str], *, numbers: bool = False) -> Iterator[list[Any]]:
    """With `numbers`, the cells of a CSV file that are plain numbers become numbers."""
    if (sheet := source.sheet) is None:
        yield from _record_rows((document for _, document in results if document is not None), types, source.kind)
        return
    width = len(sheet.headings)
    for passage, document in results:
        assert passage.row is not None
        if sheet.header is None and passage.row.number == sheet.first:
            yield [*sheet.headings, *distinct(types, sheet.headings)]
        cells, added = passage.row.cells, _added(sheet, passage, document, types)
        if numbers and sheet.dialect and document is not None:
            cells = [c if i == source.column else _as_number(c, sheet.dialect.delimiter) for i, c in enumerate(cells)]
        yield [*(cells + [""] * width)[:width], *added] if added else cells


def _as_number(cell: str, delimiter: str) -> Any:
    """What would change as a number stays text: 007, a card's number, and 1.234 where that may be a thousand."""
    match = _NUMBER.fullmatch(cell)
    if not match or len(match[1] + (match[3] or "")) > _MAX_DIGITS:
        return cell
    if not match[2]:
        return int(cell)
    is_clear = match[2] == "." if delimiter == "," else len(match[3]) != 3 or match[1] == "0"
    return float(cell.replace(",", ".")) if is_clear else cell


def _record_rows(documents: Iterable[Document], types: Sequence[str], kind: str) -> Iterator[list[Any]]:
    if kind == "lines":
        yield ["text", *distinct(types, ["text"])]
        yield from ([document.text, *_mentions(document, types)] for document in documents)
        return
    # The last record may bring a new key, so the rows wait on disk until the header is known.
    keys: dict[str, None] = {}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        for document in documents:
            extra = own_keys(document.extra, ["text"])
            keys |= dict.fromkeys(extra)
            waiting.write(to_json([extra, document.text, _mentions(document, types)]) + "\n")
        waiting.seek(0)
        yield [*keys, "text", *distinct(types, [*keys, "text"])]
        for extra, text, mentions in map(json.loads, waiting):
            yield [*(_as_cell(extra.get(key)) for key in keys), text, *mentions]


def _as_cell(value: Any) -> Any:
    if type(value) is int and abs(value) >= 10**_MAX_DIGITS:
        return str(value)
    return "" if value is None else to_json(value) if isinstance(value, dict | list) else value
