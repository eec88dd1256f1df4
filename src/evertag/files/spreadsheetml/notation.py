"""How a workbook writes a cell's address, a range of cells, and characters that XML cannot hold."""

import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape as escape_xml
from typing import NamedTuple

from evertag.errors import EvertagError

# These are Excel's own limits.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
MAX_NAME_CHARACTERS = 255

_RANGE = re.compile(r"([A-Z]{1,3})(\d{1,7})(?::([A-Z]{1,3})(\d{1,7}))?")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
# An escape is written as _x001B_, so text that already looks like one needs its underscore escaped.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Range(NamedTuple):
    """A rectangle of cells, edges included. Columns count from 0, and rows from 1."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def parse(cls, reference: str) -> "Range":
        match = _RANGE.fullmatch(reference.replace("$", "").upper())
        if match is None:
            raise ValueError(f"{reference[:20]!r} is no range of cells")
        return cls(
            left=column_index(match[1]),
            top=int(match[2]),
            right=column_index(match[3] or match[1]),
            bottom=int(match[4] or match[2]),
        )

    def overlaps(self, other: "Range") -> bool:
        shares_columns = self.left <= other.right and other.left <= self.right
        return shares_columns and self.top <= other.bottom and other.top <= self.bottom

    def __str__(self) -> str:
        return f"{address(self.top, self.left)}:{address(self.bottom, self.right)}"


@lru_cache(MAX_COLUMNS)
def column_index(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError(f"{letters[:20]!r} is no column")
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


@lru_cache(MAX_COLUMNS)
def column_letters(index: int) -> str:
    before, last = divmod(index, 26)
    letter = chr(ord("A") + last)
    return column_letters(before - 1) + letter if before else letter


def address(row: int, column: int) -> str:
    return f"{column_letters(column)}{row}"


def unescape(stored: str) -> str:
    if "_x" not in stored:
        return stored
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), stored)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # An emoji may be two escapes.


def escape(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def text_cell(text: str, reference: str, *, style: str | None = None, prefix: str = "") -> str:
    """`prefix` is that of the sheet's other elements."""
    styled = "" if style is None else f' s="{escape_xml(style)}"'
    run = f'<{prefix}t xml:space="preserve">{escape_xml(escape(text), quote=False)}</{prefix}t>'
    return f'<{prefix}c r="{reference}"{styled} t="inlineStr"><{prefix}is>{run}</{prefix}is></{prefix}c>'


def check_cell_length(text: str, place: str, remedy: str = "Use CSV or JSONL.") -> None:
    """Excel counts in UTF-16, where an emoji is two characters."""
    if 2 * len(text) > MAX_CELL_CHARACTERS and len(text.encode("utf-16-le", "replace")) > 2 * MAX_CELL_CHARACTERS:
        raise EvertagError(
            f"{place}: a cell would be longer than Excel's limit of {MAX_CELL_CHARACTERS:,} characters. {remedy}"
        )


def check_sheet_size(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS or n_columns > MAX_COLUMNS:
        raise EvertagError(f"Excel's limit is {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Use CSV or JSONL.")


class UniqueNames:
    """Names that must differ from each other in more than their case, as those of sheets and of columns must."""

    def __init__(self, taken: Iterable[str], *, joint: str = " ", max_length: int = MAX_NAME_CHARACTERS) -> None:
        self._taken = {name.casefold() for name in taken}
        self._joint = joint
        self._max_length = max_length
        self._last_numbers: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        """The name, with a number after it if it is taken."""
        key = wanted.casefold()
        name = wanted[: self._max_length]
        while name.casefold() in self._taken:
            self._last_numbers[key] = self._last_numbers.get(key, 1) + 1
            suffix = f"{self._joint}{self._last_numbers[key]}"
            name = wanted[: self._max_length - len(suffix)] + suffix
        self._taken.add(name.casefold())
        return name
