"""A step's sentences as windows and spans, and what each unmarked word may still be."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from evertag.encoder.windows import Sentence, Splitter, Window
from evertag.rescoring.annotated_words import AnnotatedWords
from evertag.text.documents import Document
from evertag.text.words import covering_words

_IMPOSSIBLE = -1e4  # a logit with no probability, but finite, so that its product with 0 is 0
_CHUNK = 256  # sentences at a time, which bounds the memory of a pass over the text


@dataclass(frozen=True, kw_only=True)
class Examples(AnnotatedWords):
    """A step's annotated words, with the sentences and the windows in which the encoder reads them.

    Attributes:
        window_edges: The word at which each window starts; then the number of words.
    """

    sentences: Sequence[Sentence]
    windows: Sequence[Window]
    window_edges: np.ndarray

    @classmethod
    def of(cls, documents: Iterable[Document], splitter: Splitter, types: Sequence[str]) -> "Examples":
        """From the sentences of a `Lesson`."""
        position = {name: i for i, name in enumerate(types)}
        scopes: dict[tuple[str, ...], int] = {(): 0}
        sentences = []
        spans = []
        edges = [0]
        word_scopes = [np.zeros(0, np.int32)]
        for document in documents:
            sentence = splitter.annotated(document)
            offset = edges[-1]
            sentences.append(sentence)
            spans += [(offset + first, offset + stop, position[name]) for first, stop, name in sentence.spans]
            edges.append(offset + len(sentence.words))
            document_scope = scopes.setdefault(document.types or (), len(scopes))
            scope = np.full(len(sentence.words), document_scope, np.int32)
            for start, end in document.unknown:
                first, stop = covering_words(sentence.words, start, end)
                scope[first:stop] = 0
            word_scopes.append(scope)
        windows = [window for sentence in sentences for window in sentence.windows]
        return cls(
            edges=np.array(edges),
            spans=np.array(spans, np.int64).reshape(-1, 3),
            scope=np.concatenate(word_scopes),
            excluded=np.array([_mask_tags(annotated, types) for annotated in scopes]),
            sentences=sentences,
            windows=windows,
            window_edges=np.cumsum([0, *(window.n_words for window in windows)]),
        )

    def words_in(self, windows: Iterable[int]) -> np.ndarray:
        return np.concatenate([np.arange(self.window_edges[i], self.window_edges[i + 1]) for i in windows])

    def chunks(self, sentences: Sequence[int] | None = None) -> Iterator[tuple[list[int], np.ndarray]]:
        """The windows of a few sentences at a time, and the edges of those sentences among their words."""
        if sentences is None:
            sentences = range(len(self.sentences))
        first_window = np.searchsorted(self.window_edges, self.edges)
        for start in range(0, len(sentences), _CHUNK):
            chosen = sentences[start : start + _CHUNK]
            windows = [window for i in chosen for window in range(first_window[i], first_window[i + 1])]
            edges = np.cumsum([0, *(len(self.sentences[i].words) for i in chosen)])
            yield windows, edges

    def correct_teacher(self, logits: Tensor, words: np.ndarray) -> Tensor:
        """Where a file covers a type that the teacher knows, the annotation wins: the teacher's belief goes to O."""
        unmarked = self.tags[words] == 0
        overruled = self.excluded[self.scope[words], : logits.shape[1]] & unmarked[:, None]
        return _fold_into_o(logits, overruled)

    def allow_unannotated(self, logits: Tensor, words: np.ndarray, n_old: int) -> Tensor:
        """The teacher's O means "O or any new type that this word's file is not annotated for"."""
        unmarked = self.tags[words] == 0
        possible = ~self.excluded[self.scope[words]] & unmarked[:, None]
        possible[:, :n_old] = False
        return _fold_into_o(logits, possible)


def _mask_tags(chosen: Sequence[str], types: Sequence[str]) -> list[bool]:
    """For O and then each type's B and I, whether it is a tag of a `chosen` type."""
    return [False, *(name in chosen for name in types for _ in "BI")]


def _fold_into_o(logits: Tensor, folded: np.ndarray) -> Tensor:
    """Logits whose softmax has the probability of the `folded` tags added to O."""
    if not folded.any():
        return logits
    mask = torch.from_numpy(folded).to(logits.device)
    with_o = torch.cat([logits[:, :1], logits.masked_fill(~mask, _IMPOSSIBLE)[:, 1:]], 1)
    outside = with_o.logsumexp(1, keepdim=True)
    others = logits.masked_fill(mask, _IMPOSSIBLE)[:, 1:]
    return torch.cat([outside, others], 1)
