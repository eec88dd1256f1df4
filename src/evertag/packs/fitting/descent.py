"""Minimise the CRFs' penalised loss, in rounds that each work on the words that still matter.

Most words are soon plainly no mention, and add nothing to the gradient. So each round looks over all the words once,
and then descends on the mentions, the spans in doubt, and their neighbours.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evertag.encoder.arrays import ArrayStore
from evertag.packs.fitting.lbfgs import minimise
from evertag.packs.fitting.objective import Block, Labels, Objective, Text
from evertag.packs.lattice import IMPOSSIBLE
from evertag.packs.sample import Sample
from evertag.text.spans import Spans, blocks

Mixing = Callable[[np.ndarray], np.ndarray]
"""A symmetric linear map, from parameters whose penalty is half their square to changes of the columns."""

_STEPS = (8, 10, 18)  # of L-BFGS in each round
_SPARE_STEPS = (10, 10, 10)  # further rounds, for as long as the last one strayed
_STRAYED = 0.5  # the marginal above which a span that was not worked on shows that
_CONSIDERED = 1e-3  # the least marginal of a span that counts in calibration and curvature
_DOUBTED = 1e-2  # the least marginal of a span that is worked on
_BELIEVED = 0.1  # the marginal above which a span of plain text is no longer taken for a negative
_RUN = 4  # words; the first round sees short runs of ordinary words,
_ONE_RUN_IN = 16  # and this few of them
_CELLS_AT_ONCE = 2_000_000  # of a lattice, which bounds its memory
_WORDS_AT_ONCE = 4096  # 75 MB in float32, for two base-size encoders


class Descent:
    """One fit of several columns to a sample. Vectors past `budget` bytes are read again from disk at each step."""

    def __init__(self, objective: Objective, sample: Sample, columns: Sequence[Labels], budget: int) -> None:
        self._objective = objective
        self._sample = sample
        self._columns = columns
        self._budget = budget
        self._max_words = objective.start.max_words
        size = min(_WORDS_AT_ONCE, _CELLS_AT_ONCE // (self._max_words * len(columns)) + 1)
        self._blocks = list(blocks(sample.edges, size))
        n_bytes = sample.n_words * objective.start.layout.n_dimensions * np.float32().nbytes
        self._all_texts = list(self._standardise()) if 2 * n_bytes <= budget else None

    def run(self, mixing: Mixing) -> tuple[np.ndarray, list[Spans]]:
        """Each column's change, and the spans of the whole sample that it then considers."""
        columns = self._columns
        free = np.zeros(self._objective.shape, np.float32)
        mattering = Spans.joined(column.mentions for column in columns).words(self._sample.n_words)
        working = mattering | self._first_negatives(mattering)
        for n_rounds, steps in enumerate((*_STEPS, *_SPARE_STEPS), 1):
            free = self._descend(free, steps, mixing, self._gather(working, columns))
            likely = self._find_likely(mixing(free))
            if n_rounds >= len(_STEPS) and not self._has_strayed(likely, working):
                break
            for spans, column in zip(likely, columns, strict=True):
                doubted = spans.select((spans.scores > _DOUBTED) & (column.weights[spans.firsts] > 0))
                mattering |= doubted.words(len(mattering))
            working = mattering
            if n_rounds == 1:
                columns = [self._excuse(column, spans) for column, spans in zip(columns, likely, strict=True)]
        return mixing(free), likely

    def _has_strayed(self, likely: Sequence[Spans], working: np.ndarray) -> bool:
        """Whether a column now takes annotated words for a mention, which the last round left out and so never saw."""
        for spans, column in zip(likely, self._columns, strict=True):
            unseen = ~working & (column.unmarked == IMPOSSIBLE) & (column.weights > 0)
            if spans.select(spans.scores > _STRAYED).touch(unseen).any():
                return True
        return False

    def _find_likely(self, change: np.ndarray) -> list[Spans]:
        parts = []
        for rows, text in self._texts():
            columns = [column.select(rows) for column in self._columns]
            block = Block(partial(replace, text), text.edges, columns, self._max_words)
            parts.append(self._objective.likely_spans(change, block, _CONSIDERED).shifted(rows[0]))
        spans = Spans.joined(parts)
        return [spans.of_type(column) for column in range(len(self._columns))]

    def _first_negatives(self, mentions: np.ndarray) -> np.ndarray:
        """The first round sees no text that may hide mentions, so that those are believed by the time it comes in.

        With no annotated text, the background is the least likely to hide any.
        """
        sample = self._sample
        annotated = np.any([column.unmarked == IMPOSSIBLE for column in self._columns], axis=0) & ~mentions
        if not annotated.any():
            return sample.by_word(sample.background)
        in_a_run = np.arange(sample.n_words) // _RUN % _ONE_RUN_IN == 0
        return annotated & (in_a_run | sample.head.words(sample.n_words))

    def _excuse(self, column: Labels, likely: Spans) -> Labels:
        """Make unknown what is believed in the user's plain text. A name that recurs would be unlearned otherwise."""
        sample = self._sample
        believed = likely.select(likely.scores > _BELIEVED).words(sample.n_words)
        is_plain = (column.unmarked > IMPOSSIBLE) & ~sample.by_word(sample.background)
        return replace(column, unmarked=np.where(believed & is_plain, 0, column.unmarked))

    def _descend(self, free: np.ndarray, steps: int, mixing: Mixing, working: Sequence[Block]) -> np.ndarray:
        def penalised_loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self._objective.loss(mixing(point), working)
            return loss + float(np.vdot(point, point)) / 2, mixing(gradient) + point

        return minimise(penalised_loss, free, steps)

    def _gather(self, words: np.ndarray, columns: Sequence[Labels]) -> list[Block]:
        """Blocks of the words that are true in the mask, and their neighbours."""
        wanted = words | np.roll(words, 1) | np.roll(words, -1)
        store = ArrayStore(budget=self._budget)
        gathered = []
        for rows, text in self._texts():
            if wanted[rows].any():
                part = text.select(np.flatnonzero(wanted[rows]))
                labels = [column.select(rows[wanted[rows]]) for column in columns]
                gathered.append(Block(_put_away(part, store, str(rows[0])), part.edges, labels, self._max_words))
        return gathered

    def _texts(self) -> Iterator[tuple[np.ndarray, Text]]:
        return iter(self._all_texts or self._standardise())

    def _standardise(self) -> Iterator[tuple[np.ndarray, Text]]:
        for rows, edges in self._blocks:
            yield np.arange(rows.start, rows.stop), Text.of(self._sample.vectors[rows], edges, self._objective.start)


def _put_away(text: Text, store: ArrayStore, key: str) -> Callable[[], Text]:
    """Leave the large arrays in `store`, and give the function that reads the text again."""
    store.update({f"words {key}": text.words, f"contexts {key}": text.contexts})
    edges = text.edges
    sentences = text.sentences
    return lambda: Text(
        words=store[f"words {key}"], edges=edges, contexts=store[f"contexts {key}"], sentences=sentences
    )
