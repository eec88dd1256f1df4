"""Replace a pattern's matches in a text, and keep track of where every other character went."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable

import regex

from evertag.text.documents import Span


class _Places:
    """Where the replaced stretches lie in one of the two texts, in order."""

    def __init__(self) -> None:
        self.starts = array("q")
        self.ends = array("q")

    def add(self, start: int, end: int) -> None:
        self.starts.append(start)
        self.ends.append(end)


class Edits:
    """The replacements that changed a length. A span that takes in part of one is widened to all of it."""

    def __init__(self) -> None:
        self.before = _Places()
        self.after = _Places()

    def __len__(self) -> int:
        return len(self.before.starts)

    def forward(self, start: int, end: int) -> Span:
        return _move(start, end, self.before, self.after)

    def backward(self, start: int, end: int) -> Span:
        return _move(start, end, self.after, self.before)


def substitute(pattern: regex.Pattern[str], replace: Callable[[regex.Match[str]], str], text: str) -> tuple[str, Edits]:
    edits = Edits()
    growth = 0

    def record(match: regex.Match[str]) -> str:
        nonlocal growth
        replacement = replace(match)
        start, end = match.span()
        if len(replacement) != end - start:
            edits.before.add(start, end)
            edits.after.add(start + growth, start + growth + len(replacement))
            growth += len(replacement) - (end - start)
        return replacement

    return pattern.sub(record, text), edits


def _move(start: int, end: int, source: _Places, target: _Places) -> Span:
    # The last edit that begins at or before the first character, and the same for the last character.
    first = bisect_right(source.starts, start) - 1
    last = bisect_left(source.starts, end) - 1
    if first >= 0:
        beyond = start - source.ends[first]
        start = target.starts[first] if beyond < 0 else target.ends[first] + beyond
    if last >= 0:
        end = target.ends[last] + max(end - source.ends[last], 0)
    return start, max(start, end)
