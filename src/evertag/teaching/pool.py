"""A project's sentences as the encoders see them: which are encoded so far, and what a model makes of those."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from evertag.encoder.arrays import widen
from evertag.encoder.companion import Companion
from evertag.encoder.states import States, name_states
from evertag.encoder.windows import Sentence
from evertag.learning.companions import choose_companion
from evertag.learning.pack_learner import layers_for_packs
from evertag.learning.sampler import head_words
from evertag.model.model import Model
from evertag.packs.candidates import candidates
from evertag.packs.pack import Pack
from evertag.tagging.finder import Wanted
from evertag.tagging.predictor import edges_of, entities_of
from evertag.teaching.cache import Cache, CacheLost
from evertag.teaching.device_lock import taking_turns
from evertag.teaching.project_file.sentence_table import SentenceTable
from evertag.text.documents import Document
from evertag.text.spans import Spans

SENTENCES_AT_ONCE = 200
"""How many are tagged from the cache in one go, which a waiting request may have to sit out."""
MOST_CACHE_BYTES = 5 * 10**9
"""The cache takes no more of the text past this. It is 17,000 sentences, which is over three rankings' worth."""
_FLOOR = 0.05  # a span that is less likely is not worth a question
_ENOUGH_TO_JUDGE = 500  # sentences, to tell the text's language and the length of its sentences
_WORDS_AT_ONCE = 1000  # so that their vectors stay in the processor's cache


class Candidate(NamedTuple):
    """A span of a sentence, and the probability that it is a mention."""

    start: int
    end: int
    probability: float


@dataclass(frozen=True)
class Encoders:
    """The cache of states, and the companion that the project's new packs read."""

    states: States
    companion: Companion | None


