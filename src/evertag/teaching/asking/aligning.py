"""Find where the strings that a language model listed stand in their sentence."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from evertag.teaching.asking.replies import Flaw, Mention, UnusableReply
from evertag.text.documents import Document, Entity, Span
from evertag.text.words import split_words, words_of

_PLAIN_PUNCTUATION = str.maketrans("‘’“”‐‑–—", "''\"\"----")  # models often retype these
_AMOUNT = re.compile(r"(?<!\w)\d+(?:[.,]\d+)*+|(?<=[^\W\d]{3})\d+(?:[.,]\d+)*+(?!\w)")  # 50mg and USD50, but not B12


def align(mentions: Sequence[Mention], sentence: Document) -> list[Entity]:
    """Mark each string wherever it stands as whole words, the longest first.

    Raises:
        UnusableReply: If one has no place, since the sentence would then teach that a mention is none.
    """
    types_by_string: dict[str, list[str]] = {}
    for text, type_name in mentions:
        types_by_string.setdefault(_fold(text), []).append(type_name)

    exactly = _Index(sentence, _fold)
    in_any_case = _Index(sentence, lambda text: _fold(text).casefold())
    entities: list[Entity] = []
    for string in sorted(types_by_string, key=len, reverse=True):
        places = exactly.find(string) or in_any_case.find(string.casefold())
        for (start, end), type_name in _assign(places, types_by_string[string], entities):
            entities.append(Entity(start, end, type_name, sentence.text[start:end]))
    return sorted(entities, key=lambda entity: (entity.start, -entity.end))


class _Index:
    """A sentence's folded text, in which strings are looked up between the edges of words."""

    def __init__(self, sentence: Document, fold: Callable[[str], str]) -> None:
        text = sentence.text
        words = {*words_of(sentence), *split_words(text)}
        amounts = [match.span() for match in _AMOUNT.finditer(text)]
        starts = {start for start, _ in words}.union(end for _, end in amounts if text[end : end + 1].isalpha())
        ends = {end for _, end in words}.union(start for start, _ in amounts if text[start - 1 : start].isalpha())

        # Both map an offset in the folded text to one in the sentence.
        self._starts: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        self._folded = ""
        for offset, character in enumerate(text):
            if offset in starts:
                self._starts[len(self._folded)] = offset
            self._folded += fold(character)
            if offset + 1 in ends:
                self._ends[len(self._folded)] = offset + 1

    def find(self, string: str) -> list[Span]:
        """The places of a folded string, in order and without overlaps."""
        places: list[Span] = []
        free_from = 0
        for first, start in self._starts.items():
            stop = first + len(string)
            if string and first >= free_from and stop in self._ends and self._folded.startswith(string, first):
                places.append((start, self._ends[stop]))
                free_from = stop
        return places


def _fold(text: str) -> str:
    """Drop what a model does not copy faithfully: white space, invisible characters and the form of a character."""
    visible = (character for character in text if not character.isspace() and unicodedata.category(character) != "Cf")
    return "".join(unicodedata.normalize("NFKD", character) for character in visible).translate(_PLAIN_PUNCTUATION)


def _assign(places: Sequence[Span], types: Sequence[str], longer: Sequence[Entity]) -> list[tuple[Span, str]]:
    """Give a type to each place of one string that is to be marked. `types` has one for each time it was listed."""
    free = [place for place in places if not _overlapping(place, longer)]
    if len(set(types)) > 1:
        if len(types) != len(free):
            raise UnusableReply(Flaw.UNALIGNED)
        return list(zip(free, types, strict=True))  # as in "Thriller is on Thriller"

    type_name = types[0]
    of_its_type = [entity for entity in longer if entity.type == type_name]
    within_other_types = [place for place in places if not _overlapping(place, of_its_type)]
    if chosen := free or within_other_types:
        return [(place, type_name) for place in chosen]
    if any(entity.start <= start and end <= entity.end for start, end in places for entity in of_its_type):
        return []  # it is a part of a longer mention, which is marked
    raise UnusableReply(Flaw.UNALIGNED)


def _overlapping(place: Span, entities: Iterable[Entity]) -> bool:
    start, end = place
    return any(entity.start < end and start < entity.end for entity in entities)
