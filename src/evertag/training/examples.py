"""A step's documents as windows with tags, and what each unmarked word may still be."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from evertag.data.documents import Document
from evertag.data.words import covering_words
from evertag.model.windows import Sentence, Splitter, Window

_IMPOSSIBLE = -1e4


@dataclass(frozen=True)
class Examples:
    """Words are numbered across all sentences, in order.

    Attributes:
        at, edges: The word at which each window, and each sentence, starts; then the number of words.
        tags: `(n_words,)`, 0 on unmarked words.
        scope: `(n_words,)` a row of `excluded`.
        excluded: `(n_scopes, n_tags)` the tags that an unmarked word is known not to have, because its file is
            annotated for their type. Row 0, for unlabelled text, excludes nothing.
    """

    sentences: Sequence[Sentence]
    windows: Sequence[Window]
    at: np.ndarray
    edges: np.ndarray
    tags: np.ndarray
    scope: np.ndarray
    excluded: np.ndarray

    @classmethod
    def of(cls, documents: Iterable[Document], splitter: Splitter, types: Sequence[str]) -> "Examples":
        """Every document says what it is annotated for."""
        start_tag = {name: 2 * i + 1 for i, name in enumerate(types)}
        scopes: dict[tuple[str, ...], int] = {(): 0}
        sentences, tags, scope = [], [np.zeros(0, np.int64)], [np.zeros(0, np.int32)]
        for document in documents:
            own = scopes.setdefault(document.types or (), len(scopes))
            for sentence in splitter.sentences(document, annotated=True):
                sentences.append(sentence)
                tags.append(np.zeros(len(sentence.words), np.int64))
                scope.append(np.full(len(sentence.words), own, np.int32))
                for first, stop, name in sentence.spans:
                    tags[-1][first], tags[-1][first + 1 : stop] = start_tag[name], start_tag[name] + 1
                for start, end in document.unknown:
                    scope[-1][slice(*covering_words(sentence.words, start, end))] = 0
        excluded = np.array([[False, *(name in own for name in types for _ in "BI")] for own in scopes])
        windows = [window for sentence in sentences for window in sentence.windows]
        at = np.cumsum([0, *(window.n_words for window in windows)])
        edges = np.cumsum([0, *(len(sentence.words) for sentence in sentences)])
        return cls(sentences, windows, at, edges, np.concatenate(tags), np.concatenate(scope), excluded)

    def words_in(self, windows: Iterable[int]) -> np.ndarray:
        return np.concatenate([np.arange(self.at[i], self.at[i + 1]) for i in windows])

    def sentence_of(self, words: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, words, side="right") - 1

    def correct_teacher(self, logits: Tensor, words: np.ndarray) -> Tensor:
        """Where a file covers a type that the teacher knows, the annotation wins: the teacher's belief goes to O."""
        overruled = self.excluded[self.scope[words], : logits.shape[1]] & (self.tags[words] == 0)[:, None]
        return _fold_into_o(logits, overruled)

    def allow_unannotated(self, logits: Tensor, words: np.ndarray, n_old: int) -> Tensor:
        """The teacher's O means "O or any new type that this word's file is not annotated for"."""
        possible = ~self.excluded[self.scope[words]] & (self.tags[words] == 0)[:, None]
        possible[:, :n_old] = False
        return _fold_into_o(logits, possible)


def _fold_into_o(logits: Tensor, folded: np.ndarray) -> Tensor:
    """Logits whose softmax has the probability of the `folded` tags added to O."""
    if not folded.any():
        return logits
    mask = torch.from_numpy(folded).to(logits.device)
    outside = torch.cat([logits[:, :1], logits.masked_fill(~mask, _IMPOSSIBLE)[:, 1:]], 1).logsumexp(1, keepdim=True)
    return torch.cat([outside, logits.masked_fill(mask, _IMPOSSIBLE)[:, 1:]], 1)
