"""Find again, anywhere, each string that was found somewhere."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import regex

from evertag.redaction import people
from evertag.redaction.lexicon import GRAMMAR, OBJECT_OPENERS, is_common
from evertag.redaction.pieces import MASK, PIECE, fold, key_of, split
from evertag.redaction.stores import DiskMap
from evertag.text.documents import Entity

REPEAT = "repeat"
COMMON_WORD = "common word"
"""The sources of a repeat that is to be removed, and of one that is more likely an ordinary word."""
SEVERAL = ""
"""In place of a person, for a part of the names of several."""

_MAX_PIECES = 30  # Of a longer string only the start is sought. That keeps the search linear.
_MAX_GAP = 3  # characters other than white space, between two pieces of one string
_MIN_DIGITS = 5  # A shorter number recurs by chance.
_MIN_REGROUPED_DIGITS = 7  # A shorter one does so as a price or a time.
_MAX_DIGITS = 19  # a card's
_MIN_INNER_LETTERS = 4  # A shorter name turns up by chance inside codes.
# A common word is not spread once the model has passed over it this many times for each time that it took it.
_MAX_PASSED_OVER = 4
_RECENT_MENTIONS = 10_000  # To add one of these again costs nothing.
_FEW_TIMES = 10  # To remove a word this often blanks no file.
_WORD = re.compile(r"\b[A-Za-z]++")
_DETERMINER = regex.compile(rf"(?r)(?:\b(?:an?|the|my|your|his|her|its|our|their|very|too|so)|{MASK}) ")
_SENTENCE_START = regex.compile(rf"""(?r)(?:^|[.!?:\n{MASK}])[ \t"'“(*-]{{0,8}}""")
_NEXT_WORD = re.compile(r" ([A-Za-z]+)\b")
_BREAK = re.compile(r"[;:!?|\n]|\w\w\. ")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})


class Case(IntEnum):
    """How a common word must be written to count as the name."""

    ANY = 0
    CAPITALISED = 1
    CAPITALS = 2


class Sought(NamedTuple):
    """A string to find again.

    Attributes:
        person: Whose name it is, where that is known.
        in_pieces: It was found in several pieces, so it may recur in several.
        is_variant: It was never found as such, but made from a person's name.
    """

    type: str
    case: int
    person: str | None
    in_pieces: bool
    is_variant: bool


