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
from evertag.tagging.recasing import Recased, adopted_types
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
        recased = self._recase(sentences)
        if recased is None:
            return found
        restored = self._read_again(recased, words)
        adopted = adopted_types(self.finder)
        return [
            recased.merge(spans, self.finder.find(restored, wanted), adopted, overlaps=bool(wanted.overlaps))
            for spans, wanted in zip(found, ways, strict=True)
        ]

    def restore_case(self, sentences: Sequence[Sentence], words: Words) -> Words:
        """The sentences' `words` as the checkpoint's own types are found in them, and so as corrections see them."""
        recased = self._recase(sentences)
        return words if recased is None else self._read_again(recased, words)

    def _recase(self, sentences: Sequence[Sentence]) -> Recased | None:
        return Recased.among(sentences, self.splitter) if len(adopted_types(self.finder)) else None

    def _read_again(self, recased: Recased, words: Words) -> Words:
        span_layer = None if words.vectors is None else self.finder.span_layer
        return recased.with_head(words, self.words(recased.sentences, HiddenLayers(span_layer)))

    @explaining_memory()
    def _tag_chunk(self, chunk: Sequence[tuple[Sentence, _Pending]], ways: Sequence[Wanted]) -> None:
        sentences, owners = zip(*chunk, strict=True)
        hidden_layers = self.finder.hidden_layers([wanted.decoding for wanted in ways])
        has_only_adopted_types = 0 < len(adopted_types(self.finder)) == len(self.finder.head_types)
        if has_only_adopted_types and not hidden_layers.pack_layers:  # nothing needs the text as it was written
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
