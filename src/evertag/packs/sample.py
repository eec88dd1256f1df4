"""What a fit learns from."""

from dataclasses import dataclass

import numpy as np

from evertag.packs.spans import Spans


@dataclass(frozen=True)
class Sample:
    """Encoded sentences, laid end to end. None of them is empty.

    Attributes:
        vectors: `(n_words, n_layers * width)` word means at the layers that packs read.
        features, logits: `(n_words, width)` and `(n_words, n_tags)`, the head's input and output.
        edges: `(n_sentences + 1,)` the row where each sentence starts, and where the last ends.
        spans: The annotations. Those of different types may overlap.
        head: What the checkpoint finds.
        covered: `(n_words, n_types)` true where a word that is not marked as a type is known not to be of it.
        groups: `(n_sentences,)` each one's document.
        background: `(n_sentences,)` true for the sentences of `background()`, for which `covered` is not read.
    """

    vectors: np.ndarray
    features: np.ndarray
    logits: np.ndarray
    edges: np.ndarray
    spans: Spans
    head: Spans
    covered: np.ndarray
    groups: np.ndarray
    background: np.ndarray

    @property
    def width(self) -> int:
        return self.features.shape[1]

    def by_word(self, values: np.ndarray) -> np.ndarray:
        """Each sentence's value, for each of its words."""
        return np.repeat(values, np.diff(self.edges), axis=0)

    def any_word(self, words: np.ndarray) -> np.ndarray:
        """For each sentence, whether the mask `words` is true anywhere in it."""
        return np.logical_or.reduceat(words, self.edges[:-1], axis=0)

    def rows(self, sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the sentences that are true in the mask, and their own edges."""
        return np.flatnonzero(self.by_word(sentences)), np.append(0, np.cumsum(np.diff(self.edges)[sentences]))

    def select(self, sentences: np.ndarray) -> "Sample":
        """The sentences that are true in the mask."""
        if sentences.all():
            return self
        rows, edges = self.rows(sentences)
        words = (self.vectors[rows], self.features[rows], self.logits[rows])
        rest = (self.covered[rows], self.groups[sentences], self.background[sentences])
        return Sample(*words, edges, self.spans.renumbered(rows), self.head.renumbered(rows), *rest)
