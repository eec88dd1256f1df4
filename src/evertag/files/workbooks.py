"""The cells of an Excel workbook."""

import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from evertag.errors import EvertagError
from evertag.files import limits, sources
from evertag.text.findings import Findings, quote

_TOP_ROWS = 100
_FILLED_CELL = re.compile(rb"""<(?:\w{1,20}:)?c\s[^<>]{0,200}?\br=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]*(?<!/)>""")
_SHARED_CELL = re.compile(rb"""\bt=["']s["'][^<>]{0,200}>\s*<(?:\w{1,20}:)?v>(\d{1,12})<""")


@dataclass(frozen=True, slots=True)
class Worksheet:
    """One sheet of a workbook. Its rows start at A1, and hold strings, numbers, truth values and dates."""

    title: str
    rows: list[list[Any]]


def is_workbook(data: bytes, name: str) -> bool:
    """A ZIP lists its names at the end. A workbook packed in a ZIP shows them too, so they are read properly."""
    return sources.is_archive(data) and b"xl/workbook.xml" in data and "xl/workbook.xml" in sources.unzip(data, name)


def read_worksheet(
    data: bytes, name: str, findings: Findings, fits: Callable[[Sequence[Sequence[Any]]], bool]
) -> Worksheet:
    """The first visible sheet whose rows `fits` accepts, or else the first that is not empty."""
    _check_size(sources.unzip(data, name), name)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        listed = sorted(book.sheets_metadata, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
        sheets = [book.get_sheet_by_name(sheet.name) for sheet in listed if sheet.typ == SheetTypeEnum.WorkSheet]
        filled = [sheet for sheet in sheets if sheet.start is not None]
        tops = (sheet for sheet in filled if fits(sheet.to_python(skip_empty_area=False, nrows=_TOP_ROWS)))
        chosen = next(tops, filled[0] if filled else None)
        rows = [] if chosen is None else chosen.to_python(skip_empty_area=False)
    except (KeyboardInterrupt, MemoryError, EvertagError):
        raise
    except BaseException as error:  # A panic in the library's Rust code is no Exception.
        raise EvertagError(f"{name}: is not a valid workbook ({quote(str(error))}). Save it again.") from None
    if chosen is None:
        raise EvertagError(f"{name}: has no sheet with anything in it. Check that this is the right file.")
    if others := ", ".join(quote(sheet.name) for sheet in filled if sheet is not chosen):
        message = f"only the sheet {quote(chosen.name)} was read, not {others}. To read another, move it to the front."
        findings.warning("skipped-sheet", name, message)
    return Worksheet(chosen.name, [list(map(_whole, row)) for row in rows])


def _whole(value: Any) -> Any:
    """Excel stores every number as a float."""
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 2**53 else value


def cell_text(value: Any) -> str:
    return str(value).upper() if isinstance(value, bool) else str(value)


def _check_size(members: Mapping[str, bytes], name: str) -> None:
    """The library fills in every cell up to the last, each with its own copy of a shared string, and would abort."""
    lengths = [
        len(item) for item in re.split(rb"<(?:\w{1,20}:)?si[\s/>]", members.get("xl/sharedStrings.xml", b""))[1:]
    ]
    n_bytes = n_cells = 0
    for xml in members.values():
        height, letters = 0, b""
        for cell in _FILLED_CELL.finditer(xml):
            height, letters = max(height, int(cell[2])), max(letters, cell[1].upper().rjust(9, b"@"))
        n_cells += height * reduce(lambda width, letter: 26 * width + letter - ord("@"), letters, 0)
        limits.check(
            n_cells, limits.MAX_CELLS, "cells", name, "Delete stray cells far from the table, or save it as CSV."
        )
        n_bytes += sum(lengths[i] for cell in _SHARED_CELL.finditer(xml) if (i := int(cell[1])) < len(lengths))
        limits.check_unpacked_size(n_bytes, name)
