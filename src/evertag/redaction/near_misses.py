"""What a redaction leaves that a person should look at."""

from collections.abc import Iterator, Sequence

import regex

from evertag.redaction.lexicon import is_common
from evertag.redaction.pieces import key_of
from evertag.redaction.redactor import Redactor, Removal, cover
from evertag.text.documents import Entity

_CAPITALISED = regex.compile(r"\b\p{Lu}\p{Ll}{2,}+\b")
_LONG_NUMBER = regex.compile(r"(?<![\d.-])(?!\d{4}-\d\d-\d\d)\d(?:[ -]?\d){6,}+")


def find_unchosen(redactor: Redactor, text: str, claims: Sequence[Entity], removals: Sequence[Removal]) -> list[Entity]:
    """The claims of types that were not asked for, unless they go with something else."""
    unchosen = [claim for claim in claims if claim.type not in redactor.search.types]
    if not unchosen:
        return []
    covered = cover(len(text), (removal.claim for removal in removals))
    return [claim for claim in unchosen if covered.find(0, claim.start, claim.end) >= 0]


def find_near_misses(
    redactor: Redactor, text: str, claims: Sequence[Entity], removals: Sequence[Removal]
) -> Iterator[tuple[Entity, str]]:
    """Each with the reason that it was left. No word is given twice."""
    covered = cover(len(text), (removal.claim for removal in removals))
    for entity, reason in _list_suspects(redactor, text, claims):
        if covered.find(0, entity.start, entity.end) >= 0:
            covered[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
            yield entity, reason


def _list_suspects(redactor: Redactor, text: str, claims: Sequence[Entity]) -> Iterator[tuple[Entity, str]]:
    for claim in claims:
        if reason := redactor.search.reason_to_leave(claim):
            yield claim, reason
    for repeat in redactor.find_repeats(text):
        yield repeat, "it is a name elsewhere, and seems an ordinary word here"
    for match in _CAPITALISED.finditer(text):
        if not is_common(key_of(match[0])):
            yield Entity(match.start(), match.end(), ""), "it is a rare word with a capital"
    for match in _LONG_NUMBER.finditer(text):
        yield Entity(match.start(), match.end(), ""), "it is a long number of no known kind"
