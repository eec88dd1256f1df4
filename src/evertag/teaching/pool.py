"""A project's sentences as the encoder sees them: which are encoded so far, and what a model makes of those."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from evertag.data.documents import Document
from evertag.encoder.backend import Taps
from evertag.encoder.states import States
from evertag.encoder.windows import Window
from evertag.learning.pack_learner import pack_taps
from evertag.packs.arbiter import candidates
from evertag.packs.pack import Pack
from evertag.packs.spans import Spans, sentence_of
from evertag.storage.model import Model
from evertag.tagging.decoding import Words
from evertag.tagging.finder import Wanted
from evertag.teaching.cache import Cache
from evertag.teaching.sentences import Sentences

Candidate = tuple[int, int, float]
"""Offsets into a sentence, and the probability that it is a mention."""
SENTENCES_AT_ONCE = 200
_FLOOR = 0.05
_ENOUGH_TO_JUDGE = 1000
_WORDS_AT_ONCE = 1000  # so that their vectors stay in the processor's cache


class Pool:
    """`encoded` grows in shuffled order, so that any start of it is a fair sample of the text."""

    def __init__(self, model: Model, sentences: Sentences, folder: Path) -> None:
        self._model, self._sentences, self._lock = model, sentences, threading.Lock()

        def opened(name: str) -> Cache:
            self.cache = Cache(folder, name)
            return self.cache

        self.states = States(model.network, pack_taps(model), budget=0, store=opened)
        self.encoded: list[int] = []
        self._windows: dict[int, tuple[Window, ...]] = {}
        self._words: dict[int, np.ndarray] = {}
        self._waiting: deque[int] = deque()
        self._seen = (0, 0)

    def encode(self, n: int) -> bool:
        """Up to `n` more sentences. False if there were none."""
        with self._lock:
            self._take_stock()
            numbers = [self._waiting[i] for i in range(min(n, len(self._waiting)))]
            split = [self._model.splitter.annotated(one) for one in self._sentences.get(numbers)]
            self.states.fill([window for one in split for window in one.windows])
            for number, one in zip(numbers, split, strict=True):
                self._windows[number], self._words[number] = one.windows, np.array(one.words, np.int32)
            self.encoded += [self._waiting.popleft() for _ in numbers]
            return bool(numbers)

    def expected_bytes(self) -> int:
        """About what the cache will hold once all is encoded, going by the sentences so far."""
        lengths = [len(self._words[number]) for number in self.encoded[:_ENOUGH_TO_JUDGE]]
        a_word = (len(self.states.taps.depths) + 1) * self._model.network.head.in_features * np.float16().nbytes
        return a_word * sum(lengths) * len(self._sentences) // max(len(lengths), 1)

    def _take_stock(self) -> None:
        self.cache.notice_loss()
        now = (self.cache.generation, len(self._sentences))
        if now != self._seen:
            if now[0] != self._seen[0]:
                self.encoded = []
            done = set(self.encoded)
            self._waiting, self._seen = deque(n for n, _ in self._sentences.shuffled() if n not in done), now

    def tagged(self, model: Model, sentences: Sequence[Document]) -> list[Document]:
        """As the model tags them once saved. Nothing is written, so this works on a full disk."""
        cached = all(w in self.states for one in sentences for s in model.splitter.sentences(one) for w in s.windows)
        return _tagged(model, sentences, self.states if cached else None)

    def tagged_from_cache(self, model: Model, numbers: Sequence[int]) -> Iterator[Document]:
        """The same for encoded sentences, of which there may be many."""
        for start in range(0, len(numbers), SENTENCES_AT_ONCE):
            yield from _tagged(model, self._sentences.get(numbers[start : start + SENTENCES_AT_ONCE]), self.states)

    def candidates(self, pack: Pack, numbers: Sequence[int]) -> dict[int, list[Candidate]]:
        """For encoded sentences, the spans that the pack's scorer does not rule out, without overlaps."""
        found: dict[int, list[Candidate]] = {}
        for some in self._blocks(numbers) if pack.scorer else ():
            windows = [window for number in some for window in self._windows[number]]
            words = np.concatenate([self._words[number] for number in some])
            edges = np.cumsum([0, *(len(self._words[number]) for number in some)])
            self.states.fill(windows)
            spans = self._spans(pack, windows, edges).flat()
            columns = (
                sentence_of(edges, spans.firsts),
                words[spans.firsts, 0],
                words[spans.stops - 1, 1],
                spans.scores,
            )
            for owner, start, end, chance in zip(*(column.tolist() for column in columns), strict=True):
                found.setdefault(some[owner], []).append((start, end, chance))
        return found

    def _blocks(self, numbers: Sequence[int]) -> Iterator[Sequence[int]]:
        """Each has sentences of like length, since the work on a block goes by its longest."""
        numbers, start, size = sorted(numbers, key=lambda number: len(self._words[number])), 0, 0
        for stop, number in enumerate(numbers, 1):
            size += len(self._words[number])
            if size >= _WORDS_AT_ONCE or stop == len(numbers):
                yield numbers[start:stop]
                start, size = stop, 0

    def _spans(self, pack: Pack, windows: Sequence[Window], edges: np.ndarray) -> Spans:
        assert pack.scorer
        model, head = self._model, None
        features, vectors = self.states.read(windows, Taps(pack_layers=self.states.taps.pack_layers))
        if pack.amends:
            layer = model.manifest.span_layer
            trunk = None if layer is None else self.states.read(windows, Taps(layer))[1].astype(np.float32)
            head = model.finder.head(Words(model.network.logits_of(features), trunk, edges), model.manifest.decoding)
            head = head.of_type(model.network.types.index(pack.type))
        # PyTorch widens float16 several times as fast as NumPy does.
        return candidates(pack.scorer, torch.from_numpy(vectors).float().numpy(), edges, _FLOOR, head)


def _tagged(model: Model, sentences: Sequence[Document], states: States | None) -> list[Document]:
    if not model.manifest.types:
        return [replace(sentence, entities=()) for sentence in sentences]
    return list(model.predictor(states).tag(sentences, Wanted(decoding=model.manifest.decoding)))
