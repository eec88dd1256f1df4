"""Phone numbers, of any country. A text seldom says which, so a national number is told by how it is written."""

import re
from collections.abc import Iterator

from evertag.rules.identifiers.cues import digits_of, is_cued
from evertag.text.documents import Span

# A group that runs on into a time or a word is no part of the number.
_GROUP = r"(?:\([0-9]{1,5}\)|(?![0-9]{1,2}:[0-9]{2})[0-9]{1,15}+(?![%A-DF-Za-df-wyz]))"
_CANDIDATE = re.compile(
    rf"""(?<![0-9A-Za-z$€£¥])(?<![0-9][.:-])(?<![A-Z]-)
        (?P<number>(?:\+\ ?|\(\+[0-9]{{1,3}}\)\ ?)?{_GROUP}(?:(?:[ ./-]|\ [/-]\ |(?<=\))|(?=\()){_GROUP}){{0,7}}+)
        (?:\ ?(?i:x|ext\.?|extension)\ ?[0-9]{{1,6}})?(?![0-9A-Za-z])
    """,
    re.VERBOSE,
)
_MIN_DIGITS = 7
_MAX_DIGITS = 17  # the standard's 15, and a prefix for dialling out
_MIN_DIGITS_WITH_AREA = 9
_ENOUGH_DIGITS = re.compile(rf"[0-9](?:[ ()./-]{{0,3}}+[0-9]){{{_MIN_DIGITS - 1}}}")
_PHONE_WORDS = r"(?:tele|cell)?phones?|tel|telefon\w*|t[ée]l[ée]\w*|mobile?|mob|cell|fax|landline|hotline|whatsapp"
_CUE = re.compile(
    rf"\b(?:{_PHONE_WORDS}|call\w{{0,3}}|ring|dial|text|sms|messages?|reach|contact|my (?:new )?number)\b",
    re.IGNORECASE,
)
_CUE_AFTER = re.compile(rf"[ (-]{{1,3}}(?:{_PHONE_WORDS}|office|home|work)\b(?!:)", re.IGNORECASE)
_OTHER_LABEL = re.compile(
    r"(?:\b(?:id|order|invoice|ticket|case|ref|reference|account|serial|tracking|isbn(?:-1[03])?|issn|doi|version|zip)"
    r"(?: number| no)?[ .:#=]{0,4}|[$€£¥] |\b(?:USD|EUR|GBP) )\Z",
    re.IGNORECASE,
)
_UNIT_AFTER = re.compile(r"(?:,[0-9]{2})? ?(?:[$€£¥%]|(?:USD|EUR|GBP|kr|km|euros?|dollars)\b)")
_YEAR = r"(?:1[5-9]|20)[0-9]{2}"
_DAY_OR_MONTH = r"(?:[0-2]?[0-9]|3[01])"
_OTHER_NUMBER = re.compile(
    rf"""(?:{_YEAR}[./-]{_DAY_OR_MONTH}[./-]{_DAY_OR_MONTH}|{_DAY_OR_MONTH}[./-]{_DAY_OR_MONTH}[./-]{_YEAR})(?:[ -].*)?
       | {_YEAR}(?:\ ?[ /-]\ ?{_YEAR})+           # years
       | [-+]?[0-9]+\.[0-9]+(?:[ /-]+[0-9.]+)*    # decimals
       | [0-9]{{5}}-[0-9]{{4}}                    # a ZIP code
       | 97[89]-.*                                # an ISBN
       | [0-9 ]*\ 000                             # a round sum
    """,
    re.VERBOSE,
)
_PHONE_FORM = re.compile(
    r"""(?:(?:00)?1[ .-])?(?:\([0-9]{3}\)[ -]?|[0-9]{3}[ ./-])[0-9]{3}[ .-][0-9]{4}   # North America's
      | \([0-9]{2,3}\)[ -]?[0-9]{3,5}[ -]?[0-9]{3,4} | \(0[0-9]{1,4}\).*              # an area code in brackets
      | [0-9]{2,4}(?:-[0-9]{2,4}){2,4} | [0-9]{2}(?:\.[0-9]{2}){3,4}                  # short groups
    """,
    re.VERBOSE,
)
_TRUNK_PREFIX = re.compile(r"0[0-9]{1,5}[ ./-]")
# Where a number is commonly written with its leading 0 and no spaces.
_REGIONS = ("GB", "FR", "AU", "NL")


def find_phones(text: str) -> Iterator[Span]:
    if not _ENOUGH_DIGITS.search(text):
        return
    position = 0
    while match := _CANDIDATE.search(text, position):
        position = match.end()
        if len(digits_of(match["number"])) >= _MIN_DIGITS:
            if _is_phone(text, match):
                yield match.span()
            elif end := _find_phone_at_start(text, match):
                yield match.start(), end
                position = end
            elif " " in match["number"]:  # a postcode or a date may stand before a phone number
                position = text.index(" ", match.start())


def _is_phone(text: str, match: re.Match[str]) -> bool:
    number = match["number"]
    n_digits = len(digits_of(number))
    if not _MIN_DIGITS <= n_digits <= _MAX_DIGITS or _UNIT_AFTER.match(text, match.end()):
        return False
    if number.startswith(("+", "(+")) and _is_possible_abroad(number):
        return True
    if _OTHER_NUMBER.fullmatch(number) or is_cued(_OTHER_LABEL, text, match.start()):
        return False
    if _PHONE_FORM.fullmatch(number) or is_cued(_CUE, text, match.start()) or _CUE_AFTER.match(text, match.end()):
        return True
    if n_digits < _MIN_DIGITS_WITH_AREA or not number.startswith("0"):
        return False
    return _TRUNK_PREFIX.match(number) is not None or _is_assigned(number)


def _find_phone_at_start(text: str, match: re.Match[str]) -> int | None:
    """The end of a phone number that other figures follow, with only a space between."""
    for space in reversed(list(re.finditer(" ", match["number"]))):
        shorter = _CANDIDATE.fullmatch(text, match.start(), match.start() + space.start())
        if shorter and _is_phone(text, shorter):
            return shorter.end()
    return None


def _is_possible_abroad(number: str) -> bool:
    import phonenumbers

    return phonenumbers.is_possible_number_string(number, "ZZ")


def _is_assigned(number: str) -> bool:
    import phonenumbers

    try:
        return any(phonenumbers.is_valid_number(phonenumbers.parse(number, region)) for region in _REGIONS)
    except phonenumbers.NumberParseException:
        return False