class Pool:
    """A project's sentences with their states.

    They are encoded in a shuffled order, so that any start of `encoded` is a fair sample of the text.
    Those that the cache has no room for are `left_out`, and are encoded anew whenever they are tagged.
    `companion` is as for `learn`. It is opened when the first sentence is encoded, since the default goes by the text.
    """

    def __init__(self, model: Model, sentences: SentenceTable, folder: Path, companion: str | None) -> None:
        encoder = model.checkpoint.encoder
        self.cache = Cache(folder, name_states(encoder, layers_for_packs(model), encoder.backend().precision))
        self.encoded: list[int] = []
        self.left_out: list[int] = []
        self._model = model
        self._sentences = sentences
        self._wanted_companion = companion
        self._encoders: Encoders | None = None
        self._split: dict[int, Sentence] = {}
        self._waiting: deque[int] = deque()
        self._seen_generation = 0
        self._seen_revision: object = None
        self._seen_removals = sentences.n_removals
        self._n_words = 0
        self._encoding = threading.Lock()
        self._opening = threading.Lock()

    def encoders(self, examples: Sequence[Document] = ()) -> Encoders:
        """`examples` stand in for the text, if the project has none yet."""
        with self._opening, taking_turns():
            if self._encoders is None:
                model = self._model
                companion = choose_companion(model, self._wanted_companion, self.first(_ENOUGH_TO_JUDGE) or examples)
                read = model.companion or companion
                states = States(model.checkpoint, layers_for_packs(model), companion=read, budget=0, store=self.cache)
                self._encoders = Encoders(states, companion)
            return self._encoders

    def first(self, n: int) -> list[Document]:
        """The start of the shuffled text, whether it is encoded or not."""
        return self._sentences.get([number for number, _ in islice(self._sentences.shuffled(), n)])

    def encode(self, n: int) -> bool:
        """Encode up to `n` more sentences. Return False if there were none."""
        with self._encoding, taking_turns():
            self._update_queue()
            if self._n_words and self._n_words * self.encoders().states.bytes_a_word >= MOST_CACHE_BYTES:
                self.left_out += self._waiting
                self._waiting.clear()
            numbers = list(islice(self._waiting, n))
            if not numbers:
                return False
            split = [self._model.splitter.annotated(sentence) for sentence in self._sentences.get(numbers)]
            self.encoders().states.fill(split)
            self._split.update(zip(numbers, split, strict=True))
            self._n_words += sum(len(sentence.words) for sentence in split)
            self.encoded += [self._waiting.popleft() for _ in numbers]
            return True

    def expected_bytes(self) -> int:
        """About what the cache will hold once all is encoded, going by the sentences so far."""
        lengths = [len(self._split[number].words) for number in self.encoded[:_ENOUGH_TO_JUDGE]]
        if not lengths:
            return 0
        n_words = sum(lengths) * len(self._sentences) // len(lengths)
        return min(n_words * self.encoders().states.bytes_a_word, MOST_CACHE_BYTES)

    def tag(self, model: Model, sentences: Sequence[Document]) -> list[Document]:
        """Tag them as the model will once it is saved. Nothing is written, so this works on a full disk."""
        split = [part for sentence in sentences for part in model.splitter.sentences(sentence)]
        if self._encoders and self._encoders.states.has(split):
            return _tag(model, sentences, self._encoders.states)
        return _tag(model, sentences, states=None)

    def tag_encoded(self, model: Model, numbers: Sequence[int]) -> Iterator[Document]:
        """Tag sentences that are encoded or left out, of which there may be many."""
        for start in range(0, len(numbers), SENTENCES_AT_ONCE):
            some = numbers[start : start + SENTENCES_AT_ONCE]
            are_kept = all(number in self._split for number in some)
            yield from _tag(model, self._sentences.get(some), self.encoders().states if are_kept else None)

    def candidates_of_each(self, packs: Sequence[Pack], numbers: Sequence[int]) -> list[dict[int, list[Candidate]]]:
        """For encoded sentences, the spans that each pack's scorer does not rule out, without overlaps."""
        found: list[dict[int, list[Candidate]]] = [{} for _ in packs]
        if not any(pack.scorer for pack in packs):
            return found
        for block in self._split_into_blocks(numbers):
            sentences = [self._split[number] for number in block]
            for pack, of_pack, spans in zip(packs, found, self._find(packs, sentences), strict=True):
                for index, entity in entities_of(spans.flat(), sentences, [pack.type]):
                    candidate = Candidate(entity.start, entity.end, probability=entity.score or 0)
                    of_pack.setdefault(block[index], []).append(candidate)
        return found

    def _update_queue(self) -> None:
        """Queue what was added to the project, forget what was removed, and queue all again if the cache was lost."""
        self.cache.notice_loss()
        generation = self.cache.generation
        revision = self._sentences.revision
        if (generation, revision) == (self._seen_generation, self._seen_revision):
            return
        n_removals = self._sentences.n_removals
        shuffled = [number for number, _ in self._sentences.shuffled()]
        # A new list tells its readers that what they made of the old one is out of date.
        if generation != self._seen_generation:
            self.encoded = []
            self._n_words = 0
        elif n_removals != self._seen_removals:
            present = set(shuffled)
            self.encoded = [number for number in self.encoded if number in present]
        done = set(self.encoded)
        self._waiting = deque(number for number in shuffled if number not in done)
        self.left_out = []
        self._seen_generation = generation
        self._seen_revision = revision
        self._seen_removals = n_removals

    def _split_into_blocks(self, numbers: Sequence[int]) -> Iterator[Sequence[int]]:
        """Each has sentences of like length, since the work on a block goes by its longest."""
        block: list[int] = []
        n_words = 0
        for number in sorted(numbers, key=lambda number: len(self._split[number].words)):
            block.append(number)
            n_words += len(self._split[number].words)
            if n_words >= _WORDS_AT_ONCE:
                yield block
                block = []
                n_words = 0
        if block:
            yield block

    @taking_turns()
    def _find(self, packs: Sequence[Pack], sentences: Sequence[Sentence]) -> list[Spans]:
        """The vectors are read once, for all the packs."""
        model = self._model
        states = self.encoders().states
        try:
            vectors = widen(states.pack_vectors(sentences))
        except CacheLost:  # Looking each sentence up beforehand would add a tenth to a ranking.
            states.fill(sentences)
            vectors = widen(states.pack_vectors(sentences))
        head = Spans.empty()
        if any(pack.corrects_head for pack in packs):
            head = model.finder.head(head_words(model, states, sentences), model.manifest.decoding)
        found = []
        for pack in packs:
            of_head = head.of_type(model.checkpoint.types.index(pack.type)) if pack.corrects_head else None
            if pack.scorer:
                found.append(candidates(pack.scorer, vectors, edges_of(sentences), _FLOOR, of_head))
            else:
                found.append(Spans.empty())
        return found


@taking_turns()
def _tag(model: Model, sentences: Sequence[Document], states: States | None) -> list[Document]:
    if not model.manifest.types:
        return [replace(sentence, entities=()) for sentence in sentences]
    return list(model.predictor(states).tag(sentences, Wanted(decoding=model.manifest.decoding)))
