"""Documents in, entities out, in order and in flat memory, on any back end."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.encoder.backend import Backend, HiddenLayers, encode
from evertag.encoder.companion import CompanionReader
from evertag.encoder.windows import Sentence, Splitter, windows_of
from evertag.errors import explaining_memory
from evertag.rescoring.decoding import Words
from evertag.tagging.finder import Finder, Wanted
from evertag.text.documents import Document, Entity
from evertag.text.spans import Spans, sentence_of

_CHUNK_PIECES = 10_000  # enough sentences to sort into batches of like length
_WAITING_BYTES = 8_000_000  # a document may be large and add few pieces: it may be blank, or have a large `extra`


@dataclass(frozen=True)
class Predictor:
    splitter: Splitter
    backend: Backend
    finder: Finder
    companion: CompanionReader | None = None

    def tag(self, documents: Iterable[Document], wanted: Wanted) -> Iterator[Document]:
        narrowed = replace(self, finder=self.finder.narrowed(wanted))
        return (self.finder.finish(tagged, wanted) for (tagged,) in narrowed.tag_each(documents, (wanted,)))

    def tag_each(self, documents: Iterable[Document], ways: Sequence[Wanted]) -> Iterator[tuple[Document, ...]]:
        """Each document with the learned entities in place of its own, once for each of `ways`, from one pass."""
        waiting: deque[tuple[Document, list[list[Entity]]]] = deque()
        chunk: list[tuple[Sentence, list[list[Entity]]]] = []
        size = held = 0

        def flush(keep: int) -> Iterator[tuple[Document, ...]]:
            nonlocal size, held
            if chunk:
                self._find(chunk, ways)
            chunk.clear()
            size = held = 0
            while len(waiting) > keep:
                document, found = waiting.popleft()
                yield tuple(replace(document, entities=tuple(e), types=None, unknown=()) for e in found)

        for document in documents:
            found: list[list[Entity]] = [[] for _ in ways]
            waiting.append((document, found))
            for sentence in self.splitter.sentences(document):
                chunk.append((sentence, found))
                size += sum(len(window.ids) for window in sentence.windows)
                if size >= _CHUNK_PIECES:
                    yield from flush(keep=1)
            held += _weight(document)
            if held >= _WAITING_BYTES or len(waiting) >= _CHUNK_PIECES:
                yield from flush(keep=0)
        yield from flush(keep=0)

    @explaining_memory()
    def _find(self, chunk: Sequence[tuple[Sentence, list[list[Entity]]]], ways: Sequence[Wanted]) -> None:
        sentences, found = zip(*chunk, strict=True)
        words = self.words(sentences, self.finder.hidden_layers([wanted.decoding for wanted in ways]))
        for which, wanted in enumerate(ways):
            for owner, entity in entities_of(self.finder.find(words, wanted), sentences, self.finder.types):
                found[owner][which].append(entity)

    def words(self, sentences: Sequence[Sentence], hidden_layers: HiddenLayers) -> Words:
        logits, means = encode(self.backend, windows_of(sentences), hidden_layers)
        cut = 0 if hidden_layers.span_layer is None else means.shape[1] // len(hidden_layers.depths)
        edges = edges_of(sentences)
        # To whatever finds entities, each cell and each item of a list is a sentence.
        item_starts = _rows(edges, (sentence.item_starts for sentence in sentences))
        vectors = means[:, :cut] if cut else None
        states = means[:, cut:]
        if self.companion and self.finder.reads_companion:
            states = np.concatenate([states, self.companion.vectors(sentences)], axis=1)
        return Words(logits, vectors, np.union1d(edges, item_starts), states, links_of(sentences), item_starts)


def edges_of(sentences: Sequence[Sentence]) -> np.ndarray:
    return np.cumsum([0, *(len(sentence.words) for sentence in sentences)])


def links_of(sentences: Sequence[Sentence]) -> np.ndarray:
    edges = edges_of(sentences)
    links = np.zeros(edges[-1], bool)
    links[_rows(edges, (sentence.links for sentence in sentences))] = True
    return links


def _rows(edges: np.ndarray, words: Iterable[Sequence[int]]) -> np.ndarray:
    """From some words of each sentence to their rows."""
    return np.array([at + i for at, own in zip(edges.tolist(), words, strict=False) for i in own], np.int64)


def _weight(document: Document) -> int:
    """About how many bytes a document holds while it waits. Counting stops at the limit, so a cycle ends too."""
    total, unseen = 0, [document.text, document.extra]
    while unseen and total < _WAITING_BYTES:
        total += sys.getsizeof(value := unseen.pop())
        if isinstance(value, Mapping):
            unseen += [*value, *value.values()]
        elif isinstance(value, list | tuple):
            unseen += value
    return total


def entities_of(spans: Spans, sentences: Sequence[Sentence], types: Sequence[str]) -> Iterator[tuple[int, Entity]]:
    """Each span's sentence, and the span as an entity of that sentence's text.

    Entities over the same words come by name, so that their order does not depend on when each type was taught.
    """
    edges = edges_of(sentences)
    spans = spans.select(np.lexsort((np.argsort(np.argsort(types))[spans.types], -spans.stops, spans.firsts)))
    owners = sentence_of(edges, spans.firsts)
    columns = (owners, spans.firsts - edges[owners], spans.stops - edges[owners], spans.types, spans.scores)
    for owner, first, stop, kind, score in zip(*(column.tolist() for column in columns), strict=True):
        first += first + 1 in sentences[owner].item_starts  # no entity starts with the empty word there
        if first < stop:
            start, end = sentences[owner].words[first][0], sentences[owner].words[stop - 1][1]
            yield owner, Entity(start, end, types[kind], sentences[owner].text[start:end], round(score, 4))
