"""What a fit learns from: encoded sentences, whose vectors are read a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from evertag.packs.layout import Layout
from evertag.text.spans import Spans, blocks


@dataclass(frozen=True)
class LazyRows:
    """A matrix that may be too large for memory. Indexing it gives the numbers in `rows` to `read`."""

    read: Callable[[np.ndarray], np.ndarray]
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | np.ndarray) -> np.ndarray:
        return self.read(self.rows[which])


WordVectors = np.ndarray | LazyRows
"""A row for each word."""


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Encoded sentences, laid end to end. None of them is empty.

    Attributes:
        vectors: `(n_words, layout.n_dimensions)` what packs read of each word.
        features, logits: `(n_words, width)` and `(n_words, n_tags)`, the head's input and output.
        edges: `(n_sentences + 1,)` the row where each sentence starts, and where the last ends.
        spans: The annotations. Those of different types may overlap.
        head: What the checkpoint finds.
        covered: `(n_words, n_types)` true where a word that is not marked as a type is known not to be of it.
        groups: `(n_sentences,)` each one's document.
        background: `(n_sentences,)` true for the built-in background's sentences, for which `covered` is not read.
    """

    layout: Layout
    vectors: WordVectors
    features: WordVectors
    logits: np.ndarray
    edges: np.ndarray
    spans: Spans
    head: Spans
    covered: np.ndarray
    groups: np.ndarray
    background: np.ndarray

    @property
    def n_words(self) -> int:
        return len(self.vectors)

    def by_word(self, values: np.ndarray) -> np.ndarray:
        """Each sentence's value, for each of its words."""
        return np.repeat(values, np.diff(self.edges), axis=0)

    def any_word(self, words: np.ndarray) -> np.ndarray:
        """For each sentence, whether the mask `words` is true anywhere in it."""
        return np.logical_or.reduceat(words, self.edges[:-1], axis=0)

    def rows(self, sentences: np.ndarray) -> np.ndarray:
        """The rows of the sentences that are true in the mask."""
        return np.flatnonzero(self.by_word(sentences))

    def select(self, sentences: np.ndarray) -> "Sample":
        """The sentences that are true in the mask. No vector is copied."""
        if sentences.all():
            return self
        rows = self.rows(sentences)
        return Sample(
            layout=self.layout,
            vectors=LazyRows(self.vectors.__getitem__, rows),
            features=LazyRows(self.features.__getitem__, rows),
            logits=self.logits[rows],
            edges=np.append(0, np.cumsum(np.diff(self.edges)[sentences])),
            spans=self.spans.renumbered(rows),
            head=self.head.renumbered(rows),
            covered=self.covered[rows],
            groups=self.groups[sentences],
            background=self.background[sentences],
        )

    def around(self, spans: Spans, n_words: int = 4096) -> Iterator[tuple[np.ndarray, np.ndarray, Spans]]:
        """The sentences that hold `spans`, about `n_words` at a time: their vectors, their edges and those spans."""
        sentences = self.any_word(spans.words(self.n_words))
        part = self.select(sentences)
        spans = spans.renumbered(self.rows(sentences))
        for rows, edges in blocks(part.edges, n_words):
            yield part.vectors[rows], edges, spans.within(rows.start, rows.stop)
