"""Rows as a file of CSV, TSV or XLSX, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

from evertag.annotations.formats.mention_sheets import FORMULA
from evertag.documents.workbook_writers import write_workbook
from evertag.files.workbooks import cell_text
from evertag.text.findings import Tally, quote

MAX_DIGITS = 15
"""Excel rounds a longer number, such as that of a card or a parcel."""
_HARMLESS = re.compile(r"\s*(-+|[+-]?[\d.,]+([eE][+-]?\d+)?%?)\s*")


@dataclass(frozen=True)
class Style:
    """How a table is saved.

    Attributes:
        form: "csv", "tsv" or "xlsx".
        marked: CSV and TSV are UTF-8. With this they start with the byte-order mark, by which Excel tells that.
    """

    form: str
    delimiter: str = ","
    marked: bool = False


def write_rows(rows: Iterable[Sequence[Any]], stream: BinaryIO, style: Style) -> None:
    if style.form == "xlsx":
        write_workbook(rows, stream)
        return
    line = io.StringIO()
    findings = Tally()
    writer = csv.writer(line, delimiter="\t" if style.form == "tsv" else style.delimiter)
    if style.marked:
        line.write("\ufeff")
    for n, row in enumerate(rows, 1):
        writer.writerow([_as_text(cell, n, findings) for cell in row])
        stream.write(line.getvalue().encode(errors="backslashreplace"))
        line.seek(0)
        line.truncate()
    findings.tell()


def _as_text(cell: Any, n: int, findings: Tally) -> str:
    if isinstance(cell, str) and FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        message = f"{quote(cell)} got an apostrophe in front, or a spreadsheet would run it. An .xlsx file needs none."
        findings.warning("formula", f"Row {n} of the output", message)
        return f"'{cell}"
    return cell_text(cell)
