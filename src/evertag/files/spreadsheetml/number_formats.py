"""What a cell shows for a number, given its format code, such as 00000, #,##0.00 or d mmm yyyy.

Separators and the names of months are those of English, since a workbook leaves them to the reader's settings.
"""

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from evertag.files.spreadsheetml import dates

GENERAL = "General"
BUILT_IN_CODES = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss.0",
    48: "##0.0E+0",
    **dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)"),
    **dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)"),
    # These follow the reader's country, so they are given in the one order that no one can misread.
    **dict.fromkeys([14, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
    22: "yyyy-mm-dd hh:mm",
}
"""The formats that a workbook names by number alone."""

_MAX_CODE_CHARACTERS = 255
"""Excel's own limit."""
_TOKEN = re.compile(rf'(?is)"[^"]*"|[\\_*].|general|e[+-]|{dates.DATE_CODE.pattern[4:]}|\[[^\]]*\]|.')
_CONDITION = re.compile(r"\[([<>=]{1,2})\s*(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_NUMBER_CODES = frozenset(["0", "#", "?", ".", ",", "%", "/", "e+", "e-", "general", "@"])
_PLACEHOLDERS = ("0", "#", "?")
_DECIMALS = Context(prec=1200, rounding=ROUND_HALF_UP)
"""Room for the largest float under the longest code. Excel rounds halves away from zero."""


@dataclass(frozen=True, slots=True)
class Formatted:
    """A number or a date in a cell that has a format.

    Attributes:
        text: What the cell shows.
        value: What a program wants: an amount unrounded, a date in ISO form, or a postcode or the like as it shows.
        number, code: What the workbook stores.
    """

    text: str
    value: str | float
    number: float
    code: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class _Section:
    """The part of a format code for one range of numbers. Each token is a code or a literal, and "" in the other."""

    codes: tuple[str, ...]
    literals: tuple[str, ...]
    condition: tuple[str, float] | None
    is_date: bool
    is_label: bool
    """It pads or parts the digits, as for a postcode or a phone number."""


@lru_cache(4096, typed=True)
def format_number(number: float, code: str, *, counts_from_1904: bool = False) -> Formatted | float:
    """The bare number if the format adds nothing to it, hides it, or cannot show it."""
    if code == GENERAL or len(code) > _MAX_CODE_CHARACTERS:
        return number
    section, has_minus = _choose_section(number, _parse(code))
    if section.is_date:
        return _format_date(number, code, section, counts_from_1904)
    text = _show_number(abs(number), section).strip()
    if has_minus and re.search("[1-9]", text):
        text = f"-{text}"
    if not text or text == str(number):
        return number
    return Formatted(text, text if section.is_label else number, number, code)


def _format_date(days: float, code: str, section: _Section, counts_from_1904: bool) -> Formatted | float:
    is_duration = any(token.startswith("[") for token in section.codes)
    stored = days
    if counts_from_1904 and days >= 1 and not is_duration:
        days += dates.DAYS_FROM_1900_TO_1904
    if not dates.is_in_calendar(days):
        return stored
    text = dates.show_date(days, section.codes, section.literals).strip()
    return Formatted(text, dates.iso_date(days, is_duration=is_duration), days, code)


@lru_cache(1024)
def _parse(code: str) -> list[_Section]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if len(sections) > 1 and "@" in sections[-1]:
        sections.pop()  # It is for text.
    return [_parse_section(tokens) for tokens in sections[:3]]


def _parse_section(tokens: Sequence[str]) -> _Section:
    lowered = [token.lower() for token in tokens]
    is_date = any(dates.DATE_CODE.fullmatch(token) for token in lowered)
    codes = tuple(token if token in _NUMBER_CODES or dates.DATE_CODE.fullmatch(token) else "" for token in lowered)
    literals = tuple("" if code else _literal(token) for token, code in zip(tokens, codes, strict=True))
    condition = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    shape = "".join(code or " " for code, literal in zip(codes, literals, strict=True) if code or literal)
    is_amount = re.search(r"[,%/e]|^[^.]*\.[^.]*$", shape)
    return _Section(
        codes=codes,
        literals=literals,
        condition=(condition[1], float(condition[2])) if condition and condition[1] in _COMPARISONS else None,
        is_date=is_date,
        is_label=not is_amount and bool(re.search(r"00|[0#?][ .]+[0#?]", shape)),
    )


def _literal(token: str) -> str:
    if len(token) == 1:
        return token
    if token.startswith("[$"):  # A currency sign, with a language after a hyphen.
        return token[2:-1].partition("-")[0]
    if token.startswith('"'):
        return token[1:-1]
    if token.startswith("\\"):
        return token[1]
    return ""  # A colour, a condition or padding.


def _choose_section(number: float, sections: Sequence[_Section]) -> tuple[_Section, bool]:
    """The section, and whether a minus sign goes before it. One for negative numbers brings its own."""
    if any(section.condition for section in sections):
        for section in sections:
            if section.condition is None:
                return section, number < 0
            comparison, bound = section.condition
            if _COMPARISONS[comparison](number, bound):
                return section, number < 0 and not (comparison.startswith("<") and bound <= 0)
        return _parse(GENERAL)[0], number < 0
    if number < 0 and len(sections) > 1:
        return sections[1], False
    if number == 0 and len(sections) > 2:
        return sections[2], False
    return sections[0], number < 0


def _show_number(number: float, section: _Section) -> str:
    codes = section.codes
    shown = [code or literal for code, literal in zip(codes, section.literals, strict=True)]
    places = [i for i, code in enumerate(codes) if code in _PLACEHOLDERS]
    if "general" in codes or "@" in codes:
        return "".join(str(number) if token in ("general", "@") else token for token in shown)
    if not places:
        return "".join(shown)
    if "/" in codes and (fraction := _show_fraction(number, "".join(shown))):
        return fraction
    value = Decimal(str(number)).scaleb(2 * codes.count("%"), _DECIMALS)
    exponent_at = next((i for i, code in enumerate(codes) if code in ("e+", "e-")), len(codes))
    point = codes.index(".") if codes.count(".") == 1 else exponent_at
    whole_places = [i for i in places if i < point]
    decimal_places = [i for i in places if point < i < exponent_at]
    is_grouped = False
    for i in range(places[0], len(codes)):
        if codes[i] == ",":
            shown[i] = ""
            if whole_places and i < whole_places[-1]:
                is_grouped = True
            else:
                value = value.scaleb(-3, _DECIMALS)  # A comma after the digits counts in thousands.
    if exponent_at < len(codes):
        exponent = _exponent(value, len(whole_places), len(decimal_places))
        value = value.scaleb(-exponent, _DECIMALS)
        shown[exponent_at] = "E-" if exponent < 0 else codes[exponent_at].upper().rstrip("-")
        _fill_whole(shown, [i for i in places if i > exponent_at], str(abs(exponent)), is_grouped=False)
    rounded = value.quantize(Decimal(1).scaleb(-len(decimal_places)), context=_DECIMALS)
    whole, _, decimals = f"{rounded:f}".partition(".")
    if whole_places:
        _fill_whole(shown, whole_places, whole.lstrip("0"), is_grouped=is_grouped)
    elif point < len(shown):
        shown[point] = whole.lstrip("0") + shown[point]
    _fill_decimals(shown, decimal_places, decimals.rstrip("0"))
    return "".join(shown)


def _exponent(value: Decimal, n_whole: int, n_decimals: int) -> int:
    """With several places before the point, it is a multiple of their number, as engineers write it."""
    if not value:
        return 0
    magnitude = Context(prec=n_decimals + max(n_whole, 1), rounding=ROUND_HALF_UP).plus(value).adjusted()
    return magnitude - magnitude % max(n_whole, 1)


def _fill_whole(shown: list[str], places: Sequence[int], digits: str, *, is_grouped: bool) -> None:
    """From the right. The first place takes all the digits that are left."""
    zeros = ["0" if shown[i] == "0" else "" for i in places[: max(len(places) - len(digits), 0)]]
    remaining = [*zeros, *digits]
    if is_grouped:
        for i in range(len(remaining) - 4, -1, -3):
            remaining[i] += "," if remaining[i] else ""
    for i in reversed(places[1:]):
        shown[i] = remaining.pop()
    if places:
        shown[places[0]] = "".join(remaining)


def _fill_decimals(shown: list[str], places: Sequence[int], digits: str) -> None:
    for n, i in enumerate(places):
        if n < len(digits):
            shown[i] = digits[n]
        elif shown[i] != "0":
            shown[i] = ""


def _show_fraction(number: float, pattern: str) -> str | None:
    match = re.search(r"([0#?,]+ +)?[0#?]+/([1-9]\d*|[0#?]+)", pattern)
    if match is None:
        return None
    whole = math.floor(number) if match[1] else 0
    rest = Fraction(number) - whole
    if match[2].isdecimal() and int(match[2]):
        denominator = int(match[2])
    else:
        denominator = rest.limit_denominator(10 ** len(match[2]) - 1).denominator
    numerator = round(rest * denominator)
    if match[1] and numerator in (0, denominator):
        text = str(round(number))
    elif whole:
        text = f"{whole} {numerator}/{denominator}"
    else:
        text = f"{numerator}/{denominator}"
    return pattern[: match.start()] + text + pattern[match.end() :]
