"""The pieces in which a found string is sought again, whatever its case, accents, spacing or joining."""

import unicodedata
from functools import lru_cache
from urllib.parse import unquote

import regex

MASK = "\ue000"
"""Stands for each character of a marker that is in the text already. No string is found in it, or across it."""

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_ESCAPED = r"%[89A-F][0-9A-F]"  # a byte of an accented letter, in a link
_SMALL = rf"(?:[[\p{{Ll}}\p{{Lo}}\p{{Lm}}\p{{M}}]--[{_UNSPACED}]]|{_ESCAPED})"
# Finer than words, so that a name is also found inside `Berg's`, `Berg_notes.txt`, `AnnaBerg` and `berg77`.
PIECE = regex.compile(
    rf"%[2-7][0-9A-F](*SKIP)(*FAIL) | [\p{{Lu}}\p{{Lt}}]?{_SMALL}+ | (?:[\p{{Lu}}\p{{Lt}}]\p{{M}}*(?!\p{{Ll}}))+"
    rf"| \p{{N}}+ | [{_UNSPACED}]\p{{M}}* | {MASK}+",
    regex.V1 | regex.VERBOSE,
)
_LATIN_ACCENT = regex.compile(r"[\u0300-\u036f]")
_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})


def fold(piece: str) -> str:
    return piece.lower() if piece.isascii() and "%" not in piece else _fold_accents(piece)


@lru_cache(maxsize=10_000)
def _fold_accents(piece: str) -> str:
    decomposed = unicodedata.normalize("NFKD", unquote(piece)).casefold()
    return _LATIN_ACCENT.sub("", decomposed).translate(_UNACCENTED)


def split(text: str) -> list[str]:
    """The folded pieces of a text."""
    return [fold(piece) for piece in PIECE.findall(text)]


def key_of(text: str) -> str:
    """What `Tova Lindqvist`, `TOVA_LINDQVIST` and `tovalindqvist` have in common."""
    return "".join(split(text))
