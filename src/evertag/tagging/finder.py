"""From what the encoder says of some words to their entities: the head's first, and then the packs'."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evertag.encoder.backend import HiddenLayers
from evertag.packs.arbiter import Arbiter
from evertag.packs.layout import layers_for
from evertag.packs.pack import Pack
from evertag.rescoring.decoding import ON_THE_TRUNK, Words, decode, softmax
from evertag.rescoring.discriminant import Discriminant
from evertag.rescoring.span_scorers import Scorers, rescore
from evertag.rules.identifiers import find_identifiers
from evertag.rules.matching import Overlaps, Ruling
from evertag.tagging.mending import mend_names
from evertag.text.cleaning import clean
from evertag.text.documents import Document, Entity
from evertag.text.spans import Spans, sentence_of

# Of a doubtful word. Lower, and far more ordinary words than names are taken.
_LEAST_CHANCE = 0.005


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What a caller asks for. `Tagger.tag` describes the fields that it takes.

    Attributes:
        identifiers: The built-in identifiers to find too.
        doubtful: Of these types, a checkpoint also gives each word that has only some chance of being one.
    """

    decoding: str
    threshold: float = 0.0
    types: Collection[str] | None = None
    overlaps: Overlaps = False
    identifiers: Collection[str] = ()
    doubtful: Collection[str] = ()


