"""What the model, its rules, the built-in identifiers and the cues each claim of a text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import regex

from evertag.redaction import people
from evertag.redaction.lexicon import NOT_NAMES
from evertag.redaction.name_cues import find_cued_names
from evertag.redaction.pieces import PIECE, split
from evertag.redaction.screening import ORDINARY_PHRASE, screen
from evertag.rules import identifiers
from evertag.rules.matching import Ruling
from evertag.rules.rule_set import Rules
from evertag.tagging.finder import Wanted
from evertag.tagging.predictor import Predictor
from evertag.text.cleaning import clean
from evertag.text.documents import Document, Entity

CUE = "cue"
"""The source of a name that is told by its place, as after "Dear"."""

_LETTER = regex.compile(r"\p{L}")
_PLAIN_NUMBER = regex.compile(r"\s*[-+]?[\d.,]*%?\s*")
_MIN_TELLING_DIGITS = 7  # Only its label, and not its digits, can make a shorter number an identifier.
_NAME_TYPES = frozenset(("PER", "PERSON", "ORG", "LOC", "MISC"))  # None is ever written without a letter.


@dataclass(frozen=True, eq=False)
class _Claiming:
    """Gives the claims of the model and its rules. Two are equal if they claim alike, so a server can batch them."""

    predictor: Predictor
    wanted: Wanted

    def __call__(self, documents: Iterable[Document | str]) -> Iterator[Document]:
        given = (Document(one) if isinstance(one, str) else one for one in documents)
        for document in self.predictor.tag(given, self.wanted):
            yield replace(document, entities=tuple(screen(document.text, document.entities)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Claiming) and self.predictor is other.predictor and self.wanted == other.wanted


class Search:
    """The types that a redaction removes, and every way of finding them.

    Other types are found too, where that costs nothing, so that what is left can be told.

    Args:
        wanted: Its `types` are by default all the model's, and the built-in identifiers.
    """

    def __init__(self, predictor: Predictor, wanted: Wanted) -> None:
        finder = predictor.finder
        self.type_names = tuple(dict.fromkeys((*finder.types, *identifiers.TYPES)))
        self.types = tuple(name for name in self.type_names if wanted.types is None or name in wanted.types)
        self.person_type = next(filter(people.means_anybody, (t for t in finder.types if t in self.types)), None)
        learned = [name for name in finder.learned_types if name in self.types]
        self.runs_model = bool(learned)
        self._reads_figures = not _NAME_TYPES.issuperset(learned)
        self._finder = finder
        self._spares_ordinary_phrases = wanted.types is None
        self._threshold = wanted.threshold
        self._wanted = Wanted(
            decoding=wanted.decoding,
            types=(*self.types, *(finder.head_types if set(learned) & set(finder.head_types) else ())),
            overlaps="all",
            doubtful=tuple(filter(people.means_people, learned)),
        )
        self.tag = _Claiming(predictor, self._wanted)
        self._never = Ruling({pack.type: Rules(never=pack.rules.never) for pack in finder.packs})
        self._has_never = any(pack.rules.never for pack in finder.packs)
        self._rules = [pack.rules for pack in finder.packs]

    def takes(self, claim: Entity) -> bool:
        return self.reason_to_leave(claim) is None

    def reason_to_leave(self, claim: Entity) -> str | None:
        if claim.type not in self.types:
            return "its type was not asked for"
        if claim.score is not None and claim.score < self._threshold:
            return "it scores under the threshold"
        if claim.source == ORDINARY_PHRASE and self._spares_ordinary_phrases:
            return "it has only common words"
        return None

    def needs_model(self, text: str) -> bool:
        if not self.runs_model:
            return False
        return bool(_LETTER.search(text)) or (self._reads_figures and not _PLAIN_NUMBER.fullmatch(text))

    def match_rules(self, text: str) -> Sequence[Entity]:
        """The claims of the rules alone."""
        if text.isdigit() and not self._rules_match_numbers:
            return ()
        return self._finder.ruling.apply(Document(text), overlaps="all").entities

    @cached_property
    def _rules_match_numbers(self) -> bool:
        return any(rules.patterns or not all(map(_LETTER.search, rules.terms)) for rules in self._rules)

    def match_forms(self, text: str, before: str, *, names: bool) -> list[Entity]:
        """The identifiers, and with `names` the cued names. `before` is the label or the line before the text."""
        if text.isdigit() and len(text) < _MIN_TELLING_DIGITS:
            return self.drop_forbidden(text, _match_short_number(len(text), before))
        return self.drop_forbidden(text, _match_forms(text, before, self.person_type if names else None))

    def claim_as_name(self, text: str) -> list[Entity]:
        """The claim on a text that stands where a name does, unless it is only "Unknown" or "Support Team"."""
        if not self.person_type or not _LETTER.search(text) or NOT_NAMES.issuperset(split(text)):
            return []
        start = len(text) - len(text.lstrip())
        return self.drop_forbidden(text, [Entity(start, len(text.rstrip()), self.person_type, source=CUE)])

    def drop_forbidden(self, text: str, claims: Sequence[Entity]) -> list[Entity]:
        """Without the claims that the model's never strings rule out."""
        if not self._has_never or not claims:
            return list(claims)
        allowed = self._never.apply(Document(text, tuple(claims)), overlaps="all").entities
        spans = {(entity.start, entity.end, entity.type) for entity in allowed}
        return [claim for claim in claims if (claim.start, claim.end, claim.type) in spans]


@lru_cache(maxsize=4096)
def _spell_label(label: str) -> str:
    return " ".join(PIECE.findall(label))


def introduce(label: str) -> str:
    """A column's heading or a key, as it would stand before its value in a text."""
    return f"{_spell_label(label)}: "


@lru_cache(maxsize=4096)
def _match_short_number(n_digits: int, before: str) -> tuple[Entity, ...]:
    return tuple(_match_forms("1" * n_digits, before, None))


def _match_forms(text: str, before: str, person_type: str | None) -> list[Entity]:
    view = clean(before + text)
    found = identifiers.find_identifiers(view.text)
    if person_type:
        found += (Entity(start, end, person_type, source=CUE) for start, end in find_cued_names(view.text))
    claims = []
    for entity in found:
        start, end = view.original_span(entity.start, entity.end)
        if end > len(before):
            claims.append(replace(entity, start=max(start - len(before), 0), end=end - len(before)))
    return claims
