"""A project's sentences as the encoders see them: which are encoded so far, and what a model makes of those."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch

from evertag.encoder.companion_network import Companion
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
from evertag.teaching.cache import Cache
from evertag.teaching.device_lock import taking_turns
from evertag.teaching.project_file.sentence_table import SentenceTable
from evertag.text.documents import Document
from evertag.text.spans import Spans

SENTENCES_AT_ONCE = 200
"""How many are tagged from the cache in one go, which a waiting request may have to sit out."""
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
    `companion` is as for `learn`. It is opened when the first sentence is encoded, since the default goes by the text.
    """

    def __init__(self, model: Model, sentences: SentenceTable, folder: Path, companion: str | None) -> None:
        self.cache = Cache(folder, name_states(model.network, layers_for_packs(model), "fp32"))
        self.encoded: list[int] = []
        self._model = model
        self._sentences = sentences
        self._wanted_companion = companion
        self._encoders: Encoders | None = None
        self._split: dict[int, Sentence] = {}
        self._waiting: deque[int] = deque()
        self._seen_generation = 0
        self._n_seen = 0
        self._encoding = threading.Lock()
        self._opening = threading.Lock()

    def encoders(self, examples: Sequence[Document] = ()) -> Encoders:
        """`examples` stand in for the text, if the project has none yet."""
        with self._opening, taking_turns():
            if self._encoders is None:
                model = self._model
                companion = choose_companion(model, self._wanted_companion, self.first(_ENOUGH_TO_JUDGE) or examples)
                read = model.companion or companion
                states = States(model.network, layers_for_packs(model), companion=read, budget=0, store=self.cache)
                self._encoders = Encoders(states, companion)
            return self._encoders

    def first(self, n: int) -> list[Document]:
        """The start of the shuffled text, whether it is encoded or not."""
        return self._sentences.get([number for number, _ in islice(self._sentences.shuffled(), n)])

    def encode(self, n: int) -> bool:
        """Encode up to `n` more sentences. Return False if there were none."""
        with self._encoding, taking_turns():
            self._update_queue()
            numbers = list(islice(self._waiting, n))
            if not numbers:
                return False
            split = [self._model.splitter.annotated(sentence) for sentence in self._sentences.get(numbers)]
            self.encoders().states.fill(split)
            self._split.update(zip(numbers, split, strict=True))
            self.encoded += [self._waiting.popleft() for _ in numbers]
            return True

    def expected_bytes(self) -> int:
        """About what the cache will hold once all is encoded, going by the sentences so far."""
        lengths = [len(self._split[number].words) for number in self.encoded[:_ENOUGH_TO_JUDGE]]
        if not lengths:
            return 0
        return self.encoders().states.bytes_a_word * sum(lengths) * len(self._sentences) // len(lengths)

    def tag(self, model: Model, sentences: Sequence[Document]) -> list[Document]:
        """Tag them as the model will once it is saved. Nothing is written, so this works on a full disk."""
        split = [part for sentence in sentences for part in model.splitter.sentences(sentence)]
        if self._encoders and self._encoders.states.has(split):
            return _tag(model, sentences, self._encoders.states)
        return _tag(model, sentences, states=None)

    def tag_encoded(self, model: Model, numbers: Sequence[int]) -> Iterator[Document]:
        """Tag encoded sentences, of which there may be many."""
        for start in range(0, len(numbers), SENTENCES_AT_ONCE):
            some = self._sentences.get(numbers[start : start + SENTENCES_AT_ONCE])
            yield from _tag(model, some, self.encoders().states)

    def candidates(self, pack: Pack, numbers: Sequence[int]) -> dict[int, list[Candidate]]:
        """For encoded sentences, the spans that the pack's scorer does not rule out, without overlaps."""
        found: dict[int, list[Candidate]] = {}
        if pack.scorer is None:
            return found
        for block in self._split_into_blocks(numbers):
            sentences = [self._split[number] for number in block]
            spans = self._find(pack, sentences).flat()
            for index, entity in entities_of(spans, sentences, [pack.type]):
                candidate = Candidate(entity.start, entity.end, probability=entity.score or 0)
                found.setdefault(block[index], []).append(candidate)
        return found

    def _update_queue(self) -> None:
        """Queue what was added to the project, and all again if the cache was lost."""
        self.cache.notice_loss()
        generation = self.cache.generation
        n_sentences = len(self._sentences)
        if generation != self._seen_generation:
            self.encoded = []
        elif n_sentences == self._n_seen:
            return
        done = set(self.encoded)
        self._waiting = deque(number for number, _ in self._sentences.shuffled() if number not in done)
        self._seen_generation = generation
        self._n_seen = n_sentences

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
    def _find(self, pack: Pack, sentences: Sequence[Sentence]) -> Spans:
        assert pack.scorer
        model = self._model
        states = self.encoders().states
        states.fill(sentences)
        head = None
        if pack.corrects_head:
            head = model.finder.head(head_words(model, states, sentences), model.manifest.decoding)
            head = head.of_type(model.network.types.index(pack.type))
        # PyTorch widens float16 several times as fast as NumPy does.
        vectors = torch.from_numpy(states.pack_vectors(sentences)).float().numpy()
        return candidates(pack.scorer, vectors, edges_of(sentences), _FLOOR, head)


@taking_turns()
def _tag(model: Model, sentences: Sequence[Document], states: States | None) -> list[Document]:
    if not model.manifest.types:
        return [replace(sentence, entities=()) for sentence in sentences]
    return list(model.predictor(states).tag(sentences, Wanted(decoding=model.manifest.decoding)))
