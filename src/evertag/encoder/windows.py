"""Turn documents into sentences, and sentences into windows of pieces that fit the encoder."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, chain

import numpy as np
from tokenizers import Tokenizer

from evertag.text import spacing
from evertag.text.casing.restoring import Truecaser
from evertag.text.cleaning import CleanText, clean
from evertag.text.documents import Document, Span
from evertag.text.tags import TypedSpan
from evertag.text.words import covering_words, find_links, is_email, iter_clean_words, split_clean_sentences

MAX_WINDOW = 256
"""Attention costs the square of this, and taggers are trained on sentences far shorter."""
_MAX_WORD_PIECES = 24
_MAX_WORD_CHARACTERS = 400
_SEPARATOR = ","


@dataclass(frozen=True, slots=True)
class Window:
    """One input of the encoder. Windows of a sentence overlap, but each word is answered for by exactly one.

    Attributes:
        ids: Piece ids, special pieces included.
        bounds: `(n_words + 1,)` where each word that this window answers for starts, and where the last one ends.
    """

    ids: np.ndarray
    bounds: np.ndarray

    @property
    def n_words(self) -> int:
        return len(self.bounds) - 1


@dataclass(frozen=True, slots=True)
class Sentence:
    """Words (as offsets into the document's text), their windows, and the annotations as ranges of those words.

    Attributes:
        text: The document's text.
        item_starts: The words that start a cell or an item of a list. Each follows an empty word, which the
            encoder sees as a comma.
        links: The words that may be a name's own punctuation.
    """

    text: str
    words: Sequence[Span]
    windows: tuple[Window, ...]
    spans: tuple[TypedSpan, ...] = ()
    item_starts: tuple[int, ...] = ()
    links: tuple[int, ...] = ()

    @property
    def word_texts(self) -> list[str]:
        return [self.text[start:end] for start, end in self.words]


class Splitter:
    """Tokenises word by word, each in its cleaned form and as if it followed a space.

    A word therefore gets the same pieces in raw text as in a column file, with any family of tokenizer.
    """

    def __init__(self, tokenizer_json: str, *, max_pieces: int, unknown_id: int) -> None:
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        probe = self._tokenizer.encode("a")
        inner = [i for i, special in enumerate(probe.special_tokens_mask) if not special]
        self._prefix = probe.ids[: inner[0]]
        self._suffix = probe.ids[inner[-1] + 1 :]
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self._room = min(max_pieces, MAX_WINDOW) - len(self._prefix) - len(self._suffix)
        self._pieces = lru_cache(maxsize=50_000)(self._tokenise)
        self.unknown_id = unknown_id
        self._truecaser = Truecaser(self._find_piece) if self._pieces("A") != self._pieces("a") else None

    def _tokenise(self, word: str) -> tuple[int, ...]:
        word = clean(word).text or word
        # Lone surrogates are legal in Python and JSON, but the tokenizer refuses them.
        word = word.encode(errors="replace").decode()
        if is_email(word):  # its case means nothing, and capitals would pass it off as a name
            word = word.lower()
        encoding = self._tokenizer.encode(" " + word, add_special_tokens=False)
        ids = encoding.ids
        if len(ids) > 1 and encoding.tokens[0] in ("▁", "Ġ"):
            ids = ids[1:]  # the word's tag sits on its first piece, which should not be a bare space
        return tuple(ids[: min(_MAX_WORD_PIECES, self._room // 4)]) or (self.unknown_id,)

    def _find_piece(self, word: str) -> int | None:
        """Its id, if the word is one whole piece."""
        pieces = self._pieces(word)
        return pieces[0] if len(pieces) == 1 and pieces[0] != self.unknown_id else None

    def sentences(self, document: Document) -> Iterator[Sentence]:
        view = clean(document.text)
        words, clean_words = _find_words(document, view)
        for first, stop in split_clean_sentences(view, clean_words, given=document.words is not None):
            yield self._sentence(view, words[first:stop], clean_words[first:stop])

    def annotated(self, sentence: Document) -> Sentence:
        """A document that is one sentence already, with its entities as ranges of words."""
        view = clean(sentence.text)
        plain = self._sentence(view, *_find_words(sentence, view))
        return replace(plain, spans=tuple(word_spans(sentence, plain.words)))

    def restore_case(self, sentence: Sentence) -> Sentence:
        """With the windows that it would have in ordinary case. It is the same object if they are its own."""
        if self._truecaser is None:
            return sentence
        written = _cut_short(sentence.word_texts)
        restored = self._truecaser.restore(written)
        if restored is None:
            return sentence
        legible = [
            old if self.unknown_id in self._pieces(new) else new for old, new in zip(written, restored, strict=True)
        ]
        return sentence if legible == written else replace(sentence, windows=tuple(self.windows(legible)))

    def windows(self, words: Sequence[str]) -> Iterator[Window]:
        """For the texts of a `Sentence`'s words."""
        return self._windows(list(map(self._pieces, _cut_short(words))))

    def _sentence(self, view: CleanText, words: Sequence[Span], clean_words: Sequence[Span]) -> Sentence:
        """The two lists have the same words, as offsets into the document's text and into its cleaned view."""
        starts = _find_item_starts(view.text, clean_words)
        if starts:
            words = _insert_empty_words(words, starts)
            clean_words = _insert_empty_words(clean_words, starts)
        return Sentence(
            text=view.original,
            words=words,
            windows=tuple(self.windows([view.original[start:end] for start, end in words])),
            item_starts=tuple(start + n_inserted for n_inserted, start in enumerate(starts, 1)),
            links=find_links(view, clean_words),
        )

    def _windows(self, pieces: list[tuple[int, ...]]) -> Iterator[Window]:
        """Each window answers for its middle, and sees a margin of context on each side that has any."""
        at = [0, *accumulate(map(len, pieces))]
        margin = self._room // 6
        first = 0
        while first < len(pieces):
            left = bisect_left(at, at[first] - margin)
            right = bisect_right(at, at[left] + self._room) - 1
            stop = right if right == len(pieces) else bisect_right(at, at[right] - margin) - 1
            stop = max(stop, first + 1)
            ids = np.array([*self._prefix, *chain.from_iterable(pieces[left:right]), *self._suffix], dtype=np.int32)
            yield Window(ids, np.array(at[first : stop + 1], dtype=np.int32) - (at[left] - len(self._prefix)))
            first = stop


def _cut_short(words: Sequence[str]) -> list[str]:
    """As they are tokenised: none very long, and a comma for the empty word between two items."""
    return [word[:_MAX_WORD_CHARACTERS] or _SEPARATOR for word in words]


def _find_words(document: Document, view: CleanText) -> tuple[Sequence[Span], Sequence[Span]]:
    """As offsets into the document's text, and into its cleaned view."""
    if document.words is not None:
        return document.words, view.clean_spans(document.words)
    clean_words = tuple(iter_clean_words(view))
    return view.original_spans(clean_words), clean_words


def _find_item_starts(text: str, words: Sequence[Span]) -> list[int]:
    if not words or not spacing.may_part(text[words[0][0] : words[-1][1]]):
        return []
    return [i for i in range(1, len(words)) if spacing.parts(text, words[i - 1][1], words[i][0])]


def _insert_empty_words(words: Sequence[Span], before: Sequence[int]) -> tuple[Span, ...]:
    spaced = list(words)
    for i in reversed(before):
        end = words[i - 1][1]
        spaced.insert(i, (end, end))
    return tuple(spaced)


def windows_of(sentences: Iterable[Sentence]) -> list[Window]:
    return [window for sentence in sentences for window in sentence.windows]


def word_spans(document: Document, words: Sequence[Span]) -> list[TypedSpan]:
    """The entities, widened to whole words. Where two share a word, the first keeps it."""
    spans: list[TypedSpan] = []
    for entity in sorted(document.entities, key=lambda e: e.start):
        first, stop = covering_words(words, entity.start, entity.end)
        first = max(first, spans[-1][1]) if spans else first
        if first < stop:
            spans.append((first, stop, entity.type))
    return spans


@dataclass(frozen=True, slots=True)
class Packed:
    """A batch of windows. Matrix products run on the real pieces only; attention alone sees the padded grid.

    Attributes:
        ids, mask: `(n_windows, length)` piece ids, and 1 where a piece is real.
        real: `(n_pieces,)` each real piece's place in the flattened grid.
        grid: `(n_windows, length)` the inverse: each cell's row among the real pieces (0 for padding).
        firsts, stops: `(n_words,)` the rows where each word starts and ends.
    """

    ids: np.ndarray
    mask: np.ndarray
    real: np.ndarray
    grid: np.ndarray
    firsts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, windows: Sequence[Window]) -> "Packed":
        lengths = np.array([len(window.ids) for window in windows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        grid = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate([window.ids for window in windows])
        grid[mask] = np.arange(lengths.sum())
        bounds = [window.bounds.astype(np.int64) + start for window, start in zip(windows, grid[:, 0], strict=True)]
        firsts = np.concatenate([b[:-1] for b in bounds])
        stops = np.concatenate([b[1:] for b in bounds])
        return cls(ids, mask.astype(np.int64), np.flatnonzero(mask), grid, firsts, stops)

    def word_means(self, *layers: np.ndarray) -> np.ndarray:
        """From `(n_pieces, width)` arrays to one of `(n_words, n_layers * width)`."""
        means = [range_means(pieces, self.firsts, self.stops) for pieces in layers]
        return np.concatenate([np.empty((len(self.firsts), 0), np.float32), *means], axis=1)


def range_means(rows: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The mean of `rows[first:stop]` for each pair, in float32 at the least. No range is empty."""
    means = rows[firsts].astype(np.promote_types(rows.dtype, np.float32), copy=False)
    lengths = stops - firsts
    longer = np.flatnonzero(lengths > 1)  # most words are one piece, and most mentions one word
    for i, first, stop in zip(longer.tolist(), firsts[longer].tolist(), stops[longer].tolist(), strict=True):
        np.add.reduce(rows[first:stop], dtype=means.dtype, out=means[i])
    means /= lengths[:, None].astype(means.dtype)
    return means


def batches_by_length(windows: Sequence[Window], *, budget: int, pad: bool = True) -> Iterator[list[int]]:
    """Indices of `windows`, shortest first, in groups whose padded grid holds at most `budget` pieces.

    Without `pad`, the windows of a group have one length.
    """
    batch: list[int] = []
    for i in sorted(range(len(windows)), key=lambda i: len(windows[i].ids)):
        length = len(windows[i].ids)
        if batch and ((len(batch) + 1) * length > budget or (not pad and length > len(windows[batch[0]].ids))):
            yield batch
            batch = []
        batch.append(i)
    if batch:
        yield batch
