"""Find the terms of a sheet, and their clean names: below its title and headings, and above its total."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from evertag.annotations.drafts import plain_name
from evertag.documents.sheets import Sheet
from evertag.files.workbooks import cell_text
from evertag.rules.rule_set import join_name
from evertag.text.findings import Findings, quote

_ALIAS_HEADINGS = ("alias", "aliase", "synonym", "variant", "spelling")  # Each may have an s after it.
_TERM_HEADINGS = ("term", "keyword", *_ALIAS_HEADINGS)
_NAME_HEADINGS = (
    "name",
    "cleanname",
    "canonical",
    "canonicalname",
    "preferredname",
    "preferredterm",
    "standardname",
    "normalisedname",
    "normalizedname",
)
# These are as likely to be terms, so they are headings only in the first row.
_VAGUE_HEADINGS = ("word", "text", "label", "entity", "value", "item", "pattern", "string", "never", "title", "phrase")
_ROW_NUMBER_HEADINGS = ("", "id", "no", "nr", "index", "row")
_TOTALS = ("total", "totals", "grandtotal", "sum")
_MAX_TITLE_ROWS = 10
_BETWEEN_ALIASES = re.compile(r"[;|\n]")


class _Row(NamedTuple):
    """A row that is not empty, with its number in the sheet."""

    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


def read_columns(sheet: Sheet, type_name: str, findings: Findings) -> list[str]:
    """Each entry is a term, or `term=>name`."""
    rows = _read_rows(sheet, findings)
    if not rows:
        return []
    top = _find_heading(rows, type_name)
    if top is None:
        column = min(row.cells.index(row.filled[0]) for row in rows)
        first = quote(next(row.cell(column) for row in rows if row.cell(column)))
        message = f"{first} was taken for a term. If it is a heading, delete it or call it 'term'."
        findings.warning("heading", sheet.name, message)
        return [row.cell(column) for row in rows]

    header = rows[top]
    column = _find_term_column(header, type_name)
    name_column = next((i for i, cell in enumerate(header.cells) if i != column and _is(cell, _NAME_HEADINGS)), None)
    message = f"{quote(header.cell(column))} was taken for the heading, and the terms are those below it."
    if top:
        message += f" {quote(' '.join(cell for row in rows[:top] for cell in row.filled))} was taken for a title."
    if name_column is not None:
        message += f" Their clean names are those below {quote(header.cell(name_column))}."
    findings.warning("heading", sheet.name, message)

    has_aliases = _is(header.cell(column), _ALIAS_HEADINGS)
    entries = []
    for row in rows[top + 1 :]:
        if row.cells == header.cells and len(header.filled) > 1:  # as at the top of each printed page
            continue
        name = row.cell(name_column)
        terms = [name, *_BETWEEN_ALIASES.split(row.cell(column))] if has_aliases else [row.cell(column)]
        entries += [join_name(term.strip(), name) for term in terms]
    return entries


def _read_rows(sheet: Sheet, findings: Findings) -> list[_Row]:
    every = (_Row(row.number, [cell_text(cell).strip() for cell in row.cells]) for row in sheet.rows)
    rows = [row for row in every if row.filled and not row.cells[0].startswith(("sep=", "```"))]
    if len(rows) > 1 and plain_name(rows[-1].cells[0]) in _TOTALS and any(rows[-1].cells[1:]):
        message = f"the last row, {quote(rows.pop().cells[0])}, was taken for a total, and is no term."
        findings.warning("total", sheet.name, message)
    return rows


def _find_heading(rows: Sequence[_Row], type_name: str) -> int | None:
    """The first row, or one below a title. A title is narrower than the table, or has an empty row after it."""
    clear = _clear_headings(type_name)
    first = 0 if _is_header(rows[0], (*clear, *_VAGUE_HEADINGS), type_name) else None
    n_title_rows = _MAX_TITLE_ROWS if first is None else 1  # a title may itself be "Terms"
    for i, row in enumerate(rows[1 : n_title_rows + 1], 1):
        title_width = max(len(above.filled) for above in rows[:i])
        is_wider = all(len(below.filled) > title_width for below in rows[i : i + 2])
        follows_a_gap = title_width == 1 and row.number > rows[i - 1].number + 1
        headings = (*clear, *_VAGUE_HEADINGS) if follows_a_gap and is_wider else clear
        if (follows_a_gap or is_wider) and _is_header(row, headings, type_name):
            return i
    return first


def _is_header(row: _Row, headings: Collection[str], type_name: str) -> bool:
    return _is(row.cell(_find_term_column(row, type_name)), headings)


def _find_term_column(header: _Row, type_name: str) -> int:
    """The one whose heading says so, or else the first that does not number the rows."""
    for headings in (_TERM_HEADINGS, [plain_name(type_name)], ["pattern"]):
        for i, cell in enumerate(header.cells):
            if _is(cell, headings):
                return i
    return next((i for i, cell in enumerate(header.cells) if plain_name(cell) not in _ROW_NUMBER_HEADINGS), 0)


def _clear_headings(type_name: str) -> tuple[str, ...]:
    of_type = [plain_name(type_name) + word for word in ("", "name", *_TERM_HEADINGS, *_VAGUE_HEADINGS)]
    return *_TERM_HEADINGS, *_NAME_HEADINGS, *of_type


def _is(cell: str, headings: Collection[str]) -> bool:
    heading = plain_name(cell)
    return bool(heading) and (heading in headings or heading.removesuffix("s") in headings)
