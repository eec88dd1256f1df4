"""The words beside a number, which say what it is."""

import re

_REACH = 48  # characters, or about eight words


def is_cued(cue: re.Pattern[str], text: str, start: int) -> bool:
    """Whether `cue` matches shortly before `start`. A cue that ends in `\\Z` must reach up to it."""
    return cue.search(text, max(start - _REACH, 0), start) is not None


def digits_of(text: str) -> str:
    return re.sub(r"[^0-9]", "", text)
