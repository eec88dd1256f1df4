"""Rows of CSV and TSV, each with the text that it was read from."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from evertag.errors import EvertagError
from evertag.files import limits

DELIMITERS = "\t,;|"
NO_DELIMITER = "\0"
"""For a file of one column. No text holds it."""
_SNIFFED_CHARACTERS = 8192
"""Enough rows to show their shape. The library is slow on more."""
_EVEN_SHARE = 0.8
"""A table has this share of its rows at one width. The rest allows for a title and for cells left off the end."""


class Row(NamedTuple):
    """One row of a table.

    Attributes:
        number: That of its first line, from 1.
        raw: Its text with the line end. It is empty in a workbook.
    """

    number: int
    cells: list[Any]
    raw: str = ""


@dataclass(frozen=True)
class Dialect:
    """How a file parts its cells.

    Attributes:
        padded: Spaces follow the delimiter.
        quoted: Without this, a quotation mark is a character like any other.
    """

    delimiter: str
    padded: bool = False
    quoted: bool = True

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        plain = f"[^{re.escape(self.delimiter)}\r\n]*+"
        lead = " *+" if self.padded else ""
        return re.compile(f'{lead}("(?:[^"]|"")*+" *+|(?!"){plain})' if self.quoted else f"{lead}({plain})")

    def cell_spans(self, raw: str) -> list[tuple[int, int]] | None:
        """Where each cell lies in a row's text, with its quotation marks. None if those do not pair up."""
        spans = []
        position = 0
        while match := self._cell.match(raw, position):
            spans.append(match.span(1))
            if not raw.startswith(self.delimiter, match.end()):
                return None if raw[match.end() :].strip("\r\n\x1a") else spans
            position = match.end() + 1
        return None


def find_delimiter(
    lines: Sequence[str], name: str, choices: str, find_header: Callable[[Sequence[Row]], Row | None]
) -> str | None:
    """Which of `choices` parts the cells of `lines`, which have their ends. None if nothing shows it.

    A header that `find_header` knows decides, since text full of punctuation can mislead the library. Failing that,
    the shape of the rows does. A space is never told by a header, or a title could pass for one.
    """
    rows = {mark: list(csv_rows(lines, name, Dialect(mark, padded=True))) for mark in choices}
    headers = {mark: header for mark in choices.replace(" ", "") if (header := find_header(rows[mark]))}
    if headers:
        return max(headers, key=lambda mark: (len(headers[mark].cells), -headers[mark].number))

    import clevercsv  # Only here, since it is slow to import.

    marks = choices.replace(NO_DELIMITER, "")
    # The library scores cells by how much they look like numbers, dates and plain words, which running text does not.
    shape = re.sub(f'[^{re.escape(marks)}"\r\n]+', "x", "".join(lines)[:_SNIFFED_CHARACTERS])
    dialect = clevercsv.Sniffer().sniff(shape, delimiters=list(marks))
    if dialect is None or dialect.delimiter not in rows:
        return None
    return dialect.delimiter if _parts_cells(dialect.delimiter, rows[dialect.delimiter]) else None


def _parts_cells(mark: str, rows: Sequence[Row]) -> bool:
    """Most rows must have the mark. In running text it comes at uneven intervals, and a space follows it."""
    filled = [row for row in rows if row.cells]
    parted = [row for row in filled if len(row.cells) > 1]
    if 2 * len(parted) <= len(filled):
        return False
    n_tight = sum(row.raw.count(mark) > row.raw.count(f"{mark} ") for row in parted)
    n_even = max(Counter(len(row.cells) for row in parted).values())
    return 2 * n_tight > len(filled) or n_even >= _EVEN_SHARE * len(filled)


def csv_rows(lines: Iterable[str], name: str, dialect: Dialect) -> Iterator[Row]:
    """`lines` have their ends."""
    # The limit is the csv module's only one, and global. Its default would refuse a long document in one cell.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARACTERS))
    taken: list[str] = []
    line = 1
    n_characters = 0

    def take_lines() -> Iterator[str]:
        nonlocal n_characters
        for text in lines:
            taken.append(text)
            n_characters += len(text)
            if n_characters > limits.MAX_RECORD_CHARACTERS:
                limits.check_record_size(n_characters, f"{name}, line {line}")
            yield text

    quoting: Any = csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE
    try:
        for cells in csv.reader(
            take_lines(), delimiter=dialect.delimiter, skipinitialspace=dialect.padded, quoting=quoting
        ):
            yield Row(line, cells, "".join(taken))
            line += len(taken)
            n_characters = 0
            taken.clear()
    except csv.Error as error:
        raise EvertagError(f"{name}, line {line}: is not valid CSV ({error}). Save the file again.") from None


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with _2, _3 and so on after any that is already in use."""
    used = dict.fromkeys(taken, 1)
    result = []
    for name in names:
        new = name
        while new in used:
            used[name] += 1
            new = f"{name}_{used[name]}"
        used[new] = 1
        result.append(new)
    return result
