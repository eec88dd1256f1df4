"""CSV and TSV. Every cell is a passage, in the title and the header too, and each row is a record.

The main passages are in the columns that the option `text_columns` names, or else in those of running text.
"""

from collections.abc import Collection, Iterator
from typing import BinaryIO

from evertag.documents import sheets
from evertag.documents.formats import plain
from evertag.documents.passages import Edits, File, Hint, Passage, Record, replace_spans
from evertag.documents.sheets import Sheet
from evertag.files.characters import Saved
from evertag.files.delimited import Dialect, Row


def read(file: File) -> Iterator[Record]:
    sheet, _ = _open(file, Saved())
    main = _find_main_columns(sheet, file)
    for row in sheet.rows:
        if passages := _cell_passages(row, sheet, main, file):
            extra = {one.label: one.text for one in passages.values() if one.label and not one.main}
            yield Record(file.place.within(f"line {row.number}"), list(passages.values()), extra=extra)


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    saved = Saved()
    sheet, dialect = _open(file, saved)
    main = _find_main_columns(sheet, file)

    def edit_row(row: Row) -> str:
        changed = {}
        for column, passage in _cell_passages(row, sheet, main, file).items():
            if replacements := edits.replacements(passage):
                changed[column] = replace_spans(passage.text, replacements)
        return _replace_cells(row.raw, changed, dialect) if changed else row.raw

    plain.write_pieces(map(edit_row, sheet.rows), saved, file, out)


def read_back(file: File) -> Iterator[Passage]:
    """The cells as they lie in each row's text, and not as the csv module gave them."""
    sheet, dialect = _open(file, Saved())
    for row in sheet.rows:
        place = file.place.within(f"line {row.number}")
        for start, end in dialect.cell_spans(row.raw) or [(0, len(row.raw))]:
            if start < end:
                yield Passage(row.raw[start:end].replace('""', '"'), place)


def _open(file: File, saved: Saved) -> tuple[Sheet, Dialect]:
    asked = next(iter(file.options.get("text_columns") or ()), None)
    sheet = sheets.open_csv(plain.read_pieces(file, saved), str(file.place), asked)
    assert sheet.dialect is not None
    return sheet, sheet.dialect


def _find_main_columns(sheet: Sheet, file: File) -> set[int]:
    if asked := file.options.get("text_columns"):
        return {sheets.find_column(sheet, name) for name in asked}
    return set(sheets.text_candidates(sheet) or range(len(sheet.headings)))


def _cell_passages(row: Row, sheet: Sheet, main: Collection[int], file: File) -> dict[int, Passage]:
    """The row's filled cells, by column."""
    is_data = row.number >= sheet.first
    passages = {}
    for column, text in enumerate(row.cells):
        if not text.strip():
            continue
        place = file.place.within(f"line {row.number}, column {column + 1}")
        if not is_data:
            passages[column] = Passage(text, place, plain.hint_for_label(text))
            continue
        label = sheet.headings[column] if column < len(sheet.headings) else ""
        # A row has cells past the last heading where a text holds the delimiter, and was not quoted.
        is_main = column in main or not label
        hint = Hint.PROSE if is_main else plain.hint_for_value(text)
        passages[column] = Passage(text, place, hint, main=is_main, label=label)
    return passages


def _replace_cells(raw: str, changed: dict[int, str], dialect: Dialect) -> str:
    spans = dialect.cell_spans(raw) or []
    pieces = []
    position = 0
    for column, text in changed.items():
        start, end = spans[column]
        pieces += [raw[position:start], _quote_like(raw[start:end], text, dialect)]
        position = end
    return "".join([*pieces, raw[position:]])


def _quote_like(old: str, text: str, dialect: Dialect) -> str:
    was_quoted = old.startswith('"')
    if not dialect.quoted or not (was_quoted or text.startswith('"') or dialect.delimiter in text):
        return text
    padding = old.rpartition('"')[2] if was_quoted else ""  # The csv module counts it as a part of the cell.
    return '"' + text.removesuffix(padding).replace('"', '""') + '"' + padding
