"""Offsets in other units to code points. Stored span text settles the unit; failing that, word boundaries do."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate

import regex

from evertag.annotations.drafts import Context, Draft, Mark
from evertag.text.documents import Span
from evertag.text.findings import count, quote
from evertag.text.words import split_words

UNITS = {
    "code-points": "count code points",
    "utf-16": "count UTF-16 units",
    "crlf-as-one": "count CRLF as one character",
    "utf-16-crlf-as-one": "count UTF-16 units, and CRLF as one",
    "lf-as-two": "count each line end as two characters",
    "graphemes": "count grapheme clusters",
    "bytes": "count UTF-8 bytes",
    "inclusive": "include the end",
    "from-one": "start at 1",
    "from-one-inclusive": "start at 1 and include the end",
    "words": "count words",
    "words-inclusive": "count words and include the end",
}
_SHIFTS = {"code-points": (0, 0), "inclusive": (0, 1), "from-one": (-1, -1), "from-one-inclusive": (-1, 0)}
_WIDTHS: dict[str, Callable[[str], int]] = {
    "utf-16": lambda c: 1 + (c > "\uffff"),
    "utf-16-crlf-as-one": lambda c: (c != "\0") + (c > "\uffff"),  # The CR of a CRLF is given as NUL.
    "lf-as-two": lambda c: 1 + (c == "\n"),
    "bytes": lambda c: len(c.encode(errors="replace")),
}


class _Ruler:
    """Measures one record's text in each unit."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._tables: dict[str, list[int]] = {}

    def convert(self, mark: Mark, unit: str) -> Span | None:
        """The mark in code points, or None if it lies outside the text."""
        text, start, end = self.draft.text, mark.start, mark.end
        if unit in _SHIFTS:
            start, end = start + _SHIFTS[unit][0], end + _SHIFTS[unit][1]
            return (start, end) if 0 <= start <= end <= len(text) else None
        if unit.startswith("words"):
            words, last = self.draft.words or (), end - (unit == "words")
            return (words[start][0], words[last][1]) if 0 <= start <= last < len(words) else None
        table = self._table(unit)
        if unit in _WIDTHS:
            inside = 0 <= start <= end <= table[-1]
            return (bisect_right(table, start) - 1, bisect_left(table, end)) if inside else None
        return (table[start], table[end]) if 0 <= start <= end < len(table) else None

    def _table(self, unit: str) -> list[int]:
        if unit not in self._tables:
            text = self.draft.text
            if unit in _WIDTHS:
                sizes = map(_WIDTHS[unit], text.replace("\r\n", "\0\n") if "crlf" in unit else text)
            else:
                sizes = map(len, regex.findall(r"\X" if unit == "graphemes" else r"(?s)\r\n|.", text))
            self._tables[unit] = [0, *accumulate(sizes)]
        return self._tables[unit]

    def matches(self, mark: Mark, unit: str) -> bool:
        span = self.convert(mark, unit)
        if span is None or mark.text is None:
            return span is not None
        found = self.draft.text[span[0] : span[1]]
        return found == mark.text or _bare(found) == _bare(mark.text)

    @cached_property
    def _edges(self) -> tuple[set[int], set[int]]:
        words = self.draft.words if self.draft.words is not None else split_words(self.draft.text)
        return {start for start, _ in words}, {end for _, end in words}

    def fit(self, unit: str) -> int:
        """How well the marks lie on word boundaries when read in this unit."""
        starts, ends = self._edges
        spans = [self.convert(mark, unit) for mark in self.draft.marks]
        return sum((span[0] in starts) + (span[1] in ends) if span else -2 for span in spans)

    def is_ambiguous(self) -> bool:
        text, units = self.draft.text, self.draft.units
        if len(units) == 1 or (text.isascii() and "\r" not in text):
            return False
        return any(len({self.convert(mark, unit) for unit in units}) > 1 for mark in self.draft.marks)


