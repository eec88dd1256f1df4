"""brat standoff: `x.txt` beside `x.ann`."""

import re
from itertools import pairwise

from evertag.annotations.drafts import Context, Draft, Mark
from evertag.errors import EvertagError
from evertag.files.characters import lines_of
from evertag.text.findings import count, quote

_SPAN_LINE = re.compile(r"T\S*\s+(\S.{0,200}?)\s+(\d{1,15}\s+\d{1,15}(?: *; *\d{1,15}\s+\d{1,15})*)(?:\s(.*))?")
_OTHER_LINE = re.compile(r"([REAMN]\d\S*|\*|#\S*)\s")


def read_brat(text: str, annotations: str, name: str, context: Context) -> Draft:
    """`name` is that of the `.ann` file."""
    draft, n_others = Draft(text, name), 0
    last: Mark | None = None
    for n, line in lines_of(annotations, name):
        place = f"{name}, line {n}"
        if match := _SPAN_LINE.fullmatch(line.strip()):
            marks = _marks(match, text, place, context)
            draft.marks += marks
            last = marks[0]
        elif _OTHER_LINE.match(line):
            n_others += 1
        elif last and last.text and line.strip() and f"\n{line}" in text[last.start : last.end].replace("\r", ""):
            last.text += f"\n{line}"  # Converters write a span's line end as it is.
        elif line.strip():
            raise EvertagError(
                f"{place}: {quote(line)} is not a brat annotation. A span is written as T1, a tab, "
                "'DRUG 10 20', a tab, and its text."
            )
    if n_others:
        message = f"{count(n_others, 'line')} of relations, events, attributes or notes left out: they mark no entity."
        context.findings.warning("not-a-span", name, message)
    if not draft.marks:
        message = "has no spans, so the text counts as holding no entity. If nobody has read it, delete this file."
        context.findings.warning("unvisited", name, message)
    draft.confirmed = True  # It has had its own warning, and the order of files says nothing.
    return draft


def _marks(match: re.Match[str], text: str, place: str, context: Context) -> list[Mark]:
    type_name, stored = match[1], match[3] or None
    parts = sorted((int(start), int(end)) for start, end in map(str.split, match[2].split(";")))
    # brat also parts a span at each line end, which leaves only white space between the parts.
    if not any(text[end:start].strip() for (_, end), (start, _) in pairwise(parts)):
        return [Mark(parts[0][0], parts[-1][1], type_name, stored, place)]
    message = f"{type_name} {quote(stored)} is in {len(parts)} parts, which tags cannot join. They stay unknown."
    context.findings.warning("discontinuous", place, message)
    return [Mark(start, end, "", None, place) for start, end in parts]