class FoundStrings:
    """Everything that was found in a run, by its key. The names of types are never sought, since markers hold them."""

    def __init__(self, type_names: Collection[str]) -> None:
        self._reserved = {key_of(name) for name in type_names}
        self._sought = DiskMap(lambda fields: Sought(*fields))
        self._reaches = DiskMap(int)  # by a first piece, the length of the longest key that starts with it
        self._has_numbers = False
        self._n_read: Counter[str] = Counter()
        self._n_taken: Counter[str] = Counter()
        self.add = lru_cache(maxsize=_RECENT_MENTIONS)(self._add_mention)

    def _add_mention(self, mention: str, type_name: str) -> None:
        if not people.means_people(type_name):
            self._add(mention, type_name, _tell_case(mention, type_name))
            return
        name = people.Name.parse(mention)
        if len(name.words) > 1 or name.parts():
            self._add(mention, type_name, Case.CAPITALISED, name.person)
        for spelling in {name, people.Name(tuple(word.translate(_UMLAUTS) for word in name.words))}:
            for part in spelling.parts():
                # Where names have no capitals, a surname on its own has none either.
                is_caseless_surname = name.person and mention.islower() and part == spelling.words[-1]
                self._add(part, type_name, Case.ANY if is_caseless_surname else Case.CAPITALISED, name.person)
            for variant in spelling.variants():
                self._add(variant, type_name, Case.CAPITALISED, name.person, is_variant=True)

    def _add(self, text: str, type_name: str, case: Case, person: str | None = None, is_variant: bool = False) -> None:
        pieces = split(text)[:_MAX_PIECES]
        key = "".join(pieces)
        if not self._is_worth_seeking(key, pieces):
            return
        new = Sought(type_name, case, person, len(pieces) > 1, is_variant)
        old = self._sought.get(key)
        merged = _merge(old, new) if old else new
        if merged != old:
            self._sought.put(key, merged)
        if key.isdigit() and _MIN_REGROUPED_DIGITS <= len(key) <= _MAX_DIGITS:
            self._has_numbers = True
        elif len(pieces) > 1 and len(key) > (self._reaches.get(pieces[0]) or 0):
            self._reaches.put(pieces[0], len(key))

    def _is_worth_seeking(self, key: str, pieces: list[str]) -> bool:
        if key.isdigit():
            return len(key) >= _MIN_DIGITS
        is_one_letter = len(key) == 1 and key.islower()
        return bool(key) and not is_one_letter and MASK not in key and key not in self._reserved

    def note_reading(self, text: str, entities: Collection[Entity]) -> None:
        """Count the common words that the model read, and those among them that were taken."""
        self._n_read.update(word for word in _WORD.findall(text) if is_common(word.lower()))
        taken = {match.span() for one in entities for match in _WORD.finditer(text, one.start, one.end)}
        self._n_taken.update(text[start:end] for start, end in taken if is_common(text[start:end].lower()))

    def look_up(self, mention: str) -> Sought | None:
        return self._sought.get(key_of(mention))

    def find(self, text: str) -> Iterator[Entity]:
        """The longest string at each piece of a cleaned text. Its source is `REPEAT` or `COMMON_WORD`."""
        matches = list(PIECE.finditer(text))
        pieces = [fold(match[0]) for match in matches]
        covered = 0
        for first, piece in enumerate(pieces):
            start = matches[first].start()
            if longer := self._find_longer(text, matches, pieces, first):
                end, sought = longer
                # In "Karl Bergman, Anna Lind" the middle is no name, though it is Anna Bergman's turned round.
                if not (sought.is_variant and start < covered):
                    covered = max(covered, end)
                    yield Entity(start, end, sought.type, source=REPEAT)
                    continue
            end = matches[first].end()
            if end > covered and (repeat := self._judge_piece(text, start, end, piece)):
                yield repeat

    def _find_longer(
        self, text: str, matches: list[regex.Match[str]], pieces: list[str], first: int
    ) -> tuple[int, Sought] | None:
        key = pieces[first]
        reach = self._reaches.get(key) or 0
        digits_reach = _MAX_DIGITS if self._has_numbers and key.isdigit() else 0
        longest = None
        for last in range(first + 1, min(first + _MAX_PIECES, len(pieces)) if reach or digits_reach else 0):
            key += pieces[last]
            is_number = key.isdigit()
            gap = text[matches[last - 1].end() : matches[last].start()]
            if len(key) > max(reach, digits_reach if is_number else 0) or len("".join(gap.split())) > _MAX_GAP:
                break
            sought = self._sought.get(key) if len(key) >= _MIN_DIGITS or not is_number else None
            if sought and (sought.in_pieces or (is_number and len(key) >= _MIN_REGROUPED_DIGITS)):
                written = text[matches[first].start() : matches[last].end()]
                if not _is_coincidence(written, pieces[first : last + 1], sought):
                    longest = matches[last].end(), sought
        return longest

    def _judge_piece(self, text: str, start: int, end: int, piece: str) -> Entity | None:
        sought = self._sought.get(piece)
        if sought is None:
            is_plural = piece.endswith("s") and len(piece) > _MIN_INNER_LETTERS and not is_common(piece)
            sought = self._sought.get(piece[:-1]) if is_plural and text[start].isupper() else None
            return (
                Entity(start, end, sought.type, source=REPEAT) if sought and people.means_people(sought.type) else None
            )
        is_short = len(piece) < _MIN_INNER_LETTERS and piece.islower()
        if not is_common(piece) and not is_short:
            return Entity(start, end, sought.type, source=REPEAT)
        if any(beside.isalnum() or beside == MASK for beside in text[start - 1 : start] + text[end : end + 1]):
            return None
        may_be_word = is_common(piece) or len(piece) == 2
        is_word = may_be_word and not self._is_used_as_name(text, start, end, sought)
        return Entity(start, end, sought.type, source=COMMON_WORD if is_word else REPEAT)

    def _is_used_as_name(self, text: str, start: int, end: int, sought: Sought) -> bool:
        word = text[start:end]
        key = word.lower()
        if key in GRAMMAR:
            return word.isupper() and sought.case == Case.CAPITALS
        if sought.case == Case.ANY and not people.means_people(sought.type):
            return True
        if word.islower() and (sought.case != Case.ANY or _DETERMINER.match(text, 0, start)):
            return False
        if sought.case == Case.CAPITALS and not word.isupper():
            return False
        n_taken = self._n_taken[word]
        if self._n_read[word] - n_taken > max(_MAX_PASSED_OVER * n_taken, _FEW_TIMES):
            return False
        following = _NEXT_WORD.match(text, end)
        is_verb = following and following[1].lower() in OBJECT_OPENERS and _SENTENCE_START.match(text, 0, start)
        return not is_verb


def _tell_case(mention: str, type_name: str) -> Case:
    """A weak password is not sought as the word that it also is."""
    if type_name == "SECRET" or mention.isupper():
        return Case.CAPITALS
    return Case.ANY if mention.islower() else Case.CAPITALISED


def _is_coincidence(written: str, pieces: list[str], sought: Sought) -> bool:
    """Whether the words only happen to spell the string, as "the who" spells The Who, and "Brown will" Will Brown."""
    if sought.is_variant and _BREAK.search(written):
        return True
    if not all(len(piece) == 1 or is_common(piece) for piece in pieces):
        return False
    if sought.is_variant:
        return " " in written and not (written.istitle() or written.isupper())
    return written.islower() and sought.case != Case.ANY and not GRAMMAR.isdisjoint(pieces)


def _merge(old: Sought, new: Sought) -> Sought:
    """The first type stays, unless the string proves to be a person's name."""
    persons = {old.person, new.person} - {None}
    becomes_person = people.means_people(new.type) and not people.means_people(old.type)
    return Sought(
        type=new.type if becomes_person else old.type,
        case=min(old.case, new.case),
        person=SEVERAL if len(persons) > 1 else next(iter(persons), None),
        in_pieces=old.in_pieces or new.in_pieces,
        is_variant=old.is_variant and new.is_variant,
    )