def _bare(text: str) -> str:
    # Label Studio writes a line end inside a span's text as a backslash and an n.
    return "".join(unicodedata.normalize("NFKC", text.replace("\\n", "").replace("\\r", "")).split()).casefold()


def resolve_offsets(drafts: Sequence[Draft], context: Context) -> None:
    """Put every mark in code points. A mark that fits the text in no unit is an error, and is removed."""
    marked = [draft for draft in drafts if draft.marks and draft.units]
    unproven = [draft for draft in marked if all(mark.text is None for mark in draft.marks)]
    word_unit = None if context.offsets else _word_unit([draft for draft in unproven if draft.joined])
    guesses = {} if context.offsets else _guess_units(unproven)
    converted: dict[str, list[str]] = {}
    for draft in marked:
        ruler = _Ruler(draft)
        if context.offsets:
            units = [context.offsets]
        elif any(mark.text is not None for mark in draft.marks):
            units = list(UNITS)
        else:
            units = [word_unit if word_unit and draft.joined else guesses.get(id(draft), draft.units[0])]
        shared = next((unit for unit in units if all(ruler.matches(mark, unit) for mark in draft.marks)), None)
        kept = []
        for mark in draft.marks:
            allowed = units if mark.text is not None else units[:1]
            unit = shared or next((unit for unit in allowed if ruler.matches(mark, unit)), None)
            if unit is None or (span := ruler.convert(mark, unit)) is None:
                _refuse(ruler, mark, units[0], context)
                continue
            if span != (mark.start, mark.end) and not context.offsets:
                converted.setdefault(unit, []).append(mark.place or draft.place)
            mark.start, mark.end = span
            kept.append(mark)
        draft.marks = kept
    for unit, places in converted.items():
        message = (
            f"the offsets {UNITS[unit]}; {count(len(places), 'span')} converted, the first here. "
            "If that is wrong, name the unit with --offsets."
        )
        context.findings.warning("offsets", places[0], message)


def _guess_units(drafts: Sequence[Draft]) -> dict[int, str]:
    """For each record whose unit matters, the one that fits it best. The file as a whole breaks ties."""
    fits = {
        id(draft): {unit: ruler.fit(unit) for unit in draft.units}
        for draft in drafts
        if (ruler := _Ruler(draft)).is_ambiguous()
    }
    overall: Counter[str] = Counter()
    for fit in fits.values():
        overall.update(fit)
    return {key: max(fit.items(), key=lambda item: (item[1], overall[item[0]]))[0] for key, fit in fits.items()}


def _word_unit(drafts: Sequence[Draft]) -> str | None:
    """Where records have words and no text, offsets that mostly miss the words' edges count words instead."""
    marks = [(mark, len(draft.words or ())) for draft in drafts for mark in draft.marks]
    if not all(0 <= mark.start <= mark.end <= n_words for mark, n_words in marks):
        return None
    if sum(_Ruler(draft).fit("code-points") for draft in drafts) >= 1.5 * len(marks):
        return None
    return "words-inclusive" if any(mark.start == mark.end for mark, _ in marks) else "words"


def _refuse(ruler: _Ruler, mark: Mark, unit: str, context: Context) -> None:
    text, place = ruler.draft.text, mark.place or ruler.draft.place
    what = f"the {quote(mark.type)} span {mark.start}-{mark.end}"
    if span := ruler.convert(mark, unit):
        message = (
            f"{what} covers {quote(text[span[0] : span[1]])}, but its text is given as {quote(mark.text)}. "
            "Correct the offsets; the text may have been edited after it was annotated."
        )
        context.findings.error("text-mismatch", place, message)
    else:
        size = count(len(ruler.draft.words or ()), "word") if "words" in unit else count(len(text), "character")
        fact = "ends before it starts" if mark.end < mark.start else f"is out of range: the text has {size}"
        context.findings.error("out-of-range", place, f"{what} {fact}. Correct it, or name the unit with --offsets.")