@dataclass(frozen=True)
class Finder:
    """All of a model that comes after its encoders: the head's decoding, the packs and their rules.

    Attributes:
        span_layer: The depth whose states `discriminant` and `scorers` read, if the head was fine-tuned.
        mends: Whether names that the head breaks are mended. One that was only trained on evertag's words breaks none.
    """

    head_types: tuple[str, ...]
    span_layer: int | None
    discriminant: Discriminant
    scorers: Scorers
    packs: Sequence[Pack] = ()
    mends: bool = True

    @cached_property
    def types(self) -> tuple[str, ...]:
        """By the positions that spans give. The head's come first."""
        return (*self.head_types, *(pack.type for pack in self.packs if not pack.corrects_head))

    @cached_property
    def learned_types(self) -> tuple[str, ...]:
        """Those that are not only rules."""
        return (*self.head_types, *(pack.type for pack in self.packs if pack.scorer and not pack.corrects_head))

    @cached_property
    def reads_companion(self) -> bool:
        return any(pack.companion for pack in self.packs)

    @cached_property
    def arbiter(self) -> Arbiter:
        packs = {self.types.index(pack.type): pack for pack in self.packs}
        scorers = {i: pack.scorer for i, pack in packs.items() if pack.scorer}
        thresholds = {i: pack.threshold for i, pack in packs.items() if pack.threshold is not None}
        return Arbiter(scorers, thresholds)

    @cached_property
    def ruling(self) -> Ruling:
        return Ruling({pack.type: pack.rules for pack in self.packs})

    def narrow(self, wanted: Wanted) -> "Finder":
        """Leave out the head and the scorers where they cannot change what is wanted."""
        if wanted.types is None:
            return self
        if wanted.overlaps:
            packs = [pack for pack in self.packs if pack.type in wanted.types]
            needs_head = any(name in wanted.types for name in self.head_types)
            return replace(self, packs=packs) if needs_head else self._drop_head(packs)
        # Learned types compete for words. Rules beat them all, and ask them only to settle a tie with another rule.
        with_rules = {pack.type for pack in self.packs if pack.rules.terms or pack.rules.patterns}
        needs_learned = any(name in wanted.types or name in with_rules for name in self.learned_types)
        return self if needs_learned else self._drop_head(packs=())

    def hidden_layers(self, decodings: Collection[str] = ON_THE_TRUNK) -> HiddenLayers:
        """What must be read of the checkpoint, to tag with any of those decodings."""
        pack_layers = next((layers_for(pack.encoder.n_layers) for pack in self.packs if pack.scorer), ())
        span_layer = self.span_layer if set(decodings).intersection(ON_THE_TRUNK) else None
        return HiddenLayers(span_layer, pack_layers, head=bool(self.head_types))

    def head(self, words: Words, decoding: str) -> Spans:
        """What the checkpoint finds alone."""
        if not self.head_types:
            return Spans.empty()
        if decoding == "spans" and self.scorers.known.any():
            spans = rescore(words, self.discriminant, self.scorers)
        else:
            spans = decode(words, decoding, self.discriminant)
        return mend_names(spans, words, adopted=~self.scorers.known) if self.mends else spans

    def find(self, words: Words, wanted: Wanted) -> Spans:
        """The learned entities, before any rule."""
        head = self.head(words, wanted.decoding)
        if wanted.doubtful and self.head_types:
            head = Spans.joined([head, *self._find_doubtful(words, head, wanted.doubtful)]).in_order()
        if not self.packs:
            return head
        overlaps = bool(wanted.overlaps)
        states = np.empty((words.edges[-1], 0), np.float32) if words.states is None else words.states
        found = self.arbiter.find(states, words.edges, head, overlaps=overlaps)
        crossing_types = [self.types.index(pack.type) for pack in self.packs if pack.crosses_items]
        if not crossing_types or words.item_starts is None or not len(words.item_starts):
            return found

        # Those types get a second look, in which a list or a row of cells is one sentence.
        wide = self.arbiter.find(states, np.setdiff1d(words.edges, words.item_starts), head, overlaps=overlaps)
        crosses = sentence_of(words.edges, wide.firsts) < sentence_of(words.edges, wide.stops - 1)
        wide = wide.select(crosses & np.isin(wide.types, crossing_types))
        displaced = np.zeros(len(found.firsts), bool)
        for position in crossing_types:
            touched = found.touch(wide.of_type(position).words(len(states)))
            displaced |= touched & (found.types == position) if overlaps else touched
        return Spans.joined([wide, found.select(~displaced)]).in_order()

    def _find_doubtful(self, words: Words, head: Spans, types: Collection[str]) -> Iterator[Spans]:
        """A type that was taught, corrected or tuned has its threshold already."""
        settled = {pack.type for pack in self.packs if pack.scorer or pack.threshold is not None}
        probabilities = softmax(words.logits)
        for position, name in enumerate(self.head_types):
            if name in types and name not in settled and not self.scorers.known[position]:
                chances = probabilities[:, 2 * position + 1] + probabilities[:, 2 * position + 2]
                rows = np.flatnonzero((chances >= _LEAST_CHANCE) & ~head.of_type(position).words(len(chances)))
                yield Spans(firsts=rows, stops=rows + 1, types=np.full(len(rows), position), scores=chances[rows])

    def finish(self, document: Document, wanted: Wanted) -> Document:
        """From a document with the learned entities to the caller's answer."""
        entities = self.ruling.apply(document, overlaps=wanted.overlaps).entities
        if wanted.identifiers:
            entities = tuple(add_identifiers(document.text, entities, wanted.identifiers, overlaps=wanted.overlaps))
        chosen = (entity for entity in entities if wanted.types is None or entity.type in wanted.types)
        return replace(document, entities=tuple(entity for entity in chosen if (entity.score or 0) >= wanted.threshold))

    def _drop_head(self, packs: Sequence[Pack]) -> "Finder":
        return replace(self, head_types=(), span_layer=None, packs=packs)


def add_identifiers(
    text: str, entities: Sequence[Entity], types: Collection[str], *, overlaps: Overlaps
) -> list[Entity]:
    """Unless entities may overlap, an identifier displaces what the model found in it, as any pattern does."""
    view = clean(text)
    taken = bytearray(len(text))
    found = []
    for identifier in find_identifiers(view.text, types):
        start, end = view.original_span(identifier.start, identifier.end)
        if overlaps or taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            found.append(replace(identifier, start=start, end=end, text=text[start:end]))
    kept = (entity for entity in entities if overlaps or taken.find(1, entity.start, entity.end) < 0)
    return sorted([*kept, *found], key=lambda entity: (entity.start, -entity.end, entity.type))
