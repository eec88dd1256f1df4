"""Rows of CSV and TSV, each with the text that it was read from."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from evertag.errors import EvertagError
from evertag.files import limits

DELIMITERS = "\t,;|"
NO_DELIMITER = "\0"
"""For a file of one column. No text holds it."""
_LONG_RUN = re.compile(r"""[^\s,;|"]{40,}""")
"""It says nothing of the delimiter, and costs the library time that grows with its square."""


class Row(NamedTuple):
    """`number` is that of its first line, from 1. `raw` has the line end, and is empty in a workbook."""

    number: int
    cells: list[Any]
    raw: str = ""


@dataclass(frozen=True)
class Dialect:
    """`padded`: spaces follow the delimiter. Without `quoted`, a quotation mark is a character like any other."""

    delimiter: str
    padded: bool = False
    quoted: bool = True

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        plain, lead = f"[^{re.escape(self.delimiter)}\r\n]*+", " *+" if self.padded else ""
        return re.compile(f'{lead}("(?:[^"]|"")*+" *+|(?!"){plain})' if self.quoted else f"{lead}({plain})")

    def cell_spans(self, raw: str) -> list[tuple[int, int]] | None:
        """Where each cell lies in a row's text, with its quotation marks. None if those do not pair up."""
        spans, position = [], 0
        while match := self._cell.match(raw, position):
            spans.append(match.span(1))
            if not raw.startswith(self.delimiter, match.end()):
                return None if raw[match.end() :].strip("\r\n\x1a") else spans
            position = match.end() + 1
        return None


def sniff_delimiter(sample: str, choices: str) -> str | None:
    import clevercsv  # Only here, since it is slow to import.

    dialect = clevercsv.Sniffer().sniff(_LONG_RUN.sub("x", sample), delimiters=list(choices))
    return (dialect and dialect.delimiter) or None


def csv_rows(lines: Iterable[str], name: str, dialect: Dialect) -> Iterator[Row]:
    """`lines` have their ends."""
    # The limit is the csv module's only one, and global. Its default would refuse a long document in one cell.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARACTERS))
    taken: list[str] = []
    line, n_characters = 1, 0

    def taking() -> Iterator[str]:
        nonlocal n_characters
        for text in lines:
            taken.append(text)
            if (n_characters := n_characters + len(text)) > limits.MAX_RECORD_CHARACTERS:
                limits.check_record_size(n_characters, f"{name}, line {line}")
            yield text

    quoting: Any = csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE
    try:
        for cells in csv.reader(
            taking(), delimiter=dialect.delimiter, skipinitialspace=dialect.padded, quoting=quoting
        ):
            yield Row(line, cells, "".join(taken))
            line, n_characters = line + len(taken), 0
            taken.clear()
    except csv.Error as error:
        raise EvertagError(f"{name}, line {line}: is not valid CSV ({error}). Save the file again.") from None


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with _2, _3 and so on after any that is already in use."""
    used, result = dict.fromkeys(taken, 1), []
    for name in names:
        new = name
        while new in used:
            used[name] += 1
            new = f"{name}_{used[name]}"
        used[new] = 1
        result.append(new)
    return result
