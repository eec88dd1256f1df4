"""The tables that `evertag tag` writes, read again once someone has corrected their cells.

One kind has a row for each text, and a column for each type. The other has a row for each mention.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from evertag.annotations import columns
from evertag.annotations.columns import Row
from evertag.annotations.drafts import Context, Draft, plain_name
from evertag.annotations.mentions import Listed, mark_mentions, squeeze
from evertag.annotations.tag_lists import is_tag_like
from evertag.errors import EvertagError
from evertag.files import limits
from evertag.files.delimited import distinct
from evertag.text.findings import quote

SEPARATOR = "; "
"""It parts the mentions in a cell."""
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
"""A spreadsheet would run a cell of a CSV file that starts so. Such a cell is written with an apostrophe in front."""
SPAN_LIST = re.compile(r"\[\s*[{(\[].*\d.*\]", re.DOTALL)
ORIGIN_COLUMNS = ("file", "page", "part")
MENTION_COLUMNS = ("type", "text", "name", "score", "source", "sentence")
_MENTION_HEADINGS = ("type", "text", "sentence")
"""Those that a table of mentions cannot do without."""
_NO_TYPES = frozenset(("entity", "entities", "mention", "span", "word", "words", "token", "tokens", "text", "sentence"))
"""Other programs' tables have such columns, whose cells stand in the text too."""
_TYPE_HEADING = re.compile(r"(?=.*[^\W\d_])[^\n;,]{1,60}")
_NUMBERED = re.compile(r"(.+)_\d+")
_N_EXAMPLES = 50
"""A column is judged by this many of its filled cells."""


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a table's parts are.

    Attributes:
        line: The number of the header's row.
        text: The column of the texts, or of the sentences where each row is a mention.
        types: The type of each column that lists mentions. There are none where each row is a mention.
        doubt: What the user should know about this choice of columns.
    """

    line: int
    header: list[str]
    text: int
    types: dict[int, str]
    doubt: str = ""


def find_header(rows: Sequence[Row]) -> int | None:
    """Its position. No row reaches further than the header, which ends in the name of a type."""
    extents = [_measure(cells) for _, cells in rows[: columns.MAX_TITLE_ROWS]]
    named = [i for i, extent in enumerate(extents) if extent > 1 and _TYPE_HEADING.fullmatch(rows[i][1][extent - 1])]
    return max(named, key=extents.__getitem__, default=None)


def _measure(cells: Sequence[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def find_layout(sample: Sequence[Row], context: Context) -> Layout | None:
    """None if these rows are no such table."""
    for line, header in sample[: columns.MAX_TITLE_ROWS]:
        names = list(map(plain_name, header))
        if set(_MENTION_HEADINGS) <= set(names) and context.tag_column is None:
            return Layout(line, header, names.index("sentence"), {})
    if (at := find_header(sample)) is None:
        return None
    line, header = sample[at]
    header = header[: _measure(header)]
    rows = [cells for _, cells in sample[at + 1 :] if cells[: len(header)] != header]
    examples = [list(islice((cells for cells in rows if _cell(cells, i)), _N_EXAMPLES)) for i in range(len(header))]
    if columns.is_word_table(header) or (context.tag_column is None and _has_tags(examples)):
        return None

    def count_found(text: int, column: int) -> int:
        return sum(_stands_in(cells[column], _cell(cells, text)) for cells in examples[column])

    def find_listing(text: int) -> list[int]:
        later = (i for i in range(text + 1, len(header)) if _may_be_type(header[i]))
        return [i for i in later if examples[i] and 2 * count_found(text, i) >= len(examples[i])]

    if context.text_column is None:
        texts = [i for i in range(len(header)) if any(_may_be_prose(cells[i]) for cells in examples[i])]
    else:
        texts = _find_named(header, [context.text_column])
    listings = {text: listing for text in texts if (listing := find_listing(text))}
    if not listings:
        return None
    text = max(reversed(listings), key=lambda text: sum(count_found(text, i) for i in listings[text]))
    if context.tag_column is None:
        return _choose_types(line, header, text, listings[text], [bool(cells) for cells in examples])
    asked = _find_named(header, context.tag_column.split(","))
    if set(asked).isdisjoint(listings[text]):
        return None
    return Layout(line, header, text, {i: _type_name(header, i) for i in asked})


def _choose_types(
    line: int, header: list[str], text: int, listing: Sequence[int], filled: Sequence[bool]
) -> Layout | None:
    """`tag` puts its columns last. A column of the user's own, such as `customer`, can repeat the text too."""
    later = range(text + 1, len(header))
    if plain_name(header[0]) == "file" and plain_name(header[text]) == "text" and plain_name(header[1]) == "page":
        first = text + 1
    elif capitals := [i for i in listing if header[i].isupper()]:
        first = capitals[0]
        while first - 1 > text and header[first - 1].isupper() and not filled[first - 1] and not header[text].isupper():
            first -= 1
    elif not any(filled[listing[-1] + 1 :]):
        first = listing[0]
    else:
        return None
    # A column in capitals among the types is one, however wrong its cells: they are then told of one by one.
    chosen = [i for i in later if i >= first and (i in listing or (header[i].isupper() and _may_be_type(header[i])))]
    types = {i: _type_name(header, i) for i in chosen}
    types = {i: name for i, name in types.items() if not any(j > i and types[j] == name for j in types)}
    passed = [i for i in later if i not in types and filled[i] and (i in listing or header[i].isupper() or i > first)]
    is_plain = not passed and not header[text].isupper() and all(name.isupper() for name in types.values())
    if is_plain or (not passed and plain_name(header[0]) == "file"):
        return Layout(line, header, text, types)
    doubt = f"the columns {', '.join(quote(header[i]) for i in types)} were read as types"
    if passed:
        doubt += f", and not {', '.join(quote(header[i]) for i in passed)}"
    return Layout(line, header, text, types, f"{doubt}. If that is wrong, name them with --tag-column A,B.")


