"""Which of a model's claims are worth a removal. A wrong one is spread too, so it costs more here than in tagging."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import regex

from evertag.redaction import people
from evertag.redaction.lexicon import FIELD_NAMES, NOT_NAMES, is_common
from evertag.redaction.pieces import key_of, split
from evertag.text.documents import Entity

ORDINARY_PHRASE = "ordinary phrase"
"""The source of a MISC that has only common words, such as "Labor Day". It is removed only if MISC is asked for."""

_THINGS = ("ORG", "LOC", "MISC")
_LIKELY = 0.5
_LEAST_CHANCE_OF_COMMON_WORD = 0.1  # Any word with a capital has a slight chance of being a name.
_SIGN_OFF = regex.compile(r"(?<![^\n])(?:Best|Cheers|Love|Sincerely|Warmly),")
_SPEAKER = regex.compile(r"I['’]m ")
_LINE_OF_TWO_WORDS = regex.compile(r"\S++(?:[ ]\S++)++")


def screen(text: str, claims: Iterable[Entity]) -> Iterator[Entity]:
    """What the user's terms and patterns claim is never doubted."""
    for claim in claims:
        if claim.source in ("terms", "pattern"):
            yield claim
        elif people.means_people(claim.type):
            if (not is_guess(claim) or _may_be_name(claim)) and not _SIGN_OFF.match(text, claim.start, claim.end + 1):
                yield from _cut_into_names(text, claim)
        elif claim.type not in _THINGS:
            yield claim
        elif not _is_label(text, claim):
            is_ordinary = claim.type == "MISC" and all(map(is_common, split(claim.text)))
            yield replace(claim, source=ORDINARY_PHRASE) if is_ordinary else claim


def is_guess(claim: Entity) -> bool:
    """Whether it is a person's name that the model thinks less likely than not."""
    return people.means_people(claim.type) and claim.score is not None and claim.score < _LIKELY


def _may_be_name(guess: Entity) -> bool:
    key = key_of(guess.text)
    if len(key) < 2 or not key.isalpha() or key in NOT_NAMES:
        return False
    return not is_common(key) or (guess.text.istitle() and (guess.score or 0) >= _LEAST_CHANCE_OF_COMMON_WORD)


def _cut_into_names(text: str, claim: Entity) -> list[Entity]:
    """A model may take in the "I'm" before a name, or run two lines of a list together."""
    speaker = _SPEAKER.match(text, claim.start, claim.end - 1)
    start = speaker.end() if speaker else claim.start
    lines = list(_LINE_OF_TWO_WORDS.finditer(text, start, claim.end))
    is_list = len(lines) == text.count("\n", start, claim.end) + 1 and len(lines) > 1
    if is_list and (lines[0].start(), lines[-1].end()) == (start, claim.end):
        return [replace(claim, start=line.start(), end=line.end(), text=line[0]) for line in lines]
    return [replace(claim, start=start, text=text[start : claim.end])]


def is_heading(claim: Entity, text: str) -> bool:
    """Whether a claim on a column's heading only says what the column holds, as "Country" does."""
    is_guessed_thing = claim.type in _THINGS and claim.source not in ("terms", "pattern")
    return is_guessed_thing and is_common(text.strip().lower())


def _is_label(text: str, claim: Entity) -> bool:
    """Whether it names a field, as "SSN" and "Desk:" do."""
    key = key_of(claim.text)
    return key in FIELD_NAMES or (is_common(key) and text.startswith(":", claim.end))
