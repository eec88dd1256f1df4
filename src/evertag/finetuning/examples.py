"""A step's sentences as windows and spans, and what each unmarked word may still be."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from evertag.encoder.windows import Sentence, Splitter, Window
from evertag.text.documents import Document
from evertag.text.words import covering_words

_IMPOSSIBLE = -1e4
_CHUNK = 256  # sentences


@dataclass(frozen=True)
class Examples:
    """Words are numbered across all sentences, in order.

    Attributes:
        at, edges: The word at which each window, and each sentence, starts; then the number of words.
        spans: `(n_spans, 3)` each annotation's first word, stop and type, in order.
        scope: `(n_words,)` a row of `excluded`.
        excluded: `(n_scopes, n_tags)` the tags that an unmarked word is known not to have, because its file is
            annotated for their type. Row 0, for unlabelled text, excludes nothing.
    """

    sentences: Sequence[Sentence]
    windows: Sequence[Window]
    at: np.ndarray
    edges: np.ndarray
    spans: np.ndarray
    scope: np.ndarray
    excluded: np.ndarray

    @classmethod
    def of(cls, documents: Iterable[Document], splitter: Splitter, types: Sequence[str]) -> "Examples":
        """From the sentences of a `Lesson`."""
        position = {name: i for i, name in enumerate(types)}
        scopes: dict[tuple[str, ...], int] = {(): 0}
        sentences, spans, edges, scope = [], [], [0], [np.zeros(0, np.int32)]
        for document in documents:
            sentences.append(sentence := splitter.annotated(document))
            spans += [(edges[-1] + first, edges[-1] + stop, position[name]) for first, stop, name in sentence.spans]
            edges.append(edges[-1] + len(sentence.words))
            scope.append(np.full(len(sentence.words), scopes.setdefault(document.types or (), len(scopes)), np.int32))
            for start, end in document.unknown:
                scope[-1][slice(*covering_words(sentence.words, start, end))] = 0
        excluded = np.array([[False, *(name in own for name in types for _ in "BI")] for own in scopes])
        windows = [window for sentence in sentences for window in sentence.windows]
        at = np.cumsum([0, *(window.n_words for window in windows)])
        marked = np.array(spans, np.int64).reshape(-1, 3)
        return cls(sentences, windows, at, np.array(edges), marked, np.concatenate(scope), excluded)

    @cached_property
    def tags(self) -> np.ndarray:
        """`(n_words,)` what the head is trained towards; 0 on unmarked words."""
        return tags_of(self.spans, self.edges[-1])

    def words_in(self, windows: Iterable[int]) -> np.ndarray:
        return np.concatenate([np.arange(self.at[i], self.at[i + 1]) for i in windows])

    def chunks(self, sentences: Sequence[int] | None = None) -> Iterator[tuple[list[int], np.ndarray]]:
        """The windows of a few sentences at a time, and the edges of those sentences among their words."""
        first_window = np.searchsorted(self.at, self.edges)
        for start in range(0, len(self.sentences if sentences is None else sentences), _CHUNK):
            chosen = (range(len(self.sentences)) if sentences is None else sentences)[start : start + _CHUNK]
            windows = [w for i in chosen for w in range(first_window[i], first_window[i + 1])]
            yield windows, np.cumsum([0, *(len(self.sentences[i].words) for i in chosen)])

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


def tags_of(spans: np.ndarray, n_words: int) -> np.ndarray:
    tags = np.zeros(n_words, np.int64)
    for first, stop, kind in spans.tolist():
        tags[first], tags[first + 1 : stop] = 2 * kind + 1, 2 * kind + 2
    return tags


def among(spans: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The spans that lie in `words`, the words of some sentences in order, numbered as they are there."""
    own = spans[np.isin(spans[:, 0], words)]
    firsts = np.searchsorted(words, own[:, 0])
    return np.stack([firsts, firsts + own[:, 1] - own[:, 0], own[:, 2]], axis=1)


def _fold_into_o(logits: Tensor, folded: np.ndarray) -> Tensor:
    """Logits whose softmax has the probability of the `folded` tags added to O."""
    if not folded.any():
        return logits
    mask = torch.from_numpy(folded).to(logits.device)
    outside = torch.cat([logits[:, :1], logits.masked_fill(~mask, _IMPOSSIBLE)[:, 1:]], 1).logsumexp(1, keepdim=True)
    return torch.cat([outside, logits.masked_fill(mask, _IMPOSSIBLE)[:, 1:]], 1)
