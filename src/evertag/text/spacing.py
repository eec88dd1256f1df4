"""Whether white space parts two things, as in a list or a table, or only wraps running text.

The encoder is shown no white space, so it reads a column of names as one name. Only the two lines on each side
of a gap are looked at, so the cost is linear.
"""

from collections.abc import Iterator

import regex

from evertag.text.cleaning import CleanText
from evertag.text.documents import Span
from evertag.text.edits import substitute
from evertag.text.stops import STOPS, WIDE_STOPS, is_abbreviation

# A line with more words or characters than these is running text, and no item of a list.
_ITEM_WORDS = 6
_ITEM_CHARACTERS = 60
SIGHT = 4 * _ITEM_CHARACTERS
"""How far from a gap the text can matter: two items, with their indentation."""
_WIDE_GAP = regex.compile(r"\s{2,}+|[^\S ]")
_HYPHENS = ("-", "‐", "\u00ad")
_GOES_ON = frozenset((*",:;、，：", *_HYPHENS))  # at a line's end
_PARTICLES = frozenset(("of", "the", "and", "for", "at", "de", "del", "der", "da", "di", "du", "la", "y", "van", "von"))
_COLUMN_GAP = "   "
_COLUMNS = regex.compile(r"\S(?: {3,}+| *+\t\s*+)\S")
_BULLET = regex.compile(r"(?:[-–*+•◦▪‣·●■]|\d{1,2}[.)]|\(?[a-z]\))\s")
_FIELD = regex.compile(r"\s*+\p{Lu}[\w-]*+(?: [\w-]++){0,2}:\s")
_WIDE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_WIDE_WEIGHT = 3  # such a character says as much as about four letters


def ends_paragraph(gap: str) -> bool:
    return _n_breaks(gap) > 1 or "\u2029" in gap


def _n_breaks(gap: str) -> int:
    return gap.count("\n") or len(f"{gap}.".splitlines()) - 1


def may_part(text: str) -> bool:
    """A quick test, which most sentences fail: whether any gap in `text` is worth asking `parts` about."""
    return _COLUMN_GAP in text or not text.isprintable()


def partings(text: str) -> Iterator[Span]:
    return (gap.span() for gap in _WIDE_GAP.finditer(text) if parts(text, *gap.span()))


def unwrap(view: CleanText) -> CleanText:
    """With one space in the place of each gap that parts nothing."""
    text, edits = substitute(_WIDE_GAP, lambda gap: gap[0] if parts(view.text, *gap.span()) else " ", view.text)
    return CleanText(view.original, text, (*view.edits, edits))


def parts(text: str, start: int, end: int) -> bool:
    """Whether the gap `text[start:end]`, between two words, lies between paragraphs, cells or the items of a list."""
    gap = text[start:end]
    if gap in ("", " "):
        return False
    if ends_paragraph(gap):
        return True
    if not ((n_breaks := _n_breaks(gap)) or "\t" in gap or _COLUMN_GAP in gap):
        return False
    above = ["", "", *text[max(0, start - SIGHT) : start].splitlines()][-2:]
    below = [*text[end : end + SIGHT].splitlines(), "", ""][:2]
    if n_breaks:
        return _parts_lines(*above, *below)
    if above[1].endswith(":"):  # a label is its value's best context
        return False
    return "\t" in gap or any(_COLUMNS.search(line) for line in (*above, *below))


def _parts_lines(earlier: str, line: str, following: str, later: str) -> bool:
    if _BULLET.match(following):
        return True
    if line[-1:] in _GOES_ON:
        return False
    if _FIELD.match(line) and _FIELD.match(following):
        return True
    if "\t" in line.strip() or "\t" in following.strip() or (_COLUMNS.search(line) and _COLUMNS.search(following)):
        return True
    # One short line may be the start or the rest of a wrapped sentence. Two in a row are a list.
    above, below = _is_item(line) and not earlier.rstrip().endswith(_HYPHENS), _is_item(following)
    if not (above and below):
        return (above and _is_item(earlier)) or (below and _is_item(later))
    return bool(earlier.strip() or later.strip()) or len(line.split()) + len(following.split()) > 2  # or "Lena\nHolm"


def _is_item(line: str) -> bool:
    """Short, with nothing to show that it is part of a sentence."""
    line = line.strip()
    words = line.split()
    if not 0 < len(words) <= _ITEM_WORDS or len(line) + _WIDE_WEIGHT * len(_WIDE.findall(line)) > _ITEM_CHARACTERS:
        return False
    if line[-1] in _GOES_ON or words[0] in _PARTICLES or words[-1] in _PARTICLES:
        return False
    if line[-1] in STOPS or line[-1] in WIDE_STOPS:
        return line[-1] == "." and is_abbreviation(words[-1][:-1].rpartition(".")[2])
    if len(words) > 2:
        return not any(word.isalpha() and word.islower() and word not in _PARTICLES for word in words)
    return not (words[0].islower() and words[-1].istitle())  # "folic acid" is an item, and "in New" is not
