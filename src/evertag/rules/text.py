"""A text as terms and patterns see it: its cleaned view, its words, and where a match may start and end."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, count, pairwise
from typing import NamedTuple

import regex

from evertag.text import spacing
from evertag.text.cleaning import CleanText, clean
from evertag.text.documents import Span

# These words are finer than the model's, so that a term is found in "Nova-Buds" and in an address too.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_KATAKANA = r"\p{Katakana}ーｰﾞﾟ"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}{_KATAKANA}]]"
_WORD = regex.compile(
    rf"""{_LETTER}[{_LETTER}\p{{M}}]*(?:[\u200c\u200d]+[{_LETTER}\p{{M}}]+)*
       | [{_KATAKANA}][{_KATAKANA}\p{{M}}]*
       | [^\s\p{{Cc}}\p{{Cf}}]\p{{M}}*
    """,
    regex.VERBOSE | regex.V1,
)
_ALIKE = str.maketrans("‘“”", '\'""', "\u200c\u200d\ufe0f ")
# It stands where a space might: "post-traumatic", "COVID-19", "nova_buds". Between two digits it does not.
_JOINER = regex.compile(r"[-_](?:(?<=[\p{L}\p{M}].)(?=[\p{L}\p{N}])|(?<=\p{N}.)(?=\p{L}))")
_EM_DASHES = "—―"
# Numbers that commas merely list, as in a row of CSV, are not one number.
_NUMBER = regex.compile(
    r"""(?<![0-9]|[0-9]\.) [0-9]{1,30}+ \. [0-9]{1,30}+ (?![0-9]|\.[0-9])                 # 0.731
      | (?<![0-9]|[0-9][.,]) (?: [0-9]{1,3}+ (?:,[0-9]{3}){1,10} (?:\.[0-9]{1,30})?       # 1,000.5
                               | [0-9]{1,3}+ (?:\.[0-9]{3}){1,10} ,[0-9]{1,30}            # 1.000,5
                               | [0-9]{1,3}+ ,[0-9]{1,2} | 0,[0-9]{1,30}                  # 2,5
                             ) (?![0-9]|[.,][0-9])
    """,
    regex.VERBOSE,
)
_PARAGRAPH_END = "\n"  # as a word, which no term has
_SHORTEST_PART = 4  # letters. "warfarin" is found in "warfarin-/induced", and "cat" is not in "cat-/alogue".


class Form(NamedTuple):
    """Words with their case folded, as one string to search.

    Attributes:
        word_after: For each space of `joined`, the number of the word that follows it.
    """

    joined: str
    words: list[Span]
    word_after: dict[int, int]


class Reading:
    """One way to read a text. All its offsets are into `view.text`."""

    def __init__(self, view: CleanText) -> None:
        self.view = view

    @cached_property
    def words(self) -> list[Span]:
        return [match.span() for match in _WORD.finditer(self.view.text)]

    @cached_property
    def inside_word(self) -> bytearray:
        """For each offset, whether it falls within a run of letters or digits."""
        return _mark_insides(self.words, len(self.view.text))

    @cached_property
    def forms(self) -> list[Form]:
        """With every word, and then without the hyphens that join two."""
        text = self.view.text
        joiners = {
            match.span()
            for match in _JOINER.finditer(text)
            if self.view.original[self.view.original_span(*match.span())[0]] not in _EM_DASHES
        }
        forms = [_make_form(text, self.words)]
        if joiners:
            forms.append(_make_form(text, [word for word in self.words if word not in joiners]))
        return forms

    def cuts_number(self, start: int, end: int) -> bool:
        """Whether a match starts inside a number such as 0.731, or is no more than its first digits."""
        if self.view.text[start] not in "0123456789.,":
            return False
        inside = self._inside_number
        return bool(inside[start]) or inside.find(0, start + 1, end + 1) < 0

    @cached_property
    def _inside_number(self) -> bytearray:
        return _mark_insides((match.span() for match in _NUMBER.finditer(self.view.text)), len(self.view.text))


class Text:
    """The caller's text, with the readings that rules try. `main` is the cleaned view that the model reads too."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.main = Reading(clean(text))

    @cached_property
    def readings(self) -> list[Reading]:
        """Only a dictionary could say whose a hyphen at a line's end is, so both answers are tried."""
        if not self.main.view.edits:
            return [self.main]
        other = clean(self.text, other_hyphens=True)
        return [self.main] if other.text == self.main.view.text else [self.main, Reading(other)]

    @cached_property
    def as_typed(self) -> Reading | None:
        """For a pattern that spells out what cleaning changes, such as an en dash."""
        return None if self.text == self.main.view.text else Reading(CleanText(self.text, self.text))

    @cached_property
    def unwrapped(self) -> Reading | None:
        """With one space for each gap in running text."""
        view = spacing.unwrap(self.main.view)
        return None if view.text == self.main.view.text else Reading(view)

    def locate(self, reading: Reading, start: int, end: int) -> Span | None:
        """A match in the caller's offsets, unless it takes only a part of a word or a number."""
        if reading.cuts_number(start, end):
            return None
        span = reading.view.original_span(start, end)
        if reading is self.main:
            return span
        start, end = self.main.view.clean_span(*span)
        outer_start, outer_end = self.main.view.original_span(start, end)
        is_in_a_reference = outer_start < span[0] or span[1] < outer_end
        if start == end or is_in_a_reference or self._leaves_a_syllable(start) or self._leaves_a_syllable(end):
            return None
        return span

    def _leaves_a_syllable(self, offset: int) -> bool:
        inside = self.main.inside_word
        return bool(inside[offset]) and not all(inside[max(offset - _SHORTEST_PART + 1, 0) : offset + _SHORTEST_PART])


def term_words(term: str, *, with_joiners: bool = True) -> list[str]:
    """The words that a term has, as they are written."""
    if term.isascii() and term.replace(" ", "").isalnum():  # most do, and a list may have millions
        return term.split()
    text = clean(term).text
    return [_plain(word) for word in _WORD.findall(text if with_joiners else _JOINER.sub(" ", text))]


def fold(text: str) -> str:
    """Turkish pairs İ with i, and I with ı, so all four are one letter here."""
    return text.lower() if text.isascii() else text.casefold().replace("i\u0307", "i").replace("ı", "i")


def join(words: Iterable[str]) -> str:
    """With a space on each side of each word, so that any match is of whole words."""
    return f" {' '.join(words)} "


def _plain(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFKC", word).translate(_ALIKE).encode(errors="replace").decode()


def _make_form(text: str, spans: list[Span]) -> Form:
    if "\n" in text:
        spans = list(_mark_paragraph_ends(text, spans))
    words = [text[start:end] or _PARAGRAPH_END for start, end in spans]
    joined = fold(join(words if text.isascii() else map(_plain, words)))
    spaces = accumulate((len(word) + 1 for word in joined[1:-1].split(" ")), initial=0)
    return Form(joined, spans, dict(zip(spaces, count())))


def _mark_paragraph_ends(text: str, words: list[Span]) -> Iterator[Span]:
    """The words, with an empty one at each paragraph's end."""
    yield from words[:1]
    for (_, end), word in pairwise(words):
        if word[0] - end > 1 and spacing.ends_paragraph(text[end : word[0]]):
            yield end, end
        yield word


def _mark_insides(spans: Iterable[Span], length: int) -> bytearray:
    inside = bytearray(length + 1)
    for start, end in spans:
        inside[start + 1 : end] = b"\1" * (end - start - 1)
    return inside
