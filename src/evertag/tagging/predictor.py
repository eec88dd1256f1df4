"""Documents in, entities out, in order and in flat memory, on any back end."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.data.documents import Document, Entity
from evertag.encoder.windows import Backend, Sentence, Splitter, batches_by_length
from evertag.errors import explaining_memory
from evertag.tagging.decoding import ON_THE_TRUNK, Spans, Words, decode
from evertag.tagging.prototypes import Discriminant
from evertag.tagging.rescoring import Scorers, rescore

_CHUNK_PIECES = 24_000  # enough sentences to sort into batches of like length


@dataclass(frozen=True)
class Predictor:
    splitter: Splitter
    backend: Backend
    types: tuple[str, ...]
    discriminant: Discriminant
    scorers: Scorers

    def tag(self, documents: Iterable[Document], decoding: str, threshold: float = 0.0) -> Iterator[Document]:
        return (tagged for (tagged,) in self.tag_each(documents, (decoding,), threshold))

    def tag_each(
        self, documents: Iterable[Document], decodings: Sequence[str], threshold: float = 0.0
    ) -> Iterator[tuple[Document, ...]]:
        """Each document with its entities replaced by predictions, once for each decoding, from one pass."""
        waiting: deque[tuple[Document, list[list[Entity]]]] = deque()
        chunk: list[tuple[Sentence, str, list[list[Entity]]]] = []
        size = 0

        def flush(keep: int) -> Iterator[tuple[Document, ...]]:
            nonlocal size
            if chunk:
                self._find(chunk, decodings, threshold)
            chunk.clear()
            size = 0
            while len(waiting) > keep:
                document, found = waiting.popleft()
                yield tuple(replace(document, entities=tuple(e), types=None, unknown=()) for e in found)

        for document in documents:
            found: list[list[Entity]] = [[] for _ in decodings]
            waiting.append((document, found))
            for sentence in self.splitter.sentences(document):
                chunk.append((sentence, document.text, found))
                size += sum(len(window.ids) for window in sentence.windows)
                if size >= _CHUNK_PIECES:
                    yield from flush(keep=1)
            if len(waiting) >= _CHUNK_PIECES:  # empty documents add no pieces
                yield from flush(keep=0)
        yield from flush(keep=0)

    @explaining_memory()
    def _find(
        self, chunk: Sequence[tuple[Sentence, str, list[list[Entity]]]], decodings: Sequence[str], threshold: float
    ) -> None:
        vectors = any(decoding in ON_THE_TRUNK for decoding in decodings)
        words = self.words([sentence for sentence, _, _ in chunk], vectors=vectors)
        for which, decoding in enumerate(decodings):
            spans = self._decode(words, decoding)
            owners = np.searchsorted(words.edges, spans.firsts, side="right") - 1
            columns = (owners, spans.firsts - words.edges[owners], spans.stops - words.edges[owners], spans.types)
            for owner, first, stop, kind, score in zip(*(c.tolist() for c in (*columns, spans.scores)), strict=True):
                if (score := round(score, 4)) >= threshold:
                    sentence, text, found = chunk[owner]
                    start, end = sentence.words[first][0], sentence.words[stop - 1][1]
                    found[which].append(Entity(start, end, self.types[kind], text[start:end], score))

    def _decode(self, words: Words, decoding: str) -> Spans:
        if decoding == "spans" and self.scorers.known.any():
            return rescore(words, self.discriminant, self.scorers)
        return decode(words, decoding, self.discriminant)

    def words(self, sentences: Sequence[Sentence], *, vectors: bool) -> Words:
        windows = [window for sentence in sentences for window in sentence.windows]
        at = np.cumsum([0, *(window.n_words for window in windows)])
        logits = np.empty((at[-1], 2 * len(self.types) + 1), np.float32)
        means = None
        for batch in batches_by_length(windows, budget=self.backend.budget):
            rows = np.concatenate([np.arange(at[i], at[i + 1]) for i in batch])
            packed, logits[rows], pieces = self.backend.run([windows[i] for i in batch], vectors)
            if pieces is not None:
                means = np.empty((at[-1], pieces.shape[1]), np.float32) if means is None else means
                means[rows] = packed.word_means(pieces)
        return Words(logits, means, np.cumsum([0, *(len(sentence.words) for sentence in sentences)]))
