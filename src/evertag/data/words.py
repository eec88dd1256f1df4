"""Split text into words and sentences, by rules that need no model and no language setting."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Sequence

import regex

from evertag.data.documents import Document, Span

# Scripts written without spaces: every character is a word, so an entity can start and end anywhere.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_KATAKANA = r"\p{Katakana}ーｰﾞﾟ"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}{_KATAKANA}]]"
_WORD = regex.compile(
    rf"""(?:[\p{{Lu}}\p{{Ll}}]\.){{2,}}(?!{_LETTER})       # U.S.
       | \d+(?:[.,]\d+)+(?!{_LETTER})                      # 1,000.5
       | (?<={_LETTER})['’](?:s|re|ve|ll|d|m|t)(?!{_LETTER})
       | {_LETTER}[{_LETTER}\p{{M}}\u00ad\u200c\u200d]*
       | [{_KATAKANA}][{_KATAKANA}\p{{M}}]*
       | (?![\s\p{{Cc}}\p{{Cf}}])\X                        # any other visible character; an emoji sequence is one
    """,
    regex.VERBOSE | regex.V1,
)
_STOPS = frozenset(".!?…")
_WIDE_STOPS = frozenset("。！？।")
_CLOSERS = frozenset("\"'”’)]»」』）")
_ABBREVIATION = regex.compile(
    r"\p{L}|Mrs?|Ms|Dr|Prof|St|Mt|Ft|Sr|Jr|Gen|Col|Lt|Sgt|Capt|Rev|Hon|Sen|Rep|Gov|Inc|Ltd|Co|Corp|Bros|No|Vol|Fig|Ph"
    r"|vs|al|Jan|Feb|Aug|Sept?|Oct|Nov|Dec"
)

MAX_GIVEN_WORDS = 200
"""A record that gives its own words is one sentence up to this length."""
MAX_SENTENCE_WORDS = 2000
"""Text with no sentence end is cut before this length, which bounds the memory that decoding needs."""


def split_words(text: str) -> tuple[Span, ...]:
    return tuple(match.span() for match in _WORD.finditer(text))


def words_of(document: Document) -> tuple[Span, ...]:
    return document.words if document.words is not None else split_words(document.text)


def covering_words(words: Sequence[Span], start: int, end: int) -> Span:
    """The range of words that characters `start` to `end` touch. It is empty if they touch none."""
    first = bisect_right(words, start, key=lambda word: word[1])
    return first, max(first, bisect_left(words, end, key=lambda word: word[0]))


def split_sentences(document: Document, words: Sequence[Span], *, joined: Container[int] = ()) -> Iterator[Span]:
    """Ranges of `words` that cover them all. No sentence starts at a word index in `joined`."""
    text, start = document.text, 0
    if document.words is None or len(words) > MAX_GIVEN_WORDS:
        for i in range(1, len(words)):
            if i not in joined and (_starts_sentence(text, words, i) or _must_cut(text, words, i, i - start)):
                yield start, i
                start = i
    if words:
        yield start, len(words)


def _starts_sentence(text: str, words: Sequence[Span], i: int) -> bool:
    gap = text[words[i - 1][1] : words[i][0]]
    if len(gap) > 1 and gap.count("\n") > 1:
        return True
    stop = i - 1
    while stop > max(0, i - 4) and text[slice(*words[stop])] in _CLOSERS:
        stop -= 1
    mark, first = text[slice(*words[stop])], text[words[i][0] : words[i][0] + 1]
    if mark in _WIDE_STOPS:
        return first not in _CLOSERS and first not in _WIDE_STOPS
    if mark not in _STOPS or not gap:
        return False
    if "\n" in gap and mark != ".":
        return True
    if mark == "." and stop and _ABBREVIATION.fullmatch(text[slice(*words[stop - 1])]):
        return False
    return "\n" in gap or first in '"“«¿¡' or (first.isalpha() and not first.islower())


def _must_cut(text: str, words: Sequence[Span], i: int, length: int) -> bool:
    """Past half the limit, cut where an entity is least likely: at a line end, or between lower-case words."""
    if length < MAX_SENTENCE_WORDS // 2:
        return False
    pair = text[words[i - 1][0] : words[i][1]]
    return length >= MAX_SENTENCE_WORDS or "\n" in pair or pair.islower()
