"""Partly annotated text as arrays: which words are entities, and what each unmarked word is known not to be."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, kw_only=True)
class AnnotatedWords:
    """The annotations of some sentences, whose words are numbered across them all, in order.

    Attributes:
        edges: The word at which each sentence starts; then the number of words.
        spans: `(n_spans, 3)` each annotation's first word, stop and type, in order.
        scope: `(n_words,)` a row of `excluded`.
        excluded: `(n_scopes, n_tags)` the tags that an unmarked word is known not to have, because its file is
            annotated for their type. Row 0, for unlabelled text, excludes nothing.
    """

    edges: np.ndarray
    spans: np.ndarray
    scope: np.ndarray
    excluded: np.ndarray

    @property
    def n_types(self) -> int:
        return self.excluded.shape[1] // 2

    @cached_property
    def tags(self) -> np.ndarray:
        """`(n_words,)` what the head is trained towards; 0 on unmarked words."""
        return tags_of(self.spans, self.edges[-1])

    def sentence_of(self, words: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, words, side="right") - 1

    def select(self, sentences: np.ndarray) -> "AnnotatedWords":
        """Those sentences alone, given in order, with their words numbered from 0."""
        words = np.concatenate([np.arange(self.edges[i], self.edges[i + 1]) for i in sentences])
        return AnnotatedWords(
            edges=np.cumsum([0, *np.diff(self.edges)[sentences]]),
            spans=spans_among(self.spans, words),
            scope=self.scope[words],
            excluded=self.excluded,
        )


def tags_of(spans: np.ndarray, n_words: int) -> np.ndarray:
    """Each word's tag: 0 for O, and then B and I for each type in turn."""
    tags = np.zeros(n_words, np.int64)
    for first, stop, kind in spans.tolist():
        tags[first] = 2 * kind + 1
        tags[first + 1 : stop] = 2 * kind + 2
    return tags


def spans_among(spans: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The spans that lie in `words`, the words of some sentences in order, numbered as they are there."""
    firsts, stops, types = spans[np.isin(spans[:, 0], words)].T
    new_firsts = np.searchsorted(words, firsts)
    return np.stack([new_firsts, new_firsts + stops - firsts, types], axis=1)
