"""Typed ranges of words, as arrays. The words of many sentences are laid end to end."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Spans:
    """Ranges of rows, each with a type's position and a score."""

    firsts: np.ndarray
    stops: np.ndarray
    types: np.ndarray
    scores: np.ndarray

    @classmethod
    def empty(cls) -> "Spans":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))

    @classmethod
    def joined(cls, parts: Iterable["Spans"]) -> "Spans":
        every = [cls.empty(), *(part for part in parts if len(part.firsts))]
        return cls(*(np.concatenate([getattr(part, field.name) for part in every]) for field in fields(cls)))

    @classmethod
    def untyped(cls, firsts: np.ndarray, stops: np.ndarray) -> "Spans":
        """Ranges that are yet to be judged, with type 0 and score 0."""
        return cls(firsts, stops, types=np.zeros_like(firsts), scores=np.zeros(len(firsts)))

    @property
    def lengths(self) -> np.ndarray:
        return self.stops - self.firsts

    def select(self, which: np.ndarray | slice) -> "Spans":
        """`which` is a mask, positions or a slice."""
        return Spans(self.firsts[which], self.stops[which], self.types[which], self.scores[which])

    def of_type(self, position: int) -> "Spans":
        return self.select(self.types == position)

    def as_type(self, position: int) -> "Spans":
        return Spans(self.firsts, self.stops, np.full(len(self.firsts), position), self.scores)

    def shifted(self, by: int | np.ndarray) -> "Spans":
        return Spans(self.firsts + by, self.stops + by, self.types, self.scores)

    def within(self, first: int, stop: int) -> "Spans":
        """Those that start in these rows, counted from `first`."""
        return self.select((self.firsts >= first) & (self.firsts < stop)).shifted(-first)

    def renumbered(self, rows: np.ndarray) -> "Spans":
        """Those that lie wholly in the sorted `rows`, as they are numbered once all other rows are gone."""
        firsts = np.searchsorted(rows, self.firsts)
        stops = np.searchsorted(rows, self.stops)
        return Spans(firsts, stops, self.types, self.scores).select(stops - firsts == self.lengths)

    def in_order(self) -> "Spans":
        """By where they start, the longest first."""
        return self.select(np.lexsort((self.types, -self.stops, self.firsts)))

    def flat(self) -> "Spans":
        """Those that overlap no better one that is kept, in order. Of two with one score, the longer is better."""
        taken = bytearray(int(self.stops.max(initial=0)))
        firsts = self.firsts.tolist()
        stops = self.stops.tolist()
        kept = []
        for i in np.lexsort((self.firsts, -self.lengths, -self.scores)).tolist():
            if not any(taken[firsts[i] : stops[i]]):
                taken[firsts[i] : stops[i]] = b"\1" * (stops[i] - firsts[i])
                kept.append(i)
        return self.select(np.array(kept, np.int64)).in_order()

    def words(self, n_words: int) -> np.ndarray:
        """`(n_words,)` true inside any span."""
        opened = np.bincount(self.firsts, minlength=n_words + 1) - np.bincount(self.stops, minlength=n_words + 1)
        return np.cumsum(opened)[:-1] > 0

    def touch(self, words: np.ndarray) -> np.ndarray:
        """For each span, whether the mask `words` is true anywhere in it."""
        before = np.append(0, np.cumsum(words))
        return before[self.stops] > before[self.firsts]

    def clear_of(self, others: "Spans", n_words: int) -> "Spans":
        """Those that share no word with any of `others`."""
        return self.select(~self.touch(others.words(n_words)))

    def among(self, others: "Spans", *, by_type: bool = False) -> np.ndarray:
        """For each span, whether `others` has the same range, and with `by_type` the same type."""

        def keys(spans: Spans) -> list[tuple[int, int, int]]:
            types = spans.types if by_type else np.zeros_like(spans.types)
            return list(zip(spans.firsts.tolist(), spans.stops.tolist(), types.tolist(), strict=True))

        known = set(keys(others))
        return np.array([key in known for key in keys(self)], bool)


def sentence_of(edges: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.searchsorted(edges, rows, side="right") - 1


def blocks(edges: np.ndarray, n_words: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of whole sentences with about `n_words` words: their rows, and their own edges."""
    cuts = np.unique([*np.searchsorted(edges, np.arange(0, edges[-1], n_words)), len(edges) - 1])
    for start, end in pairwise(cuts.tolist()):
        if edges[end] > edges[start]:
            yield slice(int(edges[start]), int(edges[end])), edges[start : end + 1] - edges[start]
