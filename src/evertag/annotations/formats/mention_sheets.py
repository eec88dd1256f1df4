"""The tables that `evertag tag` writes, read again once someone has corrected their cells.

One kind has a row for each text, and a column for each type. The other has a row for each mention.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from evertag.annotations import columns
from evertag.annotations.columns import Row
from evertag.annotations.drafts import Context, Draft, plain_name
from evertag.annotations.formats.mention_columns import MENTION_HEADINGS, Layout
from evertag.annotations.mentions import Listed, mark_mentions
from evertag.errors import EvertagError
from evertag.files import limits
from evertag.files.delimited import distinct

SEPARATOR = "; "
"""It parts the mentions in a cell. The space is optional in reading."""
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
"""A spreadsheet would run a cell of a CSV file that starts so. Such a cell is written with an apostrophe in front."""
ORIGIN_COLUMNS = ("file", "page", "part")
MENTION_COLUMNS = ("type", "text", "name", "score", "source", "sentence")


def read_mention_sheet(rows: Iterable[Row], layout: Layout, name: str, context: Context) -> list[Draft]:
    if layout.doubt:
        context.findings.warning("type-columns", f"{name}, line {layout.line}", layout.doubt)
    records = _find_records(rows, layout, name, context)
    if layout.types:
        drafts = [_read_text_row(cells, place, layout, context) for cells, place in records]
    else:
        drafts = _read_mention_rows(records, layout, context)
    return [draft for draft in drafts if _has_text(draft, context)]


def _has_text(draft: Draft, context: Context) -> bool:
    if not draft.text:
        context.leave_out(draft.place, "has no text")
    return bool(draft.text)


def _find_records(rows: Iterable[Row], layout: Layout, name: str, context: Context) -> Iterator[tuple[list[str], str]]:
    width = len(layout.header)
    for n, (line, cells) in enumerate(rows):
        limits.check(n, limits.MAX_RECORDS, "records", name)
        place = f"{name}, line {line}"
        if line < layout.line:
            columns.note_title([(line, cells)], name, context)
        elif any(cells[width:]):
            raise EvertagError(
                f"{place}: has more cells than the header. Put quotation marks around a cell that holds the delimiter, "
                "or give each column a heading."
            )
        elif any(cells) and cells[:width] != layout.header:
            yield [_cell(cells, i) for i in range(width)], place


def _cell(cells: Sequence[str], column: int) -> str:
    cell = cells[column] if column < len(cells) else ""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def _name_columns(header: Sequence[str]) -> list[str]:
    return distinct(heading or f"column {i}" for i, heading in enumerate(header, 1))


def _read_text_row(cells: Sequence[str], place: str, layout: Layout, context: Context) -> Draft:
    keys = _name_columns(layout.header)
    extra = {keys[i]: cell for i, cell in enumerate(cells) if i != layout.text and i not in layout.types}
    draft = Draft(cells[layout.text], place, types=list(layout.types.values()), extra=extra, units=(), confirmed=True)
    listed = [
        Listed(mention.strip(), type_name, place)
        for column, type_name in layout.types.items()
        for mention in cells[column].split(SEPARATOR.strip())
        if mention.strip()
    ]
    mark_mentions(draft, listed, context.findings)
    return draft


def _read_mention_rows(records: Iterable[tuple[list[str], str]], layout: Layout, context: Context) -> list[Draft]:
    """A row whose type was emptied still says that someone has read its sentence."""
    names = list(map(plain_name, layout.header))
    keys = _name_columns(layout.header)
    sentences: dict[tuple[str, ...], tuple[Draft, list[Listed]]] = {}
    latest: dict[str, tuple[str, ...]] = {}
    for cells, place in records:
        type_name, text, sentence = (cells[names.index(heading)] for heading in MENTION_HEADINGS)
        origin = [cells[names.index(heading)] for heading in ORIGIN_COLUMNS if heading in names]
        # A row that was added by hand may give no more than its sentence.
        key = latest[sentence] if sentence in latest and not any(origin) else (*origin, sentence)
        latest[sentence] = key
        if key not in sentences:
            extra = {keys[i]: cell for i, cell in enumerate(cells) if names[i] not in MENTION_COLUMNS}
            sentences[key] = Draft(sentence, place, extra=extra, units=(), confirmed=True), []
        if type_name and text:
            sentences[key][1].append(Listed(text, type_name, place))
        elif type_name:
            context.findings.warning("empty-span", place, f"the {type_name} has no text, so the row marks nothing.")
    for draft, listed in sentences.values():
        mark_mentions(draft, listed, context.findings)
    return [draft for draft, _ in sentences.values()]
