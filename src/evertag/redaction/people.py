"""People's names: which types are names, how far one reaches, and its parts."""

import re
from dataclasses import dataclass
from functools import cache

import regex

from evertag.redaction.lexicon import GRAMMAR, NOT_NAMES, PARTICLES, TITLES, is_common
from evertag.redaction.pieces import key_of
from evertag.text.documents import Span

_ANYBODY = re.compile(r"per|pers|persons?|people|(?:person|full)?name")
_SOMEBODY = re.compile(
    r"person.*|(?:first|last|given|family|sur)name"
    r"|(?:patient|doctor|customer|client|employee|staff|author|student|candidate|witness|contact)s?(?:name)?"
)

WORD = r"\p{L}[\p{L}\p{M}]{0,40}+(?:['-](?!s\b)\p{L}[\p{L}\p{M}]{0,40}+){0,3}+"
_WORDS = regex.compile(rf"{WORD}(?:'s\b)?")
_NEXT_WORD = regex.compile(rf"(?:(?<=\b\p{{Lu}})\.)?[ ]({WORD})(?![\w@])")
_PREVIOUS_WORD = regex.compile(r"(?r)(?<![\w@.'-])(\p{Lu}(?=\.)|\p{L}[\p{L}\p{M}'-]{0,40})(?:(?<=\b\p{Lu})\.)?[ ]")
_NUMERAL = regex.compile(r" (?:II|III|IV|VI{1,3}|ii|iii|iv|Jr|jr)\b")
MAX_WORDS = 5  # of one name

_MAILBOX = regex.compile(r"(\p{L}{2,})[._](?:\p{L}[._])?(\p{L}{2,})[0-9]*@")


@cache
def means_anybody(type_name: str) -> bool:
    """Whether a type is that of all people, such as PER. A greeting says nothing of who is a PATIENT."""
    return _ANYBODY.fullmatch(key_of(type_name)) is not None


@cache
def means_people(type_name: str) -> bool:
    return means_anybody(type_name) or _SOMEBODY.fullmatch(key_of(type_name)) is not None


def name_in_address(address: str) -> str | None:
    """The name that an address such as `tova.lindqvist@` spells."""
    match = _MAILBOX.match(address)
    if not match:
        return None
    keys = {key_of(word) for word in match.groups()}
    return " ".join(match.groups()).title() if keys.isdisjoint(NOT_NAMES) and not all(map(is_common, keys)) else None


def widen(text: str, start: int, end: int, taken: bytearray) -> Span:
    """A name with the initials and the unknown capitalised words beside it, unless those are `taken`."""
    position = end
    for _ in range(MAX_WORDS):
        word = _NEXT_WORD.match(text, position)
        if not word or taken[word.start(1)] or not _may_join(word[1]):
            break
        position = word.end()
        if _is_name_word(word[1]) or (text.startswith(".", position) and word[1] not in PARTICLES | {"I"}):
            end = position
    if numeral := _NUMERAL.match(text, end):
        end = numeral.end()
    position = start
    for _ in range(MAX_WORDS):
        word = _PREVIOUS_WORD.match(text, 0, position)
        if not word or taken[word.start()] or not _may_join(word[1]):
            break
        position = word.start()
        if _is_name_word(word[1]) or word[0].endswith(". "):
            start = position
    return start, end


def _may_join(word: str) -> bool:
    return word in PARTICLES or (len(word) == 1 and word.isupper()) or _is_name_word(word)


def _is_name_word(word: str) -> bool:
    parts = [key_of(part) for part in word.removesuffix("'s").split("-")]
    return word[0].isupper() and not word.isupper() and not all(map(is_common, parts)) and "'" not in word[2:]


@dataclass(frozen=True)
class Name:
    """A person's name, given names first, without titles.

    Attributes:
        words: Initials are among them. Particles such as "van" are not.
    """

    words: tuple[str, ...]

    @classmethod
    def parse(cls, mention: str) -> "Name":
        surname, _, given = mention.partition(",")
        words = [word.removesuffix("'s") for word in _WORDS.findall(f"{given} {surname}")]
        return cls(tuple(word for word in words if _belongs_in_name(word)))

    @property
    def person(self) -> str | None:
        """What stays the same in `Anna M. Bergman` and `Bergman Anna`. One word does not tell who is meant."""
        keys = [key for key in map(key_of, self.words) if len(key) > 1]
        return " ".join(sorted((keys[0], keys[-1]))) if len(keys) > 1 else None

    def parts(self) -> set[str]:
        """Each word, and each half of a double name."""
        parts = {*self.words, *(half for word in self.words for half in word.split("-"))}
        return {part for part in parts if key_of(part) not in NOT_NAMES}

    def variants(self) -> list[str]:
        """Other ways to write the whole name."""
        if len(self.words) < 2 or len(self.words[-1]) < 2:
            return []
        first = self.words[0]
        last = self.words[-1]
        return [f"{first} {last}", f"{last} {first}", f"{first[0]} {last}"]


def _belongs_in_name(word: str) -> bool:
    key = key_of(word)
    return key not in TITLES and not (word.islower() and (key in PARTICLES or key in GRAMMAR))
