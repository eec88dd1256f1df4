"""Raised characters that point to a note, and so are no part of the word before them."""

import re

# A unit such as m² or km² is shorter.
_WORD_END = re.compile(r"(?:[^\W\d_]{3}|[.,;:!?)”’\"'])\Z")
SIGHT = 3
"""How many characters before a mark can matter."""
_MARK = re.compile(r"[\d\[*†‡§]")


def is_footnote_mark(before: str, raised: str) -> bool:
    return bool(_MARK.match(raised) and _WORD_END.search(before[-SIGHT:]))
