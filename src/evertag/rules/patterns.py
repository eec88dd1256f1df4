"""Find a regular expression's matches with RE2, whose time is linear in the text whoever wrote the expression."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evertag.errors import EvertagError
from evertag.rules import identifiers
from evertag.rules.pattern_syntax import GROUP, may_wrap, spell_out_repeats
from evertag.rules.text import Reading, Text
from evertag.text.documents import Span
from evertag.text.findings import quote

MAX_PATTERN_CHARACTERS = 5000
_NEAR = 2048  # bytes


def compile_pattern(source: str, place: str = "A pattern") -> "Pattern | Identifier":
    name = identifiers.named_by(source)
    return Identifier(name) if name else Pattern(source, place)


class Identifier:
    """A built-in identifier, in the place of a pattern."""

    def __init__(self, name: str) -> None:
        self._name = name

    def find(self, text: Text) -> Iterator[Span]:
        view = text.main.view
        return (view.original_span(*span) for span in identifiers.find_spans(self._name, view.text))


class Pattern:
    """A regular expression, whose matches never start or end inside a run of letters or digits."""

    def __init__(self, source: str, place: str = "A pattern") -> None:
        import re2

        if len(source) > MAX_PATTERN_CHARACTERS:
            raise EvertagError(
                f"{place}: a pattern has over {MAX_PATTERN_CHARACTERS} characters. Use --terms for lists."
            )
        given = spell_out_repeats(source).encode(errors="replace")
        options = re2.Options()
        options.log_errors = False
        try:
            self._regex = re2.compile(given, options)
            self._to_word_end = re2.compile(b"(" + given + rb")(?:$|[^\pL\pN\pM])", options)
        except re2.error as error:
            reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
            raise EvertagError(
                f"{place}: the pattern {quote(source)} cannot be run ({reason}). Correct it. Patterns are RE2's, which "
                "has no lookahead, lookbehind or backreferences, as those can take exponential time."
            ) from None
        # As it was typed, since a stored pattern must open even if `{,5}` is all that it has.
        if re2.fullmatch(source.encode(errors="replace"), b"", options):
            raise EvertagError(f"{place}: the pattern {quote(source)} matches empty text. Use + in place of * or ?.")
        self._group = self._regex.groupindex.get(GROUP.encode(), 0)
        self._may_wrap = may_wrap(source)

    def find(self, text: Text) -> Iterator[Span]:
        """A later reading may add a match or a longer one, but none that takes only a part of an earlier match."""
        found: set[Span] = set()
        inside_match = bytearray(len(text.text) + 1)
        for reading in filter(None, [*text.readings, text.as_typed, text.unwrapped if self._may_wrap else None]):
            for whole, part in self._search(reading):
                if text.locate(reading, *whole):
                    start, end = reading.view.original_span(*part)
                    if (start, end) not in found and not inside_match[start] and not inside_match[end]:
                        found.add((start, end))
                        inside_match[start + 1 : end] = b"\1" * (end - start - 1)
                        yield start, end

    def _search(self, reading: Reading) -> Iterator[tuple[Span, Span]]:
        """Each match, and the part of it to take."""
        text = reading.view.text
        data = text.encode(errors="replace")
        offsets = np.append(np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80), len(data))
        at = 0
        while at < len(text) and (match := _first(self._regex.search, data, int(offsets[at]))):
            inside_word = reading.inside_word
            spans = [*match.span(), *match.span(self._group)]
            start, end = np.searchsorted(offsets, spans[:2]).tolist()
            # A longer or shorter match may end well.
            ends_badly = inside_word[end] and not inside_word[start]
            if ends_badly and (other := self._to_word_end.match(data, match.start(), match.end() + _NEAR)):
                spans = [*other.span(1), *other.span(self._group + 1)]
            start, end, part_start, part_end = np.searchsorted(offsets, spans).tolist()
            if start == end or inside_word[start] or inside_word[end]:
                at = inside_word.find(0, min(start + 1, len(text)))
                continue
            whole = _trim(text, start, end)
            part = _trim(text, part_start, part_end) if spans[2] >= 0 else whole  # another alternative matched
            if whole and part:
                yield whole, part
            at = end


def _trim(text: str, start: int, end: int) -> Span | None:
    """Without the white space at its edges."""
    found = text[start:end]
    return (end - len(found.lstrip()), start + len(found.rstrip())) if found.strip() else None


def _first(search: Any, data: bytes, at: int) -> Any:
    """One search may read to the end of the text before it settles for a match nearby. Done for every match, that
    would be quadratic, so the near text is tried first."""
    match = search(data, at, at + 2 * _NEAR)
    return match if at + 2 * _NEAR >= len(data) or (match and match.end() <= at + _NEAR) else search(data, at)
