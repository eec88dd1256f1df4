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
from evertag.tagging.recasing import CasedTypes, Recased
from evertag.text.documents import Document, Entity
from evertag.text.spans import Spans, sentence_of

_CHUNK_PIECES = 10_000  # enough sentences to sort into batches of like length
_WAITING_BYTES = 8_000_000  # a document may be large and add few pieces: it may be blank, or have a large `extra`


@dataclass(frozen=True)
class _Pending:
    """A document that is being tagged, with its entities so far under each way of tagging."""

    document: Document
    entities: list[list[Entity]]

    def finish(self) -> tuple[Document, ...]:
        return tuple(replace(self.document, entities=tuple(found), types=None, unknown=()) for found in self.entities)


@dataclass(frozen=True)
class Predictor:
    """A model made ready to tag: its tokenizer, the back ends that run its encoders, and its finder."""

    splitter: Splitter
    backend: Backend
    finder: Finder
    companion: CompanionReader | None = None

    def tag(self, documents: Iterable[Document], wanted: Wanted) -> Iterator[Document]:
        narrowed = replace(self, finder=self.finder.narrow(wanted))
        return (self.finder.finish(tagged, wanted) for (tagged,) in narrowed.tag_each(documents, [wanted]))

    def tag_each(self, documents: Iterable[Document], ways: Sequence[Wanted]) -> Iterator[tuple[Document, ...]]:
        """Each document with the learned entities in place of its own, once for each of `ways`, from one pass."""
        waiting: deque[_Pending] = deque()
        chunk: list[tuple[Sentence, _Pending]] = []
        n_pieces = 0
        n_bytes = 0

        def flush(n_unfinished: int) -> Iterator[tuple[Document, ...]]:
            nonlocal n_pieces, n_bytes
            if chunk:
                self._tag_chunk(chunk, ways)
            chunk.clear()
            n_pieces = 0
            n_bytes = 0
            while len(waiting) > n_unfinished:
                yield waiting.popleft().finish()

        for document in documents:
            pending = _Pending(document, [[] for _ in ways])
            waiting.append(pending)
            for sentence in self.splitter.sentences(document):
                chunk.append((sentence, pending))
                n_pieces += sum(len(window.ids) for window in sentence.windows)
                if n_pieces >= _CHUNK_PIECES:
                    yield from flush(n_unfinished=1)
            n_bytes += _estimate_bytes(document)
            if n_bytes >= _WAITING_BYTES or len(waiting) >= _CHUNK_PIECES:
                yield from flush(n_unfinished=0)
        yield from flush(n_unfinished=0)

    def words(self, sentences: Sequence[Sentence], hidden_layers: HiddenLayers) -> Words:
        """Run the encoders. Whatever tags, fits or ranks these sentences gets their words from here."""
        logits, means = encode(self.backend, windows_of(sentences), hidden_layers)
        trunk_vectors = None
        states = means
        if hidden_layers.span_layer is not None:
            trunk_vectors, states = np.split(means, [means.shape[1] // len(hidden_layers.depths)], axis=1)
        if hidden_layers.pack_layers and self.companion and self.finder.reads_companion:
            states = np.concatenate([states, self.companion.vectors(sentences)], axis=1)

        edges = edges_of(sentences)
        item_starts = _find_rows(edges, [sentence.item_starts for sentence in sentences])
        links = np.zeros(edges[-1], bool)
        links[_find_rows(edges, [sentence.links for sentence in sentences])] = True
        return Words(
            logits=logits,
            vectors=trunk_vectors,
            edges=np.union1d(edges, item_starts),  # each cell and each item of a list counts as a sentence
            states=states,
            links=links,
            item_starts=item_starts,
        )

    def find(self, sentences: Sequence[Sentence], words: Words, ways: Sequence[Wanted]) -> list[Spans]:
        """The learned entities for each of `ways`, from the sentences' `words`. Caseless sentences are read again."""
        found = [self.finder.find(words, wanted) for wanted in ways]
        cased = CasedTypes.of(self.finder)
        recased = Recased.among(sentences, self.splitter) if cased.adopted or cased.taught else None
        if recased is None:
            return found
        restored = self.words(recased.sentences, self.finder.hidden_layers([wanted.decoding for wanted in ways]))
        with_head = recased.with_head(words, restored)
        readings = [(with_head, cased.adopted)]
        if cased.taught:
            readings.insert(0, (recased.with_states(with_head, restored), cased.taught))
        return [
            recased.merge(
                as_written,
                [(self.finder.find(reading, wanted), types) for reading, types in readings],
                overlaps=bool(wanted.overlaps),
            )
            for as_written, wanted in zip(found, ways, strict=True)
        ]

    def restore_case(self, sentences: Sequence[Sentence], words: Words) -> Words:
        """The sentences' `words` as the checkpoint's own types are found in them, and so as corrections see them."""
        recased = Recased.among(sentences, self.splitter) if CasedTypes.of(self.finder).adopted else None
        if recased is None:
            return words
        return recased.with_head(words, self.words(recased.sentences, HiddenLayers(self.finder.span_layer)))

    def add_restored_finds(self, sentences: Sequence[Sentence], found: Spans, decoding: str) -> Spans:
        """Complete what a fit `found` in the text as written, with the uncorrected types that restored case shows."""
        corrected = {self.finder.types.index(pack.type) for pack in self.finder.packs}
        types = [position for position in CasedTypes.of(self.finder).adopted if position not in corrected]
        recased = Recased.among(sentences, self.splitter) if types else None
        if recased is None:
            return found
        head = self.finder.head(self.words(recased.sentences, HiddenLayers(self.finder.span_layer)), decoding)
        return recased.merge(found, [(recased.place(head), types)], overlaps=False)

    @explaining_memory()
    def _tag_chunk(self, chunk: Sequence[tuple[Sentence, _Pending]], ways: Sequence[Wanted]) -> None:
        sentences, owners = zip(*chunk, strict=True)
        hidden_layers = self.finder.hidden_layers([wanted.decoding for wanted in ways])
        if CasedTypes.of(self.finder).are_all:
            words = self.words([self.splitter.restore_case(sentence) for sentence in sentences], hidden_layers)
            found = [self.finder.find(words, wanted) for wanted in ways]
        else:
            found = self.find(sentences, self.words(sentences, hidden_layers), ways)
        for way, spans in enumerate(found):
            for sentence, entity in entities_of(spans, sentences, self.finder.types):
                owners[sentence].entities[way].append(entity)


def edges_of(sentences: Sequence[Sentence]) -> np.ndarray:
    """The row where each sentence starts, and where the last ends."""
    return np.cumsum([0, *(len(sentence.words) for sentence in sentences)])


def entities_of(spans: Spans, sentences: Sequence[Sentence], types: Sequence[str]) -> Iterator[tuple[int, Entity]]:
    """Each span's sentence, and the span as an entity of that sentence's text.

    Entities over the same words come by name, so that their order does not depend on when each type was taught.
    """
    edges = edges_of(sentences)
    rank_by_name = np.argsort(np.argsort(types))
    spans = spans.select(np.lexsort((rank_by_name[spans.types], -spans.stops, spans.firsts)))
    owners = sentence_of(edges, spans.firsts)
    spans = spans.shifted(-edges[owners])
    columns = (owners, spans.firsts, spans.stops, spans.types, spans.scores)
    for owner, first, stop, position, score in zip(*(column.tolist() for column in columns), strict=True):
        sentence = sentences[owner]
        if first + 1 in sentence.item_starts:  # the empty word that stands between two items starts no entity
            first += 1
        if first < stop:
            start = sentence.words[first][0]
            end = sentence.words[stop - 1][1]
            yield owner, Entity(start, end, types[position], sentence.text[start:end], round(score, 4))


def _find_rows(edges: np.ndarray, words_by_sentence: Sequence[Sequence[int]]) -> np.ndarray:
    pairs = zip(edges[:-1].tolist(), words_by_sentence, strict=True)
    return np.array([start + word for start, words in pairs for word in words], np.int64)


def _estimate_bytes(document: Document) -> int:
    """About how much memory a document holds while it waits. Counting stops at the limit, so a cycle ends too."""
    total = 0
    uncounted = [document.text, document.extra]
    while uncounted and total < _WAITING_BYTES:
        value = uncounted.pop()
        total += sys.getsizeof(value)
        if isinstance(value, Mapping):
            uncounted += [*value, *value.values()]
        elif isinstance(value, list | tuple):
            uncounted += value
    return total
