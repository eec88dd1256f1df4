"""Write an Excel workbook: a new one, or a copy of the user's with columns added. Text is never a formula."""

import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape as escape_xml
from typing import Any, BinaryIO
from zipfile import ZipFile

from evertag.files import limits
from evertag.files.archives import write_member
from evertag.files.spreadsheetml.notation import address, check_cell_length, check_sheet_size, escape, text_cell
from evertag.files.spreadsheetml.number_formats import Formatted
from evertag.files.workbooks import open_archive

_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_FIXED_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_PACKAGE}/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
        f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_TYPE}.worksheet+xml"/>'
        f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/>'
        "</Types>"
    ),
    "_rels/.rels": (
        f'<Relationships xmlns="{_PACKAGE}/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONSHIPS}/officeDocument" Target="xl/workbook.xml"/>'
        "</Relationships>"
    ),
    "xl/workbook.xml": (
        f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONSHIPS}">'
        '<sheets><sheet name="Tagged" sheetId="1" r:id="rId1"/></sheets>'
        "</workbook>"
    ),
    "xl/_rels/workbook.xml.rels": (
        f'<Relationships xmlns="{_PACKAGE}/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONSHIPS}/worksheet" Target="worksheets/sheet1.xml"/>'
        f'<Relationship Id="rId2" Type="{_RELATIONSHIPS}/styles" Target="styles.xml"/>'
        "</Relationships>"
    ),
}
_FIRST_FORMAT_ID = 164
"""The numbers below are those of the built-in formats."""


def write_workbook(rows: Iterable[Sequence[Any]], stream: BinaryIO) -> None:
    """The rows are written as they come. A cell is None, a string, a truth value, a number, or `Formatted`."""
    styles: dict[str, int] = {}
    with ZipFile(stream, "w") as archive:
        for name, content in _FIXED_PARTS.items():
            write_member(archive, name, (_DECLARATION + content).encode())
        write_member(archive, "xl/worksheets/sheet1.xml", _write_sheet(rows, styles))
        write_member(archive, "xl/styles.xml", _write_styles(list(styles)).encode())


def add_columns(
    data: bytes | BinaryIO,
    name: str,
    stream: BinaryIO,
    *,
    title: str,
    header_row: int,
    text_column: int,
    headings: Sequence[str],
    rows: Iterable[tuple[int, Sequence[str]]],
) -> None:
    """Copy the workbook with new columns on the sheet `title`, inside the table or filter that holds the text.

    `rows` gives the new cells' texts by the row's number, in order. Rows count from 1, and columns from 0.
    """
    # Writing any other kind of file should not pay for importing lxml.
    from evertag.files.spreadsheetml.book import Workbook
    from evertag.files.spreadsheetml.layout import plan_columns
    from evertag.files.spreadsheetml.new_columns import write_with_columns

    book = Workbook(open_archive(data, name), name)
    sheet = next(sheet for sheet in book.sheets if sheet.title == title)
    layout = plan_columns(book, sheet, header_row=header_row, text_column=text_column, headings=headings)
    write_with_columns(book, sheet, layout, rows, stream)


def _write_sheet(rows: Iterable[Sequence[Any]], styles: dict[str, int]) -> Iterator[bytes]:
    """`styles` gains the index of a style for each number format that is met."""
    yield f'{_DECLARATION}<worksheet xmlns="{_MAIN}"><sheetData>'.encode()
    n_bytes = 0
    for number, values in enumerate(rows, 1):
        check_sheet_size(number, len(values))
        cells = "".join([_write_cell(value, number, column, styles) for column, value in enumerate(values)])
        row = f'<row r="{number}">{cells}</row>'.encode()
        n_bytes += len(row)
        limits.check(n_bytes, limits.MAX_ARCHIVE_BYTES, "bytes, unpacked", "The new workbook", "Use CSV or JSONL.")
        yield row
    yield b"</sheetData></worksheet>"


def _write_cell(value: Any, row: int, column: int, styles: dict[str, int]) -> str:
    if value is None or value == "":
        return ""
    reference = address(row, column)
    if isinstance(value, bool):
        return f'<c r="{reference}" t="b"><v>{value:d}</v></c>'
    if isinstance(value, Formatted):
        style = styles.setdefault(value.code, len(styles) + 1)
        return f'<c r="{reference}" s="{style}"><v>{value.number}</v></c>'
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return f'<c r="{reference}"><v>{value}</v></c>'
    check_cell_length(str(value), f"Row {row}")
    return text_cell(str(value), reference)


def _write_styles(codes: Sequence[str]) -> str:
    """Style 0 is the plain one. Excel expects the font, the two fills and the border that any workbook has."""
    numbered = dict(enumerate(codes, _FIRST_FORMAT_ID))
    formats = "".join(f'<numFmt numFmtId="{n}" formatCode="{escape_xml(escape(c))}"/>' for n, c in numbered.items())
    styles = "".join(f'<xf numFmtId="{n}" fontId="0" xfId="0" applyNumberFormat="1"/>' for n in [0, *numbered])
    return (
        f'{_DECLARATION}<styleSheet xmlns="{_MAIN}">'
        f'<numFmts count="{len(codes)}">{formats}</numFmts>'
        '<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills count="2"><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
        '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
        f'<cellXfs count="{len(codes) + 1}">{styles}</cellXfs>'
        '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
        "</styleSheet>"
    )
