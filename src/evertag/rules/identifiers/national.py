"""The numbers by which states know people."""

import importlib
import re
from collections.abc import Iterator

from evertag.rules.identifiers.cues import digits_of
from evertag.text.documents import Span

# Each form as it is usually written, by the module of python-stdnum that checks it. A bare run of digits passes a
# checksum one time in ten, so such numbers are found only after a label.
_CHECKED_FORMS = {
    "be.nn": r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d",
    "br.cpf": r"\d{3}\.\d{3}\.\d{3}-\d\d",
    "ca.sin": r"\d{3}-\d{3}-\d{3}",
    "ch.ssn": r"756\.\d{4}\.\d{4}\.\d\d",
    "cn.ric": r"\d{6}(?:19|20)\d{9}[\dX]",
    "dk.cpr": r"\d{6}-\d{4}",
    "es.dni": r"\d{8}-?[A-Z]",
    "es.nie": r"[XYZ]-?\d{7}-?[A-Z]",
    "fi.hetu": r"\d{6}[-+A]\d{3}[\dA-Y]",
    "fr.nir": r"[12] ?\d\d ?\d\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d",
    "in_.aadhaar": r"[2-9]\d{3} \d{4} \d{4}(?! \d)",
    "in_.pan": r"[A-Z]{5}\d{4}[A-Z]",
    "it.codicefiscale": r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]",
    "kr.rrn": r"\d{6}-\d{7}",
    "mx.curp": r"[A-Z]{4}\d{6}[HM][A-Z]{5}[\dA-Z]\d",
    "no.fodselsnummer": r"\d{6} \d{5}",
    "se.personnummer": r"(?:19|20)?\d{6}[-+]\d{4}",
}
# These have no checksum: US social security and taxpayer numbers, and UK national insurance numbers.
_PLAIN_FORMS = (r"\d{3}-\d\d-\d{4}", r"\d{3} \d\d \d{4}(?! \d)", r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]")


def _compile_whole(form: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\dA-Za-z+])(?<!\d[-. ])(?:{form})(?![\dA-Za-z]|[-.]\d)", re.ASCII)


_CHECKED = {module: _compile_whole(form) for module, form in _CHECKED_FORMS.items()}
_PLAIN = _compile_whole("|".join(_PLAIN_FORMS))
_ANY_CHECKED = _compile_whole("|".join(_CHECKED_FORMS.values()))
_LABELLED = re.compile(
    r"""\b(?i:ssn|itin|nino|nhs|bsn|pesel|cpf|cpr|dni|aadhaar|personnummer|steuer-?id|passport|medicare
          | social\ (?:security|insurance) | national\ (?:insurance|id|identity) | tax(?:payer)?\ (?:id|file)
          | (?:id|identity)\ card | driv(?:er'?s?|ing)\ licen[cs]e)\b
        (?i:[\s:=\#."'()-]{0,4}+(?:number|num|no|nr|id|card|is|was)\b){0,3}+ [\s:=\#."'()-]{0,6}+
        ((?:[A-Z]{1,4}[ -]?)?\d[\dA-Z]{0,19}+(?:[ .-]\d[\dA-Z]{0,9}+){0,5}+)
    """,
    re.VERBOSE | re.ASCII,
)
_MIN_LABELLED_DIGITS = 6  # Fewer are a year or a fee.
_TWO_DIGITS = re.compile(r"[0-9]{2}")


def find_national_numbers(text: str) -> Iterator[Span]:
    if not _TWO_DIGITS.search(text):
        return
    for match in _LABELLED.finditer(text):
        if len(digits_of(match[1])) >= _MIN_LABELLED_DIGITS:
            yield match.span(1)
    for match in _PLAIN.finditer(text):
        yield match.span()
    for match in _ANY_CHECKED.finditer(text):
        modules = (module for module, form in _CHECKED.items() if form.fullmatch(match[0]))
        if any(importlib.import_module(f"stdnum.{module}").is_valid(match[0]) for module in modules):
            yield match.span()
