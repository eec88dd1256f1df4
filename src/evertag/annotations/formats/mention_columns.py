"""Tell whether a table lists mentions beside their text, as `evertag tag` writes them, and in which columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from evertag.annotations import columns
from evertag.annotations.columns import Row
from evertag.annotations.drafts import Context, plain_name
from evertag.annotations.mentions import Search
from evertag.annotations.tag_lists import is_tag_like
from evertag.text.findings import quote

MENTION_HEADINGS = ("type", "text", "sentence")
"""Those that a table with a row for each mention cannot do without."""
_NO_TYPES = frozenset(("entity", "entities", "mention", "span", "word", "words", "token", "tokens", "text", "sentence"))
"""Other programs' tables have such columns, whose cells stand in the text too."""
_TYPE_HEADING = re.compile(r"(?=.*[^\W\d_])[^\n;,]{1,60}")
_NUMBERED = re.compile(r"(.+)_\d+")
_NESTED_LIST = re.compile(r"\[\s*[{(\[].*\]", re.DOTALL)
_SIGN_OF_SPAN = re.compile(r"""(?i)(?:start|begin|offset|span|from)\w*["']\s*:|[(\[]\s*\d+,\s*\d+,\s*["']""")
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
        if set(MENTION_HEADINGS) <= set(names) and context.tag_column is None:
            return Layout(line, header[: _measure(header)], names.index("sentence"), {})
    if (at := find_header(sample)) is None:
        return None
    table = _Table(sample[at:])
    header = table.header
    asked = None if context.tag_column is None else _find_named(header, context.tag_column.split(","))
    if columns.is_word_table(header) or table.has_tags(range(len(header)) if asked is None else asked):
        return None
    texts = table.find_prose() if context.text_column is None else _find_named(header, [context.text_column])
    listings = {text: listing for text in texts if (listing := table.find_listing(text))}
    if not listings:
        return None
    text = max(reversed(listings), key=lambda text: sum(listings[text].values()))
    if asked is None:
        return _choose_types(table, text, list(listings[text]))
    if set(asked).isdisjoint(listings[text]):
        return None
    return Layout(table.line, header, text, {i: _name_type(header, i) for i in asked})


class _Table:
    """A header, and for each of its columns some rows that fill it."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.line, header = rows[0]
        width = _measure(header)
        self.header = header[:width]
        records = [cells + [""] * (width - len(cells)) for _, cells in rows if cells[:width] != self.header]
        self.examples = [list(islice((cells for cells in records if cells[i]), _N_EXAMPLES)) for i in range(width)]
        self._search = cache(Search)

    def _list_cells(self, column: int) -> list[str]:
        return [cells[column] for cells in self.examples[column]]

    def has_tags(self, among: Iterable[int]) -> bool:
        """Whether a column holds tags or spans, which other readers take."""
        for cells in map(self._list_cells, among):
            tags = [tag for cell in cells for tag in re.findall(r"[^\s,'\"\[\]]+", cell)]
            if any(map(is_span_list, cells)) or ("O" in tags and 2 * sum(map(is_tag_like, tags)) > len(tags)):
                return True
        return False

    def find_prose(self) -> list[int]:
        return [i for i in range(len(self.header)) if any(map(may_be_prose, self._list_cells(i)))]

    def find_listing(self, text: int) -> dict[int, int]:
        """The columns most of whose cells stand in the text of their row, and how many do."""
        listing = {}
        for column, rows in enumerate(self.examples):
            heading = self.header[column]
            if rows and _may_be_type(heading) and (column > text or (column < text and heading.isupper())):
                n_found = sum(_stands_in(cells[column], self._search(cells[text])) for cells in rows)
                if 2 * n_found >= len(rows):
                    listing[column] = n_found
        return listing


def _choose_types(table: _Table, text: int, listing: Sequence[int]) -> Layout | None:
    header = table.header
    is_ours = list(map(plain_name, header[:2])) == ["file", "page"] and header[text] == "text"
    first = text + 1 if is_ours and listing[-1] > text else _find_first_type(table, text, listing)
    if first is None:
        return None
    # A column in capitals among the types is one, however wrong its cells: they are then told of one by one.
    chosen = [i for i in range(first, len(header)) if i in listing or (i > text and header[i].isupper())]
    # A sheet that was tagged twice has PER and PER_2, and the later one counts.
    column_of = {_name_type(header, i): i for i in chosen}
    types = {i: name for name, i in column_of.items()}
    doubtful = [i for i in range(len(header)) if i in listing or (i > text and (i > first or header[i].isupper()))]
    passed = [i for i in doubtful if i not in types and table.examples[i]]
    look_like_types = first > text and not header[text].isupper() and all(name.isupper() for name in column_of)
    if not passed and (is_ours or look_like_types):
        return Layout(table.line, header, text, types)
    doubt = f"the columns {', '.join(quote(header[i]) for i in types)} were read as types"
    if passed:
        doubt += f", and not {', '.join(quote(header[i]) for i in passed)}"
    return Layout(table.line, header, text, types, f"{doubt}. If that is wrong, name them with --tag-column A,B.")


def _find_first_type(table: _Table, text: int, listing: Sequence[int]) -> int | None:
    """`tag` puts its columns last. One of the user's own before them, such as `customer`, can repeat the text too."""
    header = table.header
    later = [i for i in listing if i > text]
    if not later:
        return listing[0]
    first = next((i for i in later if header[i].isupper()), None)
    if first is None:
        return None if any(table.examples[later[-1] + 1 :]) else later[0]
    # A type that the model found nowhere has an empty column.
    while not header[text].isupper() and header[first - 1].isupper() and not table.examples[first - 1]:
        first -= 1
    return first


def is_span_list(cell: str) -> bool:
    return _NESTED_LIST.fullmatch(cell) is not None and _SIGN_OF_SPAN.search(cell) is not None


def may_be_prose(cell: str) -> bool:
    """Some scripts are written without spaces."""
    return " " in cell or not cell.isascii()


def _may_be_type(heading: str) -> bool:
    return _TYPE_HEADING.fullmatch(heading) is not None and plain_name(heading) not in _NO_TYPES


def _name_type(header: Sequence[str], column: int) -> str:
    """`tag` writes PER_2 where the sheet had a PER already."""
    numbered = _NUMBERED.fullmatch(header[column])
    return numbered[1] if numbered and numbered[1] in header[:column] else header[column]


def _find_named(header: Sequence[str], asked: Sequence[str]) -> list[int]:
    """The columns with these headings or numbers, or none if one is missing."""
    positions = {str(i + 1): i for i in range(len(header))} | {plain_name(name): i for i, name in enumerate(header)}
    names = list(map(plain_name, asked))
    return [positions[name] for name in names] if all(name in positions for name in names) else []


def _stands_in(cell: str, text: Search) -> bool:
    """This is lenient, so that a slip in a cell is told of, and does not cost its column."""
    return any(text.find(mention.strip("'\". ")) for mention in re.split(r"[;,\n]", cell))
