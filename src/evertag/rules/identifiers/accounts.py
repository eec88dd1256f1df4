"""Payment cards and IBANs."""

import re
from collections.abc import Iterator

from evertag.rules.identifiers.cues import digits_of, is_cued
from evertag.text.documents import Span

_GAP = r"(?:[ .-]|[ ]?\n|  | - )"
# The groups in which cards are printed. The longest is tried first, since an expiry date or a code may follow.
_CARD_FORMS = tuple(
    re.compile(_GAP.join(f"[0-9]{{{length}}}" for length in lengths.split()) + "(?![0-9A-Za-z])")
    for lengths in ("12,19", "4 4 4 4 1,3", "4 4 4 1,4", "4 6 4,5", "4 4 4")
)
_CARD_START = re.compile(rf"(?<![0-9])(?<![0-9]\.)[0-9]{{4}}(?=(?:{_GAP}?[0-9]){{8}})")
# The first digits and the lengths that the card networks issue. Years and times in milliseconds have others.
_ISSUED = re.compile(r"4[0-9]{12}|(?:1800|2131)[0-9]{11}|3[0-9]{13,18}|(?:2[2-7]|[456][0-9])[0-9]{14,17}")
_BAR_CODE_DIGITS = 13
_CARD_CUE = re.compile(
    r"\b(?:(?:credit|debit|bank)?cards?|cc|ccn|visa|master ?card|amex|maestro|(?:kredit)?karte\w*|carte|tarjeta)\b",
    re.IGNORECASE,
)

_IBAN = re.compile(r"(?<![0-9A-Za-z])(?=([A-Za-z]{2}[0-9]{2}(?:[ \n-]?[0-9A-Za-z]){11,30}))")
_IBAN_GROUP = re.compile(r"[0-9A-Za-z]+")
_MIN_IBAN_CHARACTERS = 15  # Norway's
_IBAN_CUE = re.compile(r"\bIBAN\W{0,4}(?:is )?\Z", re.IGNORECASE)
_MISTYPED_IBAN = re.compile(r"[A-Z]{2}[0-9]{2}(?: ?[0-9A-Z]{4}){2,7}(?: ?[0-9]{1,3})?")


def find_cards(text: str) -> Iterator[Span]:
    position = 0
    while start := _CARD_START.search(text, position):
        end = _find_card_end(text, start.start())
        if end:
            yield start.start(), end
        position = end or start.end()


def _find_card_end(text: str, start: int) -> int | None:
    """After a word such as "card", a number that fails its checksum is a card that was mistyped."""
    from stdnum import ean, luhn

    matches = (form.match(text, start) for form in _CARD_FORMS)
    candidates = [match for match in matches if match and match[0].count("\n") <= 1]
    cued = is_cued(_CARD_CUE, text, start)
    for match in candidates:
        digits = digits_of(match[0])
        is_bar_code = len(digits) == _BAR_CODE_DIGITS and ean.is_valid(digits)
        if (cued or (_ISSUED.fullmatch(digits) and not is_bar_code)) and luhn.is_valid(digits):
            return match.end()
    return candidates[0].end() if cued and candidates else None


def find_ibans(text: str) -> Iterator[Span]:
    for match in _IBAN.finditer(text):
        if length := _measure_iban(match[1]):
            yield match.start(), match.start() + length
        elif is_cued(_IBAN_CUE, text, match.start()) and (mistyped := _MISTYPED_IBAN.match(text, match.start())):
            yield mistyped.span()


def _measure_iban(candidate: str) -> int:
    """The length of the IBAN that it starts with, or 0. The words after an IBAN look like more of its groups."""
    from stdnum import iban

    compact = ""
    for group in _IBAN_GROUP.finditer(candidate):
        compact += group[0]
        if len(compact) >= _MIN_IBAN_CHARACTERS and iban.is_valid(compact, check_country=False):
            return group.end()
    return 0
