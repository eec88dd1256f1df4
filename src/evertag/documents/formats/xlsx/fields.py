"""Fields: the stretches of a stored value that are somebody's words, apart from the syntax around them."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from evertag.documents.passages import Hint
from evertag.files.spreadsheetml.notation import MAX_CELL_CHARACTERS, MAX_NAME_CHARACTERS
from evertag.files.spreadsheetml.sheet import parse_number

MIN_IDENTIFIER_DIGITS = 7
"""A shorter number is no phone number, card or account, unless a cell's format makes it look like one."""

# Codes that only change the look of a header's text: a font, a colour, a size, bold and the like.
_HEADER_STYLE = r'&"[^"]*"?|&K[0-9A-Fa-f+-]{6}|&\d+|&[BEHIOSUXY]'
_HEADER_TOKEN = re.compile(rf"(?s)(?P<text>(?:[^&]|&&)+)|(?P<style>{_HEADER_STYLE})|&.")
_FORMAT_LITERAL = re.compile(r'(?s)"([^"]*)"|((?:\\.)+)|[_*].')
_PIVOT_SOURCE = re.compile(r"(?s)(?:\[([^\]]*)\])?(.*)!([^!]*)")
_HOME_FOLDER = re.compile(r"(?is)(.*?[\\/](?:Users|home|personal)[\\/])([^\\/]+)(.*)")


class Kind(Enum):
    """What a field is, which decides what may take its place."""

    TEXT = auto()
    SHEET = auto()
    """The name of a sheet."""
    NAME = auto()
    """A name that formulas use as a word: that of a range, a table or a slicer's cache."""
    FUNCTION = auto()
    """A word before a parenthesis. It is Excel's own, unless the workbook defines it."""
    LABEL = auto()
    """Any other name by which one part refers to another: that of a column, a pivot table or a slicer."""
    ITEM = auto()
    """A text that must differ from the others of its list, as the items of a pivot table's field must."""
    NUMBER = auto()
    """A number where no marker can stand."""
    ITEM_NUMBER = auto()
    """One that must also differ from the others of its list."""
    DATE = auto()
    """A date in ISO form, in a pivot table's cache."""


class Piece(NamedTuple):
    """A span of the stored value, and the text that it stands for."""

    start: int
    end: int
    text: str


class Field(NamedTuple):
    """One text in a stored value.

    Attributes:
        pieces: There are several where codes interrupt the text.
        spell: Gives what to store for a piece's new text.
        hint: None if the text itself must tell.
        room: The greatest length at which Excel still opens the file.
    """

    kind: Kind
    pieces: tuple[Piece, ...]
    spell: Callable[[str], str] = str
    hint: Hint | None = None
    room: int = MAX_CELL_CHARACTERS

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


Syntax: TypeAlias = Callable[[str], Iterable[Field]]
"""Splits a stored value into its fields, in order."""


def whole(kind: Kind, hint: Hint | None = None, room: int = MAX_CELL_CHARACTERS) -> Syntax:
    """The syntax of a value that is one field."""
    return lambda value: [Field(kind, (Piece(0, len(value), value),), hint=hint, room=room)]


def from_group(kind: Kind, match: re.Match[str], group: int | str = 0) -> Field:
    return Field(kind, (Piece(*match.span(group), match[group]),))


def is_long_number(number: float | None) -> bool:
    return isinstance(number, int) and len(str(abs(number))) >= MIN_IDENTIFIER_DIGITS


def split_nothing(value: str) -> Iterable[Field]:
    """The value belongs to the format."""
    return ()


def split_cached_value(value: str) -> Iterable[Field]:
    return whole(Kind.TEXT if parse_number(value) is None else Kind.NUMBER)(value)


def split_author(value: str) -> Iterable[Field]:
    """A thread's id stands for the author of the note that older programs show in the thread's place."""
    return () if value.startswith("tc={") else whole(Kind.ITEM, Hint.NAME)(value)


def split_header(value: str) -> Iterator[Field]:
    """A page's header or footer, such as &LAnna &BBergman&RPage &P."""
    stretches: list[list[Piece]] = [[]]
    for match in _HEADER_TOKEN.finditer(value):
        if match["text"]:
            stretches[-1].append(Piece(*match.span(), match[0].replace("&&", "&")))
        elif not match["style"]:
            stretches.append([])
    filled = [Field(Kind.TEXT, tuple(pieces), _double_ampersands) for pieces in stretches if pieces]
    for field in filled:
        yield field._replace(room=len(field.text) + (MAX_NAME_CHARACTERS - len(value)) // len(filled))


def split_number_format(value: str) -> Iterator[Field]:
    """Its literal text is in quotation marks, or has a backslash before each character."""
    for match in _FORMAT_LITERAL.finditer(value):
        if text := match[1] or (match[2] or "")[1::2]:
            yield Field(Kind.TEXT, (Piece(*match.span(), text),), _quote_literal, Hint.STRING)


def split_pivot_source(value: str) -> Iterable[Field]:
    """How a chart names its pivot table: [Book.xlsx]Sheet 1!Table 1."""
    match = _PIVOT_SOURCE.fullmatch(value)
    if match is None:
        return whole(Kind.TEXT)(value)
    names = [from_group(Kind.SHEET, match, 2), from_group(Kind.LABEL, match, 3)]
    if match[1]:
        return [from_group(Kind.TEXT, match, 1)._replace(spell=strip_brackets, hint=Hint.STRING), *names]
    return names


def split_folder(value: str) -> Iterable[Field]:
    """Excel notes the folder that a workbook was saved in, which is mostly below one with its author's login."""
    match = _HOME_FOLDER.fullmatch(value)
    if match is None:
        return whole(Kind.TEXT, Hint.STRING)(value)
    hints = (Hint.STRING, Hint.NAME, Hint.STRING)
    return [from_group(Kind.TEXT, match, group)._replace(hint=hint) for group, hint in enumerate(hints, 1)]


def strip_brackets(text: str) -> str:
    return text.replace("[", "").replace("]", "")


def _double_ampersands(text: str) -> str:
    return text.replace("&", "&&")


def _quote_literal(text: str) -> str:
    return '"' + text.replace('"', '"\\""') + '"'
