"""Redaction of texts, in two passes: gather what is claimed anywhere, then remove it everywhere."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from evertag.documents.passages import Replacement, replace_spans
from evertag.redaction import people
from evertag.redaction.markers import Markers
from evertag.redaction.pieces import MASK
from evertag.redaction.screening import is_guess
from evertag.redaction.search import Search
from evertag.redaction.spreading import REPEAT, FoundStrings
from evertag.text.cleaning import CleanText, clean
from evertag.text.documents import Entity


class Removal(NamedTuple):
    """A stretch to remove. `claim` gives its offsets and type, and the score and source of its chief claim."""

    claim: Entity
    marker: str

    def as_replacement(self) -> Replacement:
        return Replacement(self.claim.start, self.claim.end, self.marker)


class Redactor:
    """One run of redaction. Every text is given to `gather` before any is given to `find_removals`."""

    def __init__(self, search: Search, *, numbered: bool = False) -> None:
        self.search = search
        self.found = FoundStrings(search.type_names)
        self.markers = Markers(search.type_names, self.found, numbered=numbered)

    def gather(self, text: str, claims: Iterable[Entity]) -> list[Entity]:
        """Remember the strings that are claimed. Gives the claims back, with names widened and old markers spared."""
        self.markers.reserve(text)
        masked = self.markers.mask(text)
        claims = [part for claim in claims for part in _spare_markers(claim, masked)]
        claims = self._widen_names(text, self._drop_idle_guesses(text, claims))
        for claim in filter(self.search.takes, claims):
            mention = clean(text[claim.start : claim.end]).text
            self.found.add(mention, claim.type)
            if claim.type == "EMAIL" and self.search.person_type and (name := people.name_in_address(mention)):
                self.found.add(name, self.search.person_type)
        return claims

    def find_repeats(self, text: str) -> list[Entity]:
        """Where the strings recur that were gathered, each with the source that `FoundStrings.find` gives it."""
        view = clean(self.markers.mask(text))
        repeats = [_move_to_original(repeat, view) for repeat in self.found.find(view.text)]
        return self.search.drop_forbidden(text, repeats)

    def find_removals(self, text: str, claims: Iterable[Entity]) -> list[Removal]:
        """`claims` are the text's own, as `gather` gave them back."""
        repeats = [repeat for repeat in self.find_repeats(text) if repeat.source == REPEAT]
        taken = [*filter(self.search.takes, claims), *repeats]
        removals = []
        for start, end, chief in _unite(self._widen_names(text, taken) if repeats else taken):
            mention = text[start:end]
            type_name, marker = self.markers.choose(clean(mention).text, chief.type)
            removals.append(Removal(Entity(start, end, type_name, mention, chief.score, source=chief.source), marker))
        return removals

    def find_in_texts(self, texts: Sequence[str], tagged: Iterable[Sequence[Entity]]) -> list[list[Removal]]:
        """Both passes, for texts that are in memory. `tagged` is what `Search.tag` claims of each."""
        claims = []
        for text, entities in zip(texts, tagged, strict=True):
            claims.append(self.gather(text, [*entities, *self.search.match_forms(text, "", names=True)]))
            self.note_reading(text, claims[-1])
        return [self.find_removals(text, of_text) for text, of_text in zip(texts, claims, strict=True)]

    def find_in_text(self, text: str) -> list[Removal]:
        [tagged] = self.search.tag([text])
        return self.find_in_texts([text], [tagged.entities])[0]

    def note_reading(self, text: str, claims: Iterable[Entity]) -> None:
        if self.search.runs_model:
            self.found.note_reading(text, list(filter(self.search.takes, claims)))

    def _drop_idle_guesses(self, text: str, claims: list[Entity]) -> list[Entity]:
        """A word that goes anyway, as a company or a town, is not made a person for a slight chance of being one."""
        if not any(map(is_guess, claims)):
            return claims
        taken = self._cover_others(text, claims)
        return [claim for claim in claims if not is_guess(claim) or taken.find(0, claim.start, claim.end) >= 0]

    def _cover_others(self, text: str, claims: Iterable[Entity]) -> bytearray:
        """The characters that go as something other than a person."""
        return cover(len(text), (one for one in claims if self.search.takes(one) and not people.means_people(one.type)))

    def _widen_names(self, text: str, claims: list[Entity]) -> list[Entity]:
        """A term or a pattern says itself how far it reaches."""
        names = [one for one in claims if people.means_people(one.type) and one.source not in ("terms", "pattern")]
        if not names or not self.search.runs_model:
            return claims
        taken = self._cover_others(text, claims)
        wider = []
        for name in filter(self.search.takes, names):
            start, end = people.widen(text, name.start, name.end, taken)
            if (start, end) != (name.start, name.end):
                wider.append(replace(name, start=start, end=end))
        return [*claims, *self.search.drop_forbidden(text, wider)]


def apply_removals(text: str, removals: Iterable[Removal]) -> str:
    return replace_spans(text, (removal.as_replacement() for removal in removals))


def cover(length: int, entities: Iterable[Entity]) -> bytearray:
    """For each character of a text, whether it lies in one of the entities."""
    covered = bytearray(length)
    for entity in entities:
        covered[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
    return covered


def _move_to_original(entity: Entity, view: CleanText) -> Entity:
    if not view.edits:
        return entity
    start, end = view.original_span(entity.start, entity.end)
    return replace(entity, start=start, end=end)


def _spare_markers(claim: Entity, masked: str) -> Iterator[Entity]:
    """The parts of a claim that lie outside the markers of an earlier run."""
    parts = masked[claim.start : claim.end].split(MASK)
    if len(parts) == 1:
        yield claim
        return
    position = claim.start
    for part in parts:
        if any(map(str.isalnum, part)):
            yield replace(claim, start=position + len(part) - len(part.lstrip()), end=position + len(part.rstrip()))
        position += len(part) + 1


def _unite(claims: Iterable[Entity]) -> Iterator[tuple[int, int, Entity]]:
    """Claims that overlap become one stretch. Its chief claim is the longest, or the surest among equals."""
    groups: list[list[Entity]] = []
    ends: list[int] = []
    for claim in sorted(claims, key=lambda claim: claim.start):
        if ends and claim.start < ends[-1]:
            groups[-1].append(claim)
            ends[-1] = max(ends[-1], claim.end)
        else:
            groups.append([claim])
            ends.append(claim.end)
    for group, end in zip(groups, ends, strict=True):
        chief = max(group, key=lambda claim: (claim.end - claim.start, claim.score or 0))
        yield group[0].start, end, chief
