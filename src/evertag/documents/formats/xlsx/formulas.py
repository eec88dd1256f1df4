"""The fields of a formula: its strings and long numbers, and the names of sheets, ranges and columns in it."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from evertag.documents.formats.xlsx.fields import (
    MIN_IDENTIFIER_DIGITS,
    Field,
    Kind,
    Piece,
    from_group,
    strip_brackets,
)
from evertag.documents.passages import Hint
from evertag.files.spreadsheetml.notation import MAX_NAME_CHARACTERS

CELL = r"\$?[A-Za-z]{1,3}\$?\d{1,7}"

_WORD_CHARACTER = r"""[^\s"'\[\](){}!:,;+\-*/^&=<>%@#]"""
_WORD = rf"{_WORD_CHARACTER}++"
_WORD_END = rf"(?!{_WORD_CHARACTER})"
_TOKEN = re.compile(
    rf"""(?sx)
    "(?P<string>(?:[^"]|"")*+)"?
    | '(?P<quoted>(?:[^']|'')*+)'?(?P<before_cells>!)?
    | \[\d+\](?={_WORD_CHARACTER}|!)  # The number of another workbook.
    | \[@?(?P<column>(?:[^\[\]']|'.)*+)
    | \#(?:N/A|DIV/0!|NAME\?|(?:REF|VALUE|NUM|NULL|SPILL|CALC)!|GETTING_DATA)
    | (?P<cells>(?:{CELL}|\$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}}|\$?\d{{1,7}}:\$?\d{{1,7}}){_WORD_END})(?![!(])
    | (?P<number>[\d.]++(?:[Ee][+-]?\d+)?){_WORD_END}(?!!)
    | (?P<sheet>{_WORD})(?=(?::{_WORD})?!)
    | (?P<function>{_WORD})(?=\()
    | (?:TRUE|FALSE){_WORD_END} | _xlnm\.\w+
    | (?P<name>{_WORD})
    """
)
# As INDIRECT and HYPERLINK take it.
_REFERENCE_IN_STRING = re.compile(rf"""#?(?:'(?:[^'"]|'')+'!(?:{CELL}|\$?[A-Z]{{0,3}})|\w+!{CELL})(?::[$A-Z\d]+)?""")
# In apostrophes, a path and a [workbook] may come first, and a colon joins the first and the last of several sheets.
_PATH = re.compile(r"[^\[\]]+")
_SHEET = re.compile(r"[^:]+")


def split_formula(formula: str, start: int = 0, end: int | None = None) -> Iterator[Field]:
    for token in _TOKEN.finditer(formula, start, len(formula) if end is None else end):
        match token.lastgroup:
            case "string" if _REFERENCE_IN_STRING.fullmatch(token["string"]):
                yield from split_formula(formula, *token.span("string"))
            case "string":
                piece = Piece(*token.span("string"), token["string"].replace('""', '"'))
                yield Field(Kind.TEXT, (piece,), _double_quotes, room=MAX_NAME_CHARACTERS)
            case "before_cells":
                yield from _split_quoted_sheets(formula, *token.span("quoted"))
            case "quoted":
                yield _unquote(Kind.LABEL, token, "quoted")
            case "column" if not token["column"].startswith("#"):
                piece = Piece(*token.span("column"), re.sub("(?s)'(.)", r"\1", token["column"]))
                yield Field(Kind.LABEL, (piece,), _escape_column)
            case "number" if token[0].isdecimal() and len(token[0]) >= MIN_IDENTIFIER_DIGITS:
                yield from_group(Kind.NUMBER, token)
            case "sheet":
                yield from_group(Kind.SHEET, token)
            case "function":
                yield from_group(Kind.FUNCTION, token)
            case "name":
                yield from_group(Kind.NAME, token)


def split_pivot_formula(formula: str) -> Iterator[Field]:
    """Its words name the pivot table's fields and items."""
    for field in split_formula(formula):
        yield field._replace(kind=Kind.LABEL, spell=_quote_name) if field.kind is Kind.NAME else field


def split_title(title: str) -> Iterator[Field]:
    """The file's properties list the sheets by their bare names, and the named ranges as formulas do."""
    if "!" in title:
        yield from split_formula(title)
    else:
        yield Field(Kind.SHEET, (Piece(0, len(title), title),))


def split_inner_link(target: str) -> Iterator[Field]:
    """A shape's link to a place in the workbook, such as #'Sheet%201'!A1."""
    for field in split_formula(target):
        [piece] = field.pieces
        yield field._replace(pieces=(piece._replace(text=unquote(piece.text)),), spell=_spell_in_link)


def has_references(formula: str) -> bool:
    return any(match.lastgroup in ("cells", "column", "name") for match in _TOKEN.finditer(formula))


def spell_string(text: str) -> str:
    """A formula that gives the text. A longer string than Excel allows is joined from several."""
    parts = [text[start : start + MAX_NAME_CHARACTERS] for start in range(0, len(text), MAX_NAME_CHARACTERS)]
    return "&".join(f'"{_double_quotes(part)}"' for part in parts or [""])


def _split_quoted_sheets(formula: str, start: int, end: int) -> Iterator[Field]:
    sheets_start = max(formula.rfind("]", start, end) + 1, start)
    for match in _PATH.finditer(formula, start, sheets_start):
        if not match[0].isdecimal():
            yield from_group(Kind.TEXT, match)._replace(spell=strip_brackets, hint=Hint.STRING)
    for match in _SHEET.finditer(formula, sheets_start, end):
        yield _unquote(Kind.SHEET, match, 0)


def _unquote(kind: Kind, match: re.Match[str], group: int | str) -> Field:
    return Field(kind, (Piece(*match.span(group), match[group].replace("''", "'")),), _double_apostrophes)


def _double_quotes(text: str) -> str:
    return text.replace('"', '""')


def _double_apostrophes(text: str) -> str:
    return text.replace("'", "''")


def _quote_name(text: str) -> str:
    return f"'{_double_apostrophes(text)}'"


def _escape_column(text: str) -> str:
    return re.sub(r"[\[\]#'@]", r"'\g<0>", text)


def _spell_in_link(text: str) -> str:
    return quote(_double_apostrophes(text), safe="'")
