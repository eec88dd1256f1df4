"""A copy of a workbook with columns added to one sheet. The cells are spliced into its bytes, and all else stays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, TypeVar

from evertag.files import xml
from evertag.files.spreadsheetml.book import WORKBOOK_PART, SheetEntry, Workbook, explaining_damage
from evertag.files.spreadsheetml.layout import Layout
from evertag.files.spreadsheetml.notation import (
    Range,
    address,
    check_cell_length,
    column_index,
    column_letters,
    text_cell,
)
from evertag.files.spreadsheetml.sheet import Row, SheetReader
from evertag.files.spreadsheetml.streaming import ATTRIBUTES

T = TypeVar("T")

_WIDENED_TAG = re.compile(rb"""(<(?:[\w.-]+:)?(?:dimension|autoFilter|sortState)\s[^<>]*?\bref=["'])([^"']+)""")
_SPANS = re.compile(rb"""(\sspans=["'][\d: ]*:)(\d{1,5})(?=["'])""")
_FILTER_RANGE = re.compile(r"(.*!\$([A-Z]{1,3})\$\d+:\$)([A-Z]{1,3})(\$\d+)")


def write_with_columns(
    book: Workbook, sheet: SheetEntry, layout: Layout, rows: Iterable[tuple[int, Sequence[str]]], stream: BinaryIO
) -> None:
    patched = _SheetPatcher(SheetReader(book, sheet), layout).patch(iter(rows))
    book.archive.copy(stream, {**layout.changed, **_widen_filter_name(book, sheet, layout), sheet.part: patched})


def _widen_filter_name(book: Workbook, sheet: SheetEntry, layout: Layout) -> dict[str, bytes]:
    """A filter's range is stored a second time, under a hidden name."""
    root = book.parse(WORKBOOK_PART)
    for name in root.iterfind("{*}definedNames/{*}definedName[@name='_xlnm._FilterDatabase']"):
        match = _FILTER_RANGE.fullmatch(name.text or "")
        is_on_sheet = name.get("localSheetId") == str(sheet.position)
        if match and is_on_sheet and layout.widens(column_index(match[2]), column_index(match[3])):
            name.text = match[1] + column_letters(layout.last) + match[4]
            return {WORKBOOK_PART: xml.serialize(root)}
    return {}


class _SheetPatcher:
    """One pass through a sheet, which gives its bytes with the new cells in them."""

    def __init__(self, reader: SheetReader, layout: Layout) -> None:
        self._reader = reader
        self._layout = layout
        self._row_pattern = _match_element(reader.part.prefix + b"row")
        self._cell_pattern = _match_element(reader.part.prefix + b"c")

    def patch(self, rows: Iterator[tuple[int, Sequence[str]]]) -> Iterator[bytes]:
        yield self._widen_ranges(self._reader.part.head)
        due = next(rows, None)
        for batch in self._reader.batches():
            pieces = []
            position = 0
            for row, match in self._pair(batch.rows, self._row_pattern, batch.raw):
                while due is not None and due[0] < row.number:
                    due = next(rows, None)
                found = due[1] if due is not None and due[0] == row.number else ()
                texts = self._layout.headings.get(row.number, found)
                if any(texts):
                    pieces += [batch.raw[position : match.start()], self._patch_row(row, match, texts)]
                    position = match.end()
            yield b"".join([*pieces, batch.raw[position:]])
        for _ in rows:  # Whatever gives them may have warnings to give when it ends.
            pass
        yield self._widen_ranges(self._reader.part.tail)

    def _patch_row(self, row: Row, match: re.Match[bytes], texts: Sequence[str]) -> bytes:
        start_tag = _SPANS.sub(lambda spans: b"%b%d" % (spans[1], self._widen_span(spans[2])), match["start"])
        content = match["content"] or b""
        end_tag = match["end"] or b"</%brow>" % self._reader.part.prefix
        added = self._write_cells(row, texts)
        if not row.cells or row.cells[-1].column < self._layout.first:
            return b"".join([start_tag, b">", content, *added.values(), end_tag])
        # An empty cell with a style may be in the way, and there may be cells further on.
        pieces = []
        position = 0
        for cell, stored in self._pair(row.cells, self._cell_pattern, content):
            pieces.append(content[position : stored.start()])
            pieces += [added.pop(column) for column in list(added) if column < cell.column]
            pieces.append(added.pop(cell.column, stored[0]))
            position = stored.end()
        return b"".join([start_tag, b">", *pieces, *added.values(), content[position:], end_tag])

    def _write_cells(self, row: Row, texts: Sequence[str]) -> dict[int, bytes]:
        """A heading looks like that of the text. Any other cell keeps the style that its place had."""
        part = self._reader.part
        styles = {cell.column: cell.element.get("s") for cell in row.cells}
        is_header = row.number in self._layout.headings
        cells = {}
        for column, text in enumerate(texts, self._layout.first):
            if text:
                check_cell_length(text, f"{self._reader.place}, row {row.number}")
                style = styles.get(self._layout.text_column if is_header else column)
                cell = text_cell(text, address(row.number, column), style=style, prefix=part.prefix.decode())
                cells[column] = cell.encode(part.encoding, "xmlcharrefreplace")
        return cells

    def _widen_span(self, last_number: bytes) -> int:
        return max(int(last_number), self._layout.last + 1)

    def _widen_ranges(self, frame: bytes) -> bytes:
        def widen(match: re.Match[bytes]) -> bytes:
            with explaining_damage(self._reader.place):
                area = Range.parse(match[2].decode())
            if self._layout.widens(area.left, area.right):
                return match[1] + str(area._replace(right=self._layout.last)).encode()
            return match[0]

        return _WIDENED_TAG.sub(widen, frame)

    def _pair(self, parsed: Sequence[T], pattern: re.Pattern[bytes], raw: bytes) -> list[tuple[T, re.Match[bytes]]]:
        """Each parsed row or cell, with where it stands in the bytes."""
        with explaining_damage(self._reader.place):
            return list(zip(parsed, pattern.finditer(raw), strict=True))


def _match_element(name: bytes) -> re.Pattern[bytes]:
    """For an element that has none of its own kind inside it. The group `start` lacks the tag's `>`."""
    name = re.escape(name)
    return re.compile(rb"(?s)(?P<start><%b%b)(?:/>|>(?P<content>.*?)(?P<end></%b\s*>))" % (name, ATTRIBUTES, name))
