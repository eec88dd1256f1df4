"""Cut documents into one document a sentence, keeping their annotations."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace

from evertag.data.documents import Document
from evertag.data.words import covering_words, split_sentences, words_of


def into_sentences(documents: Iterable[Document]) -> Iterator[Document]:
    """The cuts are those that tagging makes, except that none falls inside an entity."""
    for document in documents:
        words = words_of(document)
        entities = sorted(document.entities, key=lambda entity: entity.start)
        ranges = [covering_words(words, entity.start, entity.end) for entity in entities]
        firsts = [first for first, _ in ranges]
        sentences = list(split_sentences(document, words, joined={i for a, b in ranges for i in range(a + 1, b)}))
        if len(sentences) == 1:
            yield document
            continue
        for first, stop in sentences:
            start, end = words[first][0], words[stop - 1][1]
            own = entities[bisect_left(firsts, first) : bisect_left(firsts, stop)]
            yield replace(
                document,
                text=document.text[start:end],
                entities=tuple(replace(e, start=max(e.start - start, 0), end=min(e.end, end) - start) for e in own),
                words=tuple((a - start, b - start) for a, b in words[first:stop]),
                unknown=tuple(
                    (max(a - start, 0), min(b, end) - start) for a, b in document.unknown if a < end and b > start
                ),
            )
