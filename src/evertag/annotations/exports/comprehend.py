"""Amazon Comprehend's annotations: a table of spans, whose texts are files beside it, a document a line or a file."""

from collections.abc import Iterable, Sequence

from evertag.annotations import fields
from evertag.annotations.columns import Row
from evertag.annotations.drafts import BROWSER_OR_PYTHON, Context, Draft, plain_name
from evertag.errors import EvertagError
from evertag.files.characters import lines_of
from evertag.text.findings import count, quote

_SPAN_COLUMNS = ("beginoffset", "endoffset", "type")


def is_comprehend(header: Sequence[str]) -> bool:
    return {"file", *_SPAN_COLUMNS} <= set(map(plain_name, header))


def read_comprehend(rows: Iterable[Row], header: Sequence[str], name: str, context: Context) -> list[Draft]:
    """A line that no row mentions holds no entity."""
    headings = list(map(plain_name, header))
    files: dict[str, list[Draft]] = {}
    for n, cells in rows:
        if not any(cells):
            continue
        place, row = f"{name}, line {n}", dict(zip(headings, cells, strict=False))
        if (file := row["file"]) not in files:
            text = context.text_of(file, place)
            texts = (
                [(f"{file}, line {i}", line) for i, line in lines_of(text, file)] if "line" in row else [(file, text)]
            )
            files[file] = [Draft(one, where, units=BROWSER_OR_PYTHON, confirmed=True) for where, one in texts]
        line = fields.as_offset(row.get("line", 0), place)
        if not 0 <= line < len(files[file]):
            raise EvertagError(
                f"{place}: names line {line} of {quote(file)}, which has {count(len(files[file]), 'line')}. "
                "Lines count from 0."
            )
        [mark] = fields.as_marks([row[key] for key in _SPAN_COLUMNS], place)
        mark.place = place
        files[file][line].marks.append(mark)
    return [draft for drafts in files.values() for draft in drafts if draft.marks or draft.text.strip()]