def _may_be_prose(cell: str) -> bool:
    """Some scripts are written without spaces."""
    return " " in cell or not cell.isascii()


def _may_be_type(heading: str) -> bool:
    return _TYPE_HEADING.fullmatch(heading) is not None and plain_name(heading) not in _NO_TYPES


def _type_name(header: Sequence[str], column: int) -> str:
    """`tag` writes PER_2 where the sheet had a PER already."""
    numbered = _NUMBERED.fullmatch(header[column])
    return numbered[1] if numbered and numbered[1] in header[:column] else header[column]


def _find_named(header: Sequence[str], asked: Sequence[str]) -> list[int]:
    """The columns with these headings or numbers, or none if one is missing."""
    positions = {str(i + 1): i for i in range(len(header))} | {plain_name(name): i for i, name in enumerate(header)}
    names = list(map(plain_name, asked))
    return [positions[name] for name in names] if all(name in positions for name in names) else []


def _has_tags(examples: Sequence[Sequence[Sequence[str]]]) -> bool:
    """Whether a column holds tags or spans, which other readers take."""
    for column, rows in enumerate(examples):
        cells = [row[column] for row in rows]
        tags = [tag for cell in cells for tag in re.findall(r"[^\s,'\"\[\]]+", cell[:200])]
        if any(map(SPAN_LIST.fullmatch, cells)) or ("O" in tags and 2 * sum(map(is_tag_like, tags)) > len(tags)):
            return True
    return False


def _cell(cells: Sequence[str], column: int) -> str:
    cell = cells[column] if column < len(cells) else ""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def _stands_in(cell: str, text: str) -> bool:
    squeezed = squeeze(text).casefold()
    mentions = (squeeze(mention).lstrip("'").casefold() for mention in re.split(r"[;,\n]", cell))
    return any(mention in squeezed for mention in mentions if mention)


def read_mention_sheet(rows: Iterable[Row], layout: Layout, name: str, context: Context) -> list[Draft]:
    if layout.doubt:
        context.findings.warning("type-columns", f"{name}, line {layout.line}", layout.doubt)
    records = _find_records(rows, layout, name, context)
    if layout.types:
        return [_read_text_row(cells, place, layout, context) for cells, place in records]
    return _read_mention_rows(records, layout, context)


def _find_records(rows: Iterable[Row], layout: Layout, name: str, context: Context) -> Iterator[tuple[list[str], str]]:
    width = _measure(layout.header)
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
        elif any(cells) and cells[:width] != layout.header[:width]:
            yield [_cell(cells, i) for i in range(width)], place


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
    """A row whose type or text was emptied still says that someone has read its sentence."""
    names = list(map(plain_name, layout.header))
    keys = _name_columns(layout.header)
    sentences: dict[tuple[str, ...], tuple[Draft, list[Listed]]] = {}
    latest: dict[str, tuple[str, ...]] = {}
    for cells, place in records:
        type_name, text, sentence = (cells[names.index(heading)] for heading in _MENTION_HEADINGS)
        origin = [cells[names.index(heading)] for heading in ORIGIN_COLUMNS if heading in names]
        # A row that was added by hand may give no more than its sentence.
        key = latest[sentence] if sentence in latest and not any(origin) else (*origin, sentence)
        latest[sentence] = key
        if key not in sentences:
            extra = {keys[i]: cell for i, cell in enumerate(cells) if names[i] not in MENTION_COLUMNS}
            sentences[key] = Draft(sentence, place, extra=extra, units=(), confirmed=True), []
        if type_name and text:
            sentences[key][1].append(Listed(text, type_name, place))
    for draft, listed in sentences.values():
        mark_mentions(draft, listed, context.findings)
    return [draft for draft, _ in sentences.values()]
