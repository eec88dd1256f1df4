"""Redaction of the passages of files, whatever their format, in bounded memory."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import BinaryIO

from evertag.documents.formats import registry
from evertag.documents.passages import Edits, File, Hint, JoinedText, Passage, Replacement, Unreadable
from evertag.redaction.near_misses import find_near_misses, find_unchosen
from evertag.redaction.redactor import Redactor, Removal
from evertag.redaction.report import Report
from evertag.redaction.screening import is_heading
from evertag.redaction.spreading import REPEAT
from evertag.redaction.stores import Recent, StoredClaims
from evertag.redaction.units import Unit, into_batches, read_units
from evertag.text.documents import Entity


@dataclass
class Counts:
    """What was done.

    Attributes:
        removed, unchosen: By type, the removals, and the mentions that were left since their type was not asked for.
        unread: The parts that could not be read, and were "dropped" or "kept".
    """

    removed: Counter[str] = field(default_factory=Counter)
    unchosen: Counter[str] = field(default_factory=Counter)
    unread: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Counts") -> None:
        self.removed += other.removed
        self.unchosen += other.unchosen
        self.unread += other.unread


class FileRedactor:
    """One run over files. Every file is given to `gather` before any is given to `write`.

    Args:
        drop_unreadable: Leave out the parts that cannot be read.
        keep_pictures: Pass the pictures that stand among text.
    """

    def __init__(
        self, redactor: Redactor, report: Report | None, *, drop_unreadable: bool, keep_pictures: bool
    ) -> None:
        self._redactor = redactor
        self._search = redactor.search
        self._report = report
        self._drop_unreadable = drop_unreadable
        self._keep_pictures = keep_pictures
        self._tagged = StoredClaims()  # by text, so that the model reads none twice
        self._claims = StoredClaims()  # by label and text
        self._gathered: Recent[list[Entity]] = Recent()
        self._settled: Recent[tuple[list[Entity], list[Removal]]] = Recent()

    def gather(self, file: File) -> Iterator[int]:
        """Yields, as it goes, how many more characters it has read."""
        for batch in into_batches(read_units(file)):
            self._gather_units(batch)
            yield sum(len(unit.joined.text) for unit in batch)

    def gather_name(self, name: Passage) -> None:
        """A file's or a folder's name. The model reads it with spaces between its words."""
        spaced = replace(name, text=name.text.replace("_", " ").replace("-", " "))
        self._gather_units([Unit(JoinedText([spaced]), "", Hint.PROSE), Unit(JoinedText([name]), "", Hint.STRING)])
        self._add_claims(name, self._claims_of(spaced))

    def _gather_units(self, units: Sequence[Unit]) -> None:
        for_model = dict.fromkeys(unit.joined.text for unit in units if self._is_for_model(unit))
        for document in self._search.tag([text for text in for_model if self._tagged.get(text) is None]):
            self._tagged.put(document.text, document.entities)
        for unit in units:
            self._gather_unit(unit)

    def _is_for_model(self, unit: Unit) -> bool:
        return unit.has_names and unit.hint is not Hint.STRING and self._search.needs_model(unit.joined.text)

    def _gather_unit(self, unit: Unit) -> None:
        text = unit.joined.text
        is_tagged = self._is_for_model(unit)
        layout = tuple((passage.label, len(passage.text)) for passage in unit.joined.passages)
        key = (text, layout, unit.before, unit.hint, unit.has_names, unit.is_heading)
        claims = self._gathered.get(key)
        if claims is None:
            claims = self._redactor.gather(text, self._find_claims(unit, is_tagged=is_tagged))
            self._gathered.put(key, text, claims)
            self._share_claims(unit.joined, claims)
        if is_tagged:
            self._redactor.note_reading(text, claims)

    def _find_claims(self, unit: Unit, *, is_tagged: bool) -> list[Entity]:
        text = unit.joined.text
        claims = self._search.match_forms(text, unit.before, names=unit.has_names)
        if is_tagged:
            tagged = self._tagged.get(text) or ()
            claims += (claim for claim in tagged if not (unit.is_heading and is_heading(claim, text)))
        elif unit.has_names:
            claims += self._search.match_rules(text)
        if unit.hint is Hint.NAME:
            claims += self._search.claim_as_name(text)
        return claims

    def _share_claims(self, joined: JoinedText, claims: Iterable[Entity]) -> None:
        shares: dict[Passage, list[Entity]] = {}
        for claim in claims:
            for passage, start, end in joined.split(claim.start, claim.end):
                share = Entity(start, end, claim.type, score=claim.score, source=claim.source)
                shares.setdefault(passage, []).append(share)
        for passage, of_passage in shares.items():
            self._add_claims(passage, of_passage)

    def _add_claims(self, passage: Passage, claims: Iterable[Entity]) -> None:
        old = self._claims_of(passage)
        united = {(claim.start, claim.end, claim.type): claim for claim in chain(claims, old)}
        if len(united) > len(old):
            self._claims.put(f"{passage.label}\0{passage.text}", united.values())

    def _claims_of(self, passage: Passage) -> list[Entity]:
        return self._claims.get(f"{passage.label}\0{passage.text}") or []

    def find_replacements(self, passage: Passage, counts: Counts) -> list[Replacement]:
        """What goes from a passage. It is counted, and entered in the report."""
        claims, removals = self._settle(passage)
        for removal in removals:
            counts.removed[removal.claim.type] += 1
        for claim in find_unchosen(self._redactor, passage.text, claims, removals):
            counts.unchosen[claim.type] += 1
        if self._report:
            for removal in removals:
                self._report.enter_removal(passage, removal)
            for entity, reason in find_near_misses(self._redactor, passage.text, claims, removals):
                self._report.enter_near_miss(passage, entity, reason)
        return [removal.as_replacement() for removal in removals]

    def _settle(self, passage: Passage) -> tuple[list[Entity], list[Removal]]:
        key = (passage.label, passage.text)
        settled = self._settled.get(key)
        if settled is None:
            claims = self._claims_of(passage)
            settled = claims, self._redactor.find_removals(passage.text, claims)
            self._settled.put(key, passage.text, settled)
        return settled

    def write(self, file: File, out: BinaryIO, counts: Counts) -> None:
        def drops(part: Unreadable) -> bool:
            action = "kept" if self._passes(part) else "dropped" if self._drop_unreadable else None
            if action:
                counts.unread[action] += 1
            if action and self._report:
                self._report.enter_unreadable(action, part)
            return action == "dropped"

        registry.write(file, Edits(partial(self.find_replacements, counts=counts), drops), out)

    def read_back(self, copy: File) -> Iterator[str]:
        """Each reason not to hand out a copy, with its place. None quotes what is left, since it may be logged."""
        checked: Recent[bool] = Recent()
        for part in registry.read_back(copy):
            if isinstance(part, Unreadable):
                if not self._passes(part):
                    yield f"{part} {_describe_options(part)}"
                continue
            if checked.get(part.text):
                continue
            left = [repeat for repeat in self._redactor.find_repeats(part.text) if repeat.source == REPEAT]
            checked.put(part.text, part.text, not left)
            if left and self._report:
                self._report.enter_leak(part, left[0])
            if left:
                yield f"{part.place}: still holds a {left[0].type} that was found. Delete it there in the original."

    def _passes(self, part: Unreadable) -> bool:
        return self._keep_pictures and part.picture and not part.main


def _describe_options(part: Unreadable) -> str:
    keeping = ", or --keep-pictures if it shows nothing private" if part.picture and not part.main else ""
    return f"Or pass --drop-unreadable to leave it out{keeping}."
