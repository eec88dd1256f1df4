"""Whether punctuation ends a sentence.

A wrong cut breaks a name for good, whereas two sentences that stay together cost next to nothing: the model sees the
stop, and ends the entity there. So a stop that could be part of a name is told from one that could not.
"""

from collections.abc import Sequence
from enum import Enum

import regex

from evertag.text.documents import Span

STOPS = frozenset(".!?…")
WIDE_STOPS = frozenset("。！？।")
_CLOSERS = frozenset("\"'”’)]»」』）")
_MOST_CLOSERS = 3
_ABBREVIATION = regex.compile(
    r"\p{L}|\p{Lu}[b-df-hj-np-tv-xz]{1,4}"  # an initial, or no vowel: Mr, Pvt, Mfg
    r"|Prof|Gen|Col|Capt|Rev|Hon|Sen|Rep|Gov|Inc|Co|Corp|Bros|No|Vol|Fig|vs|al|Jan|Feb|Aug|Sept?|Oct|Nov|Dec"
)
# In any language with capitals: a short word (ul, pvt, Ste), or one that is cut after a consonant (Assoc, Biochem).
_LIKE_AN_ABBREVIATION = regex.compile(
    r"\w{1,2}|[b-df-hj-np-tv-xz]{3,4}|\p{Lu}\p{L}{2,3}|\p{Lu}\p{L}{3,7}[^aeiouyAEIOUY]"
)
# These settle a doubt, as no name goes on with them. Other languages merely keep more sentences together.
_OPENER = regex.compile(
    r"The|This|That|These|Those|There|Then|It|Its|He|His|She|Her|They|Their|We|Our|You|Your|My|I|In|On|As|After|But"
    r"|However|If|When|While|What|Why|How|Please"
)


class Ending(Enum):
    """How sure it is that a sentence ends at some place."""

    NONE = 0
    DOUBTFUL = 1
    SURE = 2


def is_abbreviation(word: str) -> bool:
    return _ABBREVIATION.fullmatch(word) is not None


def ending_before(text: str, words: Sequence[Span], i: int) -> Ending:
    """How surely a sentence ends between word `i` and the word before it."""
    stop = i - 1
    while stop > max(0, i - 1 - _MOST_CLOSERS) and text[slice(*words[stop])] in _CLOSERS:
        stop -= 1
    mark, first = text[slice(*words[stop])], text[words[i][0] : words[i][0] + 1]
    if mark in WIDE_STOPS:
        return Ending.NONE if first in _CLOSERS or first in WIDE_STOPS else Ending.SURE
    if mark not in STOPS or not (gap := text[words[i - 1][1] : words[i][0]]):
        return Ending.NONE
    last = text[slice(*words[stop - 1])] if stop else ""
    if mark == "." and is_abbreviation(last):
        return Ending.NONE
    if not ("\n" in gap or first in '"“«¿¡' or (first.isalpha() and not first.islower())):
        return Ending.NONE
    # Other marks are in names too: Yahoo! News.
    in_a_name = _LIKE_AN_ABBREVIATION.fullmatch(last) if mark == "." else last[:1].isupper()
    goes_on = stop == i - 1 and first.isalnum() and not _OPENER.fullmatch(text[slice(*words[i])])
    return Ending.DOUBTFUL if in_a_name and goes_on else Ending.SURE
