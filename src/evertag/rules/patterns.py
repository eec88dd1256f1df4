"""Find a regular expression's matches with RE2, whose time is linear in the text whoever wrote the expression."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evertag.errors import EvertagError
from evertag.rules.terms import Text
from evertag.text.documents import Span
from evertag.text.findings import quote

MAX_PATTERN_CHARACTERS = 5000
_NEAR = 2048  # bytes


class Pattern:
    """A match never starts or ends inside a run of letters or digits."""

    def __init__(self, source: str, place: str = "A pattern") -> None:
        import re2

        if len(source) > MAX_PATTERN_CHARACTERS:
            raise EvertagError(
                f"{place}: a pattern has over {MAX_PATTERN_CHARACTERS} characters. Use --terms for lists."
            )
        given = source.encode(errors="replace")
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
        if self._regex.fullmatch(b""):
            raise EvertagError(f"{place}: the pattern {quote(source)} matches empty text. Use + in place of * or ?.")

    def find(self, text: Text) -> Iterator[Span]:
        data = text.text.encode(errors="replace")
        offsets = np.append(np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80), len(data))
        at = 0
        while at < len(text.text) and (match := _first(self._regex.search, data, int(offsets[at]))):
            start, end = np.searchsorted(offsets, match.span()).tolist()
            if text.inside_word[end] and not text.inside_word[start]:  # a longer or shorter match may end well
                other = self._to_word_end.match(data, match.start(), match.end() + _NEAR)
                end = int(np.searchsorted(offsets, other.end(1))) if other else end
            found = text.text[start:end] if not (text.inside_word[start] or text.inside_word[end]) else ""
            if found.strip():
                yield end - len(found.lstrip()), start + len(found.rstrip())
            at = end if found else text.inside_word.find(0, min(start + 1, len(text.text)))


def _first(search: Any, data: bytes, at: int) -> Any:
    """One search may read to the end of the text before it settles for a match nearby. Done for every match, that
    would be quadratic, so the near text is tried first."""
    match = search(data, at, at + 2 * _NEAR)
    return match if at + 2 * _NEAR >= len(data) or (match and match.end() <= at + _NEAR) else search(data, at)
