"""Read a list of terms: one a line, or the first column of a sheet."""

from pathlib import Path

from evertag.annotations.drafts import plain_name
from evertag.documents.sheets import Sheet, open_csv, open_workbook
from evertag.errors import EvertagError, warn
from evertag.files.characters import decode, split_lines
from evertag.files.sources import file_source, gather, is_archive
from evertag.files.workbooks import cell_text
from evertag.text.findings import Findings, quote

_HEADINGS = (
    "term",
    "name",
    "word",
    "text",
    "label",
    "entity",
    "value",
    "item",
    "keyword",
    "pattern",
    "string",
    "never",
)
_TOTALS = ("total", "totals", "grandtotal", "sum")
_MAX_TITLE_ROWS = 10


def read_terms(path: Path, type_name: str, *, encoding: str | None = None) -> list[str]:
    """`type_name` helps to tell a sheet's heading from its first term."""
    file = file_source(path)
    findings = Findings()
    data = gather(file.chunks(), file.name)
    if is_archive(data):
        terms = _first_column(open_workbook(data, file.name, "1", findings), type_name)
    elif file.suffix in (".csv", ".tsv"):
        terms = _first_column(open_csv(decode([data], file.name, encoding, findings), file.name, "1"), type_name)
    else:
        lines = split_lines(decode([data], file.name, encoding, findings), file.name)
        terms = [line.strip().partition("\t")[0].strip() for line in lines]
    for finding in findings:
        warn(str(finding))
    if not (terms := [term for term in terms if term]):
        raise EvertagError(f"{file.name}: there is no term in it. Give one a line, or in the first column of a sheet.")
    return terms


def _first_column(sheet: Sheet, type_name: str) -> list[str]:
    rows = [cells for row in sheet.rows if any(cells := [cell_text(cell).strip() for cell in row.cells])]
    rows = [cells for cells in rows if not cells[0].startswith(("sep=", "```"))]
    if len(rows) > 1 and plain_name(rows[-1][0]) in _TOTALS and any(rows[-1][1:]):
        warn(f"{sheet.name}: the last row, {quote(rows.pop()[0])}, was taken for a total, and is no term.")
    column = min((next(i for i, cell in enumerate(cells) if cell) for cells in rows), default=0)
    terms = [cells[column] if column < len(cells) else "" for cells in rows]
    names = {"", plain_name(type_name)}
    headings = {f"{name}{word}{s}" for name in names for word in ("", *_HEADINGS) for s in ("", "s")} - {"", "s"}
    top = next((i for i, term in enumerate(terms[:_MAX_TITLE_ROWS]) if plain_name(term) in headings), None)
    if top is not None:
        warn(f"{sheet.name}: {quote(terms[top])} was taken for the heading, and the terms are those below it.")
        return terms[top + 1 :]
    if terms:
        warn(f"{sheet.name}: {quote(terms[0])} was taken for a term. If it is a heading, delete it or call it 'term'.")
    return terms
